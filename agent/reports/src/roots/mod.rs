//! The search through the JVM's references, and its answer as text.

mod paths;
mod search;

use heapmon_model::roots::{Holders, Path, path_text};

use crate::report::{Colour, Tone};
pub use paths::Step;
pub use search::{Bounds, Class, Edge, Mark, Next, Pass, Reference, Search};

/// Whole, indented lines.
pub fn holders_text(holders: &Holders, colour: Colour) -> String {
    if holders.paths.is_empty() {
        return format!("  No path was found to any of its {} samples.\n", holders.samples);
    }
    let line = |path: &Path| {
        let count = format!("({} of the {} samples traced)", path.samples, holders.traced);
        format!("  {}  {}\n", Tone::Plain.paint(&path_text(&path.steps), colour), Tone::Faint.paint(&count, colour))
    };
    holders.paths.iter().take(3).map(line).collect()
}
