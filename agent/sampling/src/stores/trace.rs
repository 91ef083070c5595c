//! One sampled object, and the collections that it goes through.

use std::sync::Arc;

use heapmon_model::profile::{Estimate, FrameId};

use super::labels::Label;
use super::sites::SiteRecord;
use crate::symbols::ClassId;

/// When an object was allocated, by each of the clocks that matter.
#[derive(Debug, Clone, Copy, Default)]
pub struct Birth {
    pub millis: u64,
    /// Collector pauses that had ended.
    pub pauses: u64,
    /// Collection cycles that had ended.
    pub cycles: u64,
}

/// How far the collector has got.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct GcEpoch {
    pub cycles: u64,
    /// An object has been through a collection if fewer pauses than this had ended at its birth.
    pub horizon_pauses: u64,
    /// The horizon as a time.
    pub millis: u64,
    /// The horizon of the last collection that covered the whole heap.
    pub whole_heap_millis: Option<u64>,
}

impl GcEpoch {
    /// Whether the last collection covered the whole heap.
    pub fn is_whole_heap(&self) -> bool {
        self.whole_heap_millis == Some(self.millis)
    }
}

/// An allocation that the sampler has picked.
#[derive(Debug)]
pub struct Sample<'a> {
    /// Innermost first. It is borrowed as room to work in, and left as it was.
    pub stack: &'a mut Vec<FrameId>,
    pub class: ClassId,
    /// As [`super::LabelTable::intern`] gives them.
    pub labels: &'a [Label],
    pub size_bytes: u64,
    pub weight: f64,
    pub thread_id: i64,
    pub thread_name: &'a str,
    pub birth: Birth,
}

#[derive(Debug, Clone)]
pub struct Trace {
    pub site: Arc<SiteRecord>,
    pub size_bytes: u64,
    pub weight: f64,
    pub thread_id: i64,
    pub thread_name: Arc<str>,
    pub born_millis: u64,
    /// Set once the object is dead: the time of the collection that found it so.
    pub died_millis: u64,
    pub collections_survived: u32,
}

impl Trace {
    pub fn estimate(&self) -> Estimate {
        Estimate::of_sample(self.size_bytes, self.weight)
    }

    /// The bytes that this trace stands for.
    pub fn bytes(&self) -> f64 {
        self.size_bytes as f64 * self.weight
    }
}
