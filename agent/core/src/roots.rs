//! What the command asks, and the agent answers, about what keeps objects alive.

use serde::{Deserialize, Serialize};

/// The objects of one class that were allocated through one line.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Suspect {
    pub class: String,
    /// The innermost frames, as a profile displays them.
    pub frames: Vec<String>,
}
