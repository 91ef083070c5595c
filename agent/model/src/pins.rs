//! The agent's live samples, each with an identity that shows in a heap dump.

use serde::{Deserialize, Serialize};

use crate::profile::Labels;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pins {
    /// Objects were allocated before the sampling began.
    pub late_start: bool,
    /// As a profile displays them.
    pub frames: Vec<String>,
    pub sites: Vec<PinnedSite>,
    pub samples: Vec<PinnedSample>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PinnedSite {
    pub class: String,
    #[serde(default, skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
    /// Indexes into the frames, innermost first.
    pub stack: Vec<u32>,
    /// The place in `stack` of the frame that a report names.
    pub line: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PinnedSample {
    pub identity: Identity,
    pub site: usize,
    pub size_bytes: u64,
    pub weight: f64,
    pub born_millis: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Identity {
    /// The address of a JNI global reference, which a dump lists, to a `PhantomReference` to the object.
    GlobalReference(u64),
    /// The address of an object that the collector does not move, which is its id.
    Address(u64),
}

impl Pins {
    /// A site's frames, innermost first.
    pub fn stack<'a>(&'a self, site: &'a PinnedSite) -> impl Iterator<Item = &'a str> {
        site.stack.iter().filter_map(|&frame| self.frames.get(frame as usize)).map(String::as_str)
    }
}
