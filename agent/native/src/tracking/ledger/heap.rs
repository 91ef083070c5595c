//! The Java heap, read from the kernel's list, so that it is right however late tracking began.

use heapmon_model::native::Usage;

use super::maps::{self, Mapping};
use super::range_set::RangeSet;
use crate::Host;

pub struct JavaHeap {
    pub ranges: RangeSet,
    pub usage: Usage,
}

impl JavaHeap {
    pub fn find(host: &dyn Host) -> Self {
        let mappings = maps::list().unwrap_or_default();
        let (in_file, others): (Vec<_>, Vec<_>) = mappings.iter().partition(|mapping| host.is_heap_file(&mapping.path));

        let views = in_file.iter().map(|mapping| mapping.range.clone());
        let ranges: RangeSet = match host.heap_range() {
            Some(range) => views.chain([range]).collect(),
            None => reservations_round_views(host, &mappings),
        };

        let file_parts: RangeSet =
            in_file.iter().map(|mapping| mapping.file_offset..mapping.file_offset + mapping.range.len()).collect();
        let accessible = others.iter().filter(|mapping| mapping.is_accessible);
        let committed_bytes = file_parts.overlap_bytes(&(0..usize::MAX))
            + accessible.map(|mapping| ranges.overlap_bytes(&mapping.range)).sum::<usize>();
        let reserved_bytes: usize = mappings.iter().map(|mapping| ranges.overlap_bytes(&mapping.range)).sum();
        let (reserved_bytes, committed_bytes) = (reserved_bytes as u64, committed_bytes as u64);
        Self { ranges, usage: Usage { reserved_bytes, committed_bytes, ..Usage::default() } }
    }
}

/// ZGC maps a file, up to three times over, into address space that it reserves far from all else.
fn reservations_round_views(host: &dyn Host, mappings: &[Mapping]) -> RangeSet {
    let is_view = |mapping: &Mapping| host.is_heap_file(&mapping.path);
    let may_be_heap = |mapping: &Mapping| is_view(mapping) || !mapping.is_accessible && mapping.path.is_empty();
    let runs = mappings.chunk_by(|a, b| a.range.end == b.range.start && may_be_heap(a) && may_be_heap(b));
    runs.filter(|run| run.iter().any(is_view)).flatten().map(|mapping| mapping.range.clone()).collect()
}
