//! What keeps objects alive: the question and the answer.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::profile::Labels;

/// The objects of one class that were allocated through one line.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Suspect {
    pub class: String,
    /// The innermost frames, as a profile displays them.
    pub frames: Vec<String>,
    /// Each object has one of these.
    pub labels: BTreeSet<Labels>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Holders {
    /// The sampled objects that were looked for.
    pub samples: u32,
    /// Those that a path leads to.
    pub traced: u32,
    /// The commonest, in order.
    pub paths: Vec<Path>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Path {
    /// From the root to the object's class: `pkg.Class.field`, a class, a remark in square brackets, or [`GAP`].
    pub steps: Vec<String>,
    pub samples: u32,
}

/// Stands for steps that are left out.
pub const GAP: &str = "…";

/// How every report prints a path: `Registry.listeners → ArrayList.elementData → Listener`.
pub fn path_text(steps: &[String]) -> String {
    steps.iter().map(|step| without_package(step)).collect::<Vec<_>>().join(" → ")
}

/// By Java's convention, the class is the first name with a capital. An obfuscated name is left whole.
pub fn without_package(step: &str) -> &str {
    let starts = step.match_indices('.').map(|(dot, _)| dot + 1);
    let is_class = |&at: &usize| step[at..].starts_with(|c: char| !c.is_lowercase() && c != '<');
    &step[std::iter::once(0).chain(starts).find(is_class).unwrap_or(0)..]
}
