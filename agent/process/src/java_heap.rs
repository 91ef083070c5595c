//! The Java heap, read from the kernel's list, so that it is right however late tracking began.

use std::mem::take;
use std::ops::Range;

use heapmon_model::native::{JavaHeap, RangeSet, Usage};

use crate::maps::{Mapping, is_heap_path};

/// With compressed pointers, HotSpot puts the heap below this where it can.
const COMPRESSED_HEAP_END: usize = 32 * GIB;
const GIB: usize = 1 << 30;

/// `reserved` is the heap's range, if it is one range and is known.
pub fn java_heap(mappings: &[Mapping], reserved: Option<Range<usize>>) -> JavaHeap {
    let (in_file, others): (Vec<_>, Vec<_>) = mappings.iter().partition(|mapping| is_heap_file(mapping));
    let ranges: RangeSet = match reserved {
        Some(range) => in_file.iter().map(|mapping| mapping.range.clone()).chain([range]).collect(),
        None => reservations_round_views(mappings),
    };
    let file_parts: RangeSet =
        in_file.iter().map(|mapping| mapping.file_offset..mapping.file_offset + mapping.range.len()).collect();
    let in_heap = |mapping: &Mapping| ranges.overlap_bytes(&mapping.range) as u64;
    let committed_bytes = file_parts.overlap_bytes(&(0..usize::MAX)) as u64
        + others.into_iter().filter(|mapping| mapping.is_accessible).map(in_heap).sum::<u64>();
    let reserved_bytes = mappings.iter().map(in_heap).sum();
    JavaHeap { ranges, usage: Usage { reserved_bytes, committed_bytes, ..Usage::default() } }
}

/// Finds a heap from outside: the one low, unbroken run of mappings that has its size, and about as much committed.
/// `None` unless just one has, and for a heap in a file, which is found by its name.
pub fn heap_range_of_size(mappings: &[Mapping], heap_bytes: usize, committed_bytes: usize) -> Option<Range<usize>> {
    let low = &mappings[..mappings.partition_point(|mapping| mapping.range.end <= COMPRESSED_HEAP_END)];
    let mut fitting = low.chunk_by(|a, b| a.range.end == b.range.start).flat_map(|run| {
        // The space for classes, which may be as large, follows the file of the class archive.
        let firsts = run.iter().take_while(|mapping| !mapping.is_file());
        let ranges = firsts.map(|first| first.range.start..first.range.start.saturating_add(heap_bytes));
        // With no archive the classes follow at once, at a whole GiB, and the kernel joins the two mappings.
        let may_end_at = |end| run.iter().any(|it| it.range.end == end || end % GIB == 0 && it.range.contains(&end));
        ranges.filter(move |range| may_end_at(range.end) && has_committed(run, range, committed_bytes))
    });
    fitting.next().filter(|range| !range.is_empty() && fitting.next().is_none() && !mappings.iter().any(is_heap_file))
}

/// The space for classes is low too, and may have the heap's size by chance. The JVM's count lags a little, and leaves
/// out the explicit huge pages that it does not use yet.
fn has_committed(run: &[Mapping], range: &Range<usize>, bytes: usize) -> bool {
    let accessible_bytes = |counts: fn(&Mapping) -> bool| {
        let counted = run.iter().filter(|mapping| mapping.is_accessible && counts(mapping));
        RangeSet::from_iter(counted.map(|mapping| mapping.range.clone())).overlap_bytes(range)
    };
    accessible_bytes(|_| true) >= bytes / 4 * 3 && accessible_bytes(|mapping| mapping.path.is_empty()) / 2 <= bytes
}

/// Makes the figures of a heap's file those of the file itself, and returns what it has in shared memory.
///
/// The RSS has only the pages that were touched, and each once for every view in which it was.
pub(crate) fn count_heap_file_once(mappings: &mut [Mapping], file_bytes: impl FnOnce() -> Option<u64>) -> u64 {
    let mut views: Vec<&mut Mapping> = mappings.iter_mut().filter(|mapping| is_heap_file(mapping)).collect();
    let Some(file_bytes) = (!views.is_empty()).then(file_bytes).flatten() else { return 0 };
    let parts: RangeSet = views.iter().map(|view| view.file_offset..view.file_offset + view.range.len()).collect();
    let mapped_bytes: usize = views.iter().map(|view| view.range.len()).sum();
    let view_count = (mapped_bytes / parts.overlap_bytes(&(0..usize::MAX)).max(1)).max(1) as u64;
    let mut take = |figure: fn(&mut Mapping) -> &mut u64| views.iter_mut().map(|view| take(figure(view))).sum::<u64>();
    // Each view reports all the swapped pages of its part of the file.
    let swap_bytes = take(|view| &mut view.swap_bytes) / view_count;
    let resident_bytes = file_bytes.saturating_sub(swap_bytes);
    let transparent_huge_bytes = take(|view| &mut view.transparent_huge_bytes).min(resident_bytes);
    let is_explicit = take(|view| &mut view.explicit_huge_bytes) > 0;
    take(|view| &mut view.resident_bytes);
    let first = &mut views[0];
    (first.resident_bytes, first.swap_bytes) = (resident_bytes, swap_bytes);
    first.transparent_huge_bytes = transparent_huge_bytes;
    first.explicit_huge_bytes = if is_explicit { resident_bytes } else { 0 };
    resident_bytes - first.explicit_huge_bytes
}

pub(crate) fn is_heap_file(mapping: &Mapping) -> bool {
    is_heap_path(&mapping.path)
}

/// ZGC maps a file, up to three times over, into address space that it reserves far from all else.
fn reservations_round_views(mappings: &[Mapping]) -> RangeSet {
    let may_be_heap = |mapping: &Mapping| is_heap_file(mapping) || !mapping.is_accessible && mapping.path.is_empty();
    let runs = mappings.chunk_by(|a, b| a.range.end == b.range.start && may_be_heap(a) && may_be_heap(b));
    runs.filter(|run| run.iter().any(is_heap_file)).flatten().map(|mapping| mapping.range.clone()).collect()
}
