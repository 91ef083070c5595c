//! The search through the JVM's references, and its answer as text.

mod paths;
mod search;

use heapmon_model::roots::{Holders, Path};

use crate::report::{Colour, Tone};
pub use paths::Step;
pub use search::{Bounds, Class, Edge, Mark, Next, Pass, Reference, Search};

/// Whole, indented lines.
pub fn holders_text(holders: &Holders, colour: Colour) -> String {
    if holders.paths.is_empty() {
        return format!("  No path was found to any of its {} samples.\n", holders.samples);
    }
    let line = |path: &Path| {
        let steps: Vec<&str> = path.steps.iter().map(|step| without_package(step)).collect();
        let count = format!("({} of the {} samples traced)", path.samples, holders.traced);
        format!("  {}  {}\n", Tone::Plain.paint(&steps.join(" → "), colour), Tone::Faint.paint(&count, colour))
    };
    holders.paths.iter().take(3).map(line).collect()
}

/// By Java's convention, the class is the first name with a capital.
fn without_package(step: &str) -> &str {
    let starts = step.match_indices('.').map(|(dot, _)| dot + 1);
    let class = std::iter::once(0).chain(starts).find(|&at| step[at..].starts_with(|c: char| !c.is_lowercase()));
    &step[class.unwrap_or(0)..]
}
