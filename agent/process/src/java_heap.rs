//! The Java heap, read from the kernel's list, so that it is right however late tracking began.

use std::ops::Range;

use heapmon_model::native::{JavaHeap, RangeSet, Usage};

use crate::maps::Mapping;

/// How the names of the files behind a heap start: ZGC's, and that of `-XX:AllocateHeapAt`.
const HEAP_FILES: [&str; 3] = ["memfd:java_heap", "java_heap.", "jvmheap."];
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

/// Finds a heap from outside: the one low, unbroken run of mappings that has its size. `None` unless just one has,
/// and for a heap in a file, which is found by its name.
pub fn heap_range_of_size(mappings: &[Mapping], heap_bytes: usize) -> Option<Range<usize>> {
    let low = &mappings[..mappings.partition_point(|mapping| mapping.range.end <= COMPRESSED_HEAP_END)];
    let mut fitting = low.chunk_by(|a, b| a.range.end == b.range.start).flat_map(|run| {
        // The space for classes, which may be as large, follows the file of the class archive.
        let firsts = run.iter().take_while(|mapping| !mapping.is_file());
        let ranges = firsts.map(|first| first.range.start..first.range.start.saturating_add(heap_bytes));
        // With no archive the classes follow at once, at a whole GiB, and the kernel joins the two mappings.
        let may_end_at = |end| run.iter().any(|it| it.range.end == end || end % GIB == 0 && it.range.contains(&end));
        ranges.filter(move |range| may_end_at(range.end))
    });
    fitting.next().filter(|range| !range.is_empty() && fitting.next().is_none() && !mappings.iter().any(is_heap_file))
}

fn is_heap_file(mapping: &Mapping) -> bool {
    let name = mapping.path.rsplit_once('/').map_or("", |(_, name)| name);
    name.ends_with(" (deleted)") && HEAP_FILES.iter().any(|start| name.starts_with(start))
}

/// ZGC maps a file, up to three times over, into address space that it reserves far from all else.
fn reservations_round_views(mappings: &[Mapping]) -> RangeSet {
    let may_be_heap = |mapping: &Mapping| is_heap_file(mapping) || !mapping.is_accessible && mapping.path.is_empty();
    let runs = mappings.chunk_by(|a, b| a.range.end == b.range.start && may_be_heap(a) && may_be_heap(b));
    runs.filter(|run| run.iter().any(is_heap_file)).flatten().map(|mapping| mapping.range.clone()).collect()
}
