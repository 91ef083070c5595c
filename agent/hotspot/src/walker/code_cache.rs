//! Finds the piece of generated code that holds an address.

use std::ops::Range;

use heapmon_prefetch::prefetch;

use crate::arch::CACHE_LINE_BYTES;
use crate::exports::{Exports, Unsupported};
use crate::memory::{WORD, follow, read};

/// Marks a segment that belongs to no block.
const FREE_SEGMENT: u8 = 0xff;
const MAX_HEAPS: usize = 4;
/// How much of a block's start holds the fields that a step reads.
const HEADER_LINES: usize = 4;

/// The way to the code cache, which does not exist yet when an agent is loaded.
pub struct CodeCacheLayout {
    heaps: usize,
    low_bound: usize,
    high_bound: usize,
    array_length: usize,
    array_data: usize,
    heap_memory: usize,
    heap_segment_map: usize,
    heap_segment_shift: usize,
    space_start: usize,
    space_committed_end: usize,
    space_reserved_end: usize,
    block_header_bytes: usize,
    block_used: usize,
    blob_bytes: usize,
    interpreter: usize,
    queue_buffer: usize,
    queue_limit: usize,
    call_stub_return: usize,
}

impl CodeCacheLayout {
    pub fn new(exports: Exports) -> Result<Self, Unsupported> {
        Ok(Self {
            heaps: exports.address(&["CodeCache::_heaps"])?,
            low_bound: exports.address(&["CodeCache::_low_bound"])?,
            high_bound: exports.address(&["CodeCache::_high_bound"])?,
            array_length: exports.offset(&["GrowableArrayBase::_len", "GenericGrowableArray::_len"])?,
            array_data: exports.offset(&["GrowableArray<int>::_data"])?,
            heap_memory: exports.offset(&["CodeHeap::_memory"])?,
            heap_segment_map: exports.offset(&["CodeHeap::_segmap"])?,
            heap_segment_shift: exports.offset(&["CodeHeap::_log2_segment_size"])?,
            space_start: exports.offset(&["VirtualSpace::_low"])?,
            space_committed_end: exports.offset(&["VirtualSpace::_high"])?,
            space_reserved_end: exports.offset(&["VirtualSpace::_high_boundary"])?,
            block_header_bytes: exports.type_size("HeapBlock")?,
            block_used: exports.offset(&["HeapBlock::_header"])? + exports.offset(&["HeapBlock::Header::_used"])?,
            blob_bytes: exports.offset(&["CodeBlob::_size"])?,
            interpreter: exports.address(&["AbstractInterpreter::_code"])?,
            queue_buffer: exports.offset(&["StubQueue::_stub_buffer"])?,
            queue_limit: exports.offset(&["StubQueue::_buffer_limit"])?,
            call_stub_return: exports.address(&["StubRoutines::_call_stub_return_address"])?,
        })
    }

    /// `None` unless the map leads from the end of the interpreter's code to a blob that holds all of it.
    ///
    /// # Safety
    /// The JVM must have begun to run Java code: by then all that is read here is set up for good.
    pub unsafe fn load(&self) -> Option<CodeCache> {
        // SAFETY: the JVM gave these addresses and offsets, and the caller vouches for the time.
        unsafe {
            let (array, queue) = (follow(self.heaps)?, follow(self.interpreter)?);
            let (count, elements) = (read::<u32>(array + self.array_length) as usize, follow(array + self.array_data)?);
            // JDK 11 lists ahead-of-time libraries as heaps too. They lie outside these bounds.
            let bounds = read::<usize>(self.low_bound)..read(self.high_bound);
            let heaps = (0..count).map(|index| self.load_heap(read(elements + index * WORD)));
            let mut heaps = heaps.filter(|heap| bounds.contains(&heap.reserved.start));
            let interpreter = follow(queue + self.queue_buffer)?;
            let cache = CodeCache {
                heaps: std::array::from_fn(|_| heaps.next().unwrap_or_default()),
                bounds: bounds.clone(),
                block_header_bytes: self.block_header_bytes,
                block_used: self.block_used,
                interpreter: interpreter..interpreter + read::<u32>(queue + self.queue_limit) as usize,
                call_stub_return: follow(self.call_stub_return)?,
            };
            let blob = cache.blob_at(cache.interpreter.end - 1).filter(|&blob| blob < interpreter)?;
            (blob + read::<u32>(blob + self.blob_bytes) as usize >= cache.interpreter.end).then_some(cache)
        }
    }

    /// # Safety
    /// `heap` must be the address of a `CodeHeap`.
    unsafe fn load_heap(&self, heap: usize) -> CodeHeap {
        let (memory, map) = (heap + self.heap_memory, heap + self.heap_segment_map);
        // SAFETY: the caller's promise.
        unsafe {
            CodeHeap {
                reserved: read(memory + self.space_start)..read(memory + self.space_reserved_end),
                committed_end_field: memory + self.space_committed_end,
                segment_map: read(map + self.space_start),
                segment_map_end_field: map + self.space_committed_end,
                segment_shift: read(heap + self.heap_segment_shift),
            }
        }
    }
}

pub struct CodeCache {
    /// Those that the JVM does not have are empty.
    heaps: [CodeHeap; MAX_HEAPS],
    pub bounds: Range<usize>,
    block_header_bytes: usize,
    block_used: usize,
    pub interpreter: Range<usize>,
    /// Where Java code returns to when the JVM or JNI called it.
    pub call_stub_return: usize,
}

impl CodeCache {
    /// The address of the `CodeBlob` that holds `pc`.
    #[inline(always)]
    pub fn blob_at(&self, pc: usize) -> Option<usize> {
        let block = self.heap_at(pc)?.block_at(pc)?;
        // SAFETY: the block starts in the heap's committed part, at or before `pc`.
        (unsafe { read::<u8>(block + self.block_used) } != 0).then_some(block + self.block_header_bytes)
    }

    /// Makes a coming `prefetch_header` of this address quicker.
    #[inline(always)]
    pub fn prefetch_map(&self, pc: usize) {
        if let Some(heap) = self.heap_at(pc) {
            prefetch(heap.segment_map + heap.segment_at(pc));
        }
    }

    /// Makes a coming step through a frame with this return address quicker.
    #[inline(always)]
    pub fn prefetch_header(&self, pc: usize) {
        if let Some(block) = self.heap_at(pc).and_then(|heap| heap.block_at(pc)) {
            for line in 0..HEADER_LINES {
                prefetch(block + line * CACHE_LINE_BYTES);
            }
        }
    }

    #[inline(always)]
    fn heap_at(&self, pc: usize) -> Option<&CodeHeap> {
        self.heaps.iter().find(|heap| heap.reserved.contains(&pc))
    }
}

#[derive(Default)]
struct CodeHeap {
    reserved: Range<usize>,
    committed_end_field: usize,
    /// A byte for each segment: 0 where a block starts, else a number of segments to go back.
    segment_map: usize,
    segment_map_end_field: usize,
    segment_shift: u32,
}

impl CodeHeap {
    #[inline(always)]
    fn segment_at(&self, pc: usize) -> usize {
        (pc - self.reserved.start) >> self.segment_shift
    }

    #[inline(always)]
    fn block_at(&self, pc: usize) -> Option<usize> {
        let mut segment = self.segment_at(pc);
        // SAFETY: a code heap is never freed and never shrinks. Only the committed part of its map is read.
        unsafe {
            if pc >= read(self.committed_end_field) || self.segment_map + segment >= read(self.segment_map_end_field) {
                return None;
            }
            loop {
                match read::<u8>(self.segment_map + segment) {
                    0 => return Some(self.reserved.start + (segment << self.segment_shift)),
                    FREE_SEGMENT => return None,
                    hop => segment = segment.checked_sub(hop.into())?,
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::ptr;

    use super::*;

    #[test]
    fn the_segment_map_leads_to_the_start_of_a_block_or_nowhere() {
        const START: usize = 0x10000;
        let map = [9, 0, 1, 2, 1, 2, FREE_SEGMENT, 0];
        let segment_map = map.as_ptr().expose_provenance();
        let (committed_end, map_end) = (START + (7 << 6), segment_map + map.len());
        let heap = CodeHeap {
            reserved: START..2 * START,
            committed_end_field: ptr::from_ref(&committed_end).expose_provenance(),
            segment_map,
            segment_map_end_field: ptr::from_ref(&map_end).expose_provenance(),
            segment_shift: 6,
        };

        let blocks = [0, 1, 5, 6, 7, 900].map(|segment| heap.block_at(START + (segment << 6) + 17));
        assert_eq!(blocks, [None, Some(START + 64), Some(START + 64), None, None, None]);
    }
}
