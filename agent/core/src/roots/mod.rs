//! What keeps objects alive: the question, the search through the JVM's references, and the answer.

mod paths;
mod search;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::report::{Colour, Tone};
pub use paths::Step;
pub use search::{Bounds, Class, Edge, Mark, Next, Pass, Reference, Search};

/// The longest limit that a search can be given.
pub const MAX_PAUSE: Duration = Duration::from_secs(600);

/// The objects of one class that were allocated through one line.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Suspect {
    pub class: String,
    /// The innermost frames, as a profile displays them.
    pub frames: Vec<String>,
}

impl Suspect {
    /// These two keep a request within the channel's limit.
    pub const MAX_FRAMES: usize = 48;
    pub const MAX_AT_ONCE: usize = 8;
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RootsReport {
    /// One for each suspect, in their order.
    pub holders: Vec<Holders>,
    pub paused_millis: u64,
    /// The time limit ended the search.
    pub timed_out: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Holders {
    /// The sampled objects that were looked for.
    pub samples: u32,
    /// Those that had been reached when the search ended.
    pub traced: u32,
    /// The commonest, in order.
    pub paths: Vec<Path>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Path {
    /// From the root to the object's class: `pkg.Class.field`, a class, a remark in square brackets, or [`GAP`].
    pub steps: Vec<String>,
    pub samples: u32,
}

/// Stands for steps that are left out.
pub const GAP: &str = "…";

impl Holders {
    /// Whole, indented lines.
    pub fn text(&self, colour: Colour) -> String {
        if self.paths.is_empty() {
            return format!("  No path was found to any of its {} samples.\n", self.samples);
        }
        let line = |path: &Path| {
            let steps: Vec<&str> = path.steps.iter().map(|step| without_package(step)).collect();
            let count = format!("({} of the {} samples traced)", path.samples, self.traced);
            format!("  {}  {}\n", Tone::Plain.paint(&steps.join(" → "), colour), Tone::Faint.paint(&count, colour))
        };
        self.paths.iter().take(3).map(line).collect()
    }
}

/// By Java's convention, the class is the first name with a capital.
fn without_package(step: &str) -> &str {
    let starts = step.match_indices('.').map(|(dot, _)| dot + 1);
    let class = std::iter::once(0).chain(starts).find(|&at| step[at..].starts_with(|c: char| !c.is_lowercase()));
    &step[class.unwrap_or(0)..]
}
