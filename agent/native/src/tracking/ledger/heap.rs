//! The Java heap, read from the kernel's list, so that it is right however late tracking began.

use std::collections::BTreeSet;

use heapmon_core::native::Usage;

use super::maps;
use super::range_set::RangeSet;
use crate::Host;
use crate::tracking::tables::Piece;

pub struct JavaHeap {
    pub ranges: RangeSet,
    pub usage: Usage,
}

impl JavaHeap {
    pub fn find(host: &dyn Host, pieces: &[Piece]) -> Self {
        let mappings = maps::list().unwrap_or_default();
        let (in_file, others): (Vec<_>, Vec<_>) = mappings.iter().partition(|mapping| host.is_heap_file(&mapping.path));

        // ZGC maps a file, up to three times over, into reservations of which the JVM tells nothing.
        let views: RangeSet = in_file.iter().map(|mapping| mapping.range.clone()).collect();
        let holds_view = |piece: &&Piece| !piece.is_adopted() && views.overlap_bytes(&piece.range) > 0;
        let reservations: BTreeSet<u64> = pieces.iter().filter(holds_view).map(|piece| piece.reservation).collect();
        let around_views = pieces.iter().filter(|piece| reservations.contains(&piece.reservation));
        let ranges: RangeSet = (around_views.map(|piece| piece.range.clone()))
            .chain(in_file.iter().map(|mapping| mapping.range.clone()))
            .chain(host.heap_range())
            .collect();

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
