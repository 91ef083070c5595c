//! What is known of who owns a process's addresses, from which its RSS is broken down.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::jvm_figures::JvmFigures;
use super::range_set::RangeSet;
use super::rss::Area;
use super::usage::Usage;

/// An area, and the name of a part of it or nothing.
pub type Owner = (Area, String);

#[derive(Debug, Default)]
pub struct Owners {
    pub millis: u64,
    pub ranges: BTreeMap<Owner, Vec<Range<usize>>>,
    /// By address.
    pub blocks: Vec<SampledBlock>,
    /// Who is charged for blocks.
    pub block_owners: Vec<Owner>,
    /// What heapmon itself has from the allocator.
    pub agent_bytes: u64,
    pub jvm: JvmFigures,
    /// There is no time to look for the allocator's free blocks.
    pub is_urgent: bool,
}

/// One of the kernel's mappings of a file.
#[derive(Debug, Clone)]
pub struct FileRange {
    pub range: Range<usize>,
    pub path: Arc<str>,
    pub resident_bytes: u64,
}

#[derive(Debug, Clone)]
pub struct SampledBlock {
    pub range: Range<usize>,
    pub weight: f64,
    /// An index into [`Owners::block_owners`].
    pub owner: usize,
}

#[derive(Debug, Default)]
pub struct JavaHeap {
    pub ranges: RangeSet,
    pub usage: Usage,
}

impl Owners {
    /// A part of [`Area::MappedFiles`].
    pub const LIBRARIES: &str = "libraries";

    pub fn claim(&mut self, area: Area, name: &str, ranges: impl IntoIterator<Item = Range<usize>>) {
        self.ranges.entry((area, name.to_owned())).or_default().extend(ranges);
    }
}
