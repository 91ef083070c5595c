//! What holds a suspect's objects, as text.

use heapmon_model::roots::{Holders, Path, path_text};

use crate::report::{Colour, Tone};

const MAX_PATHS: usize = 3;

/// Whole, indented lines.
pub fn holders_text(holders: &Holders, colour: Colour) -> String {
    match (holders.samples, holders.traced) {
        (0, _) => return "  All of its samples have been collected since.\n".to_owned(),
        (samples, 0) => {
            return format!("  Its {samples} samples are garbage, or held by the JVM in a way that no dump shows.\n");
        }
        _ => {}
    }
    let line = |path: &Path| {
        let count = format!("({} of the {} samples traced)", path.samples, holders.traced);
        format!("  {}  {}\n", Tone::Plain.paint(&path_text(&path.steps), colour), Tone::Faint.paint(&count, colour))
    };
    holders.paths.iter().take(MAX_PATHS).map(line).collect()
}
