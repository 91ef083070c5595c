//! glibc's blocks, read from a process's memory while it runs.
//!
//! `mallinfo2` would hold each arena's lock while it walks the free lists, which can take a second. This takes no lock,
//! so a header may change as it is read. Each is checked, and the walk of an arena ends at one that makes no sense.

use std::ops::Range;

use crate::maps::ARENA_BYTES;
use crate::pages::Memory;

const WORD: usize = size_of::<usize>();
/// The size of the chunk before, if that is free, and then the chunk's own size and flags.
const HEADER: usize = 2 * WORD;
const MIN_CHUNK: usize = 2 * HEADER;
const PREVIOUS_IN_USE: usize = 1;
const IS_MAPPED: usize = 2;
const FLAGS: usize = 7;
/// A heap's own header is at least this long, and has the heap's size as its third word.
const MIN_HEAP_INFO: usize = 4 * WORD;
/// An arena's record follows that in its first heap. No release has a shorter one.
const MIN_ARENA_RECORD: usize = 2176;
/// The first chunk is within this many headers of the least place, in every release.
const FIRST_CHUNK_PLACES: usize = 8;
/// Pages read in looking for free chunks: about 0.2 s.
const MAX_PAGE_READS: usize = 128 << 10;

/// The resident bytes of the part of the arenas that has been walked.
#[derive(Debug, Clone, Copy, Default)]
pub struct Walked {
    pub bytes: u64,
    pub free_bytes: u64,
}

/// `main` is the first arena's range, and `others` are the mappings of the rest.
pub fn walk_arenas(memory: &mut Memory, main: Option<Range<usize>>, others: &[Range<usize>]) -> Walked {
    let starts = others.iter().flat_map(|mapping| mapping.clone().step_by(ARENA_BYTES));
    let mut heaps: Vec<_> = starts.filter_map(|start| chunks_of_heap(memory, start)).collect();
    heaps.extend(main.and_then(|main| Some(first_chunk(memory, main.start)?..main.end)));
    // Shuffled, so that the part that there is time for stands for the whole.
    heaps.sort_by_key(|heap| (heap.start as u64 / ARENA_BYTES as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let (mut walked, last_read) = (Walked::default(), memory.reads + MAX_PAGE_READS);
    for heap in heaps {
        let mut chunk = heap.start;
        while let Some((next, is_free)) = (memory.reads < last_read).then(|| step(memory, chunk, heap.end)).flatten() {
            let bytes = memory.pages.resident_bytes(&(chunk..next));
            walked.bytes += bytes;
            walked.free_bytes += if is_free { bytes } else { 0 };
            chunk = next;
        }
    }
    walked
}

/// The blocks in `range` that have a mapping each. The kernel joins such mappings to whatever lies beside them, so
/// other pages are searched too, for as long as `misses` lasts.
pub fn large_blocks(memory: &mut Memory, range: Range<usize>, misses: &mut usize) -> Vec<Range<usize>> {
    let (mut blocks, mut address, page_bytes) = (Vec::new(), range.start, memory.pages.page_bytes);
    while address < range.end {
        let header = memory.header(address);
        let size = header.and_then(|[before, size]| (before == 0 && size % page_bytes == IS_MAPPED).then_some(size));
        match size.map(|size| size - IS_MAPPED).filter(|size| (page_bytes..=range.end - address).contains(size)) {
            Some(size) => {
                blocks.push(address..address + size);
                address += size;
            }
            None if *misses == 0 => break,
            None => {
                // Pages that are not resident cost a call only now and then.
                *misses -= usize::from(header.is_some() || (address / page_bytes).is_multiple_of(64));
                address += page_bytes;
            }
        }
    }
    blocks
}

fn chunks_of_heap(memory: &mut Memory, start: usize) -> Option<Range<usize>> {
    let ([arena, _], [size, _]) = (memory.header(start)?, memory.header(start + HEADER)?);
    let holds_the_record = (start..start + ARENA_BYTES).contains(&arena);
    let least = if holds_the_record { arena + MIN_ARENA_RECORD } else { start + MIN_HEAP_INFO };
    Some(first_chunk(memory, least)?..start + size.min(ARENA_BYTES))
}

fn first_chunk(memory: &mut Memory, least: usize) -> Option<usize> {
    let is_first = |[before, size]: [usize; 2]| before == 0 && size & PREVIOUS_IN_USE != 0 && size > MIN_CHUNK;
    let mut places = (least.next_multiple_of(HEADER)..).step_by(HEADER).take(FIRST_CHUNK_PLACES);
    places.find(|&place| memory.header(place).is_some_and(is_first))
}

/// Where the next chunk is, and whether this one is free. The last, the top, always is.
fn step(memory: &mut Memory, chunk: usize, end: usize) -> Option<(usize, bool)> {
    let size = (chunk < end).then(|| memory.header(chunk))??[1] & !FLAGS;
    if !(MIN_CHUNK..=end - chunk).contains(&size) || !size.is_multiple_of(HEADER) {
        return None;
    }
    if chunk + size == end {
        return Some((end, true));
    }
    let [before, next_size] = memory.header(chunk + size)?;
    Some((chunk + size, next_size & PREVIOUS_IN_USE == 0 && before == size))
}
