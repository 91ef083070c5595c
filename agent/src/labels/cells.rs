//! The memory in which `LabelCell.java` writes a thread's labels, and where the same thread reads them at a sample.
//!
//! A thread knows its cell by a ticket: a generation and an index. Nothing tells of a virtual thread's end, so a cell
//! with no open scope may be taken for another thread, and that voids the ticket. Cells are never freed.
//!
//! ```text
//! first word    generation: 32 bits   open scopes: 16   bytes that follow: 16
//! then          length, key, length, value, length, key, …
//! ```

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU64, AtomicUsize};

const CELL_WORDS: usize = 64;
pub const TEXT_BYTES: usize = (CELL_WORDS - 1) * 8;
const CHUNK_CELLS: usize = 1024;
/// Scopes that are never closed must not take memory without end.
const MAX_CHUNKS: usize = 128;
/// So many are handed out before one is taken back, so that the idle threads of a pool keep theirs.
const LEAST_CELLS: usize = 2048;
/// With this many busy ones in a row, there are too few.
const MAX_PROBES: usize = 16;
/// A prime above any count, so that probes visit each cell in turn but never dwell among neighbours, which are busy together.
const STRIDE: usize = 2_654_435_761;

type Chunk = OnceLock<Box<[AtomicU64]>>;

static CHUNKS: [Chunk; MAX_CHUNKS] = [const { OnceLock::new() }; MAX_CHUNKS];
static COUNT: AtomicUsize = AtomicUsize::new(0);
static NEXT_PROBE: AtomicUsize = AtomicUsize::new(0);

/// Whether any thread has ever opened a scope.
#[inline(always)]
pub fn are_in_use() -> bool {
    COUNT.load(Relaxed) != 0
}

/// Makes it, if need be. `None` past the last.
pub fn chunk(index: usize) -> Option<&'static [AtomicU64]> {
    // Pages of zeroes take no memory until they are written.
    Some(CHUNKS.get(index)?.get_or_init(|| bytemuck::zeroed_slice_box(CHUNK_CELLS * CELL_WORDS)))
}

fn cell(index: usize) -> Option<&'static [AtomicU64]> {
    CHUNKS.get(index / CHUNK_CELLS)?.get()?.chunks_exact(CELL_WORDS).nth(index % CHUNK_CELLS)
}

/// The cell of a ticket that still holds, and its first word.
fn cell_of(ticket: u64) -> Option<(&'static [AtomicU64], u64)> {
    let cell = cell(ticket as u32 as usize)?;
    let header = cell[0].load(Acquire);
    (header >> 32 == ticket >> 32 && ticket >> 32 != 0).then_some((cell, header))
}

pub fn is_valid(ticket: u64) -> bool {
    cell_of(ticket).is_some()
}

/// The ticket of an empty cell.
pub fn take() -> Option<u64> {
    let count = COUNT.load(Relaxed);
    let probes = (0..if count < LEAST_CELLS { 0 } else { MAX_PROBES })
        .map(|_| NEXT_PROBE.fetch_add(1, Relaxed).wrapping_mul(STRIDE) % count);
    let fresh = || COUNT.fetch_update(Relaxed, Relaxed, |count| chunk(count / CHUNK_CELLS).map(|_| count + 1)).ok();
    probes.chain(std::iter::from_fn(fresh)).find_map(|index| {
        let header = &cell(index)?[0];
        let idle = Some(header.load(Relaxed)).filter(|&word| word as u32 == 0)?;
        let next = u64::from(((idle >> 32) as u32).wrapping_add(1).max(1)) << 32;
        header.compare_exchange(idle, next, AcqRel, Relaxed).ok().map(|_| next | index as u64)
    })
}

/// Closes the scopes of the calling thread's own ticket.
pub fn clear(ticket: u64) {
    if let Some((cell, header)) = cell_of(ticket).filter(|&(_, header)| header as u32 != 0) {
        let _ = cell[0].compare_exchange(header, header >> 32 << 32, AcqRel, Relaxed);
    }
}

/// Only for the calling thread's own ticket, since nothing orders this after another thread's writing.
pub fn copy(ticket: u64, text: &mut [u8; TEXT_BYTES]) -> &[u8] {
    let Some((cell, header)) = cell_of(ticket) else { return &[] };
    let length = usize::from(header as u16).min(TEXT_BYTES);
    for (bytes, word) in text.chunks_exact_mut(8).zip(&cell[1..]).take(length.div_ceil(8)) {
        bytes.copy_from_slice(&word.load(Relaxed).to_ne_bytes());
    }
    &text[..length]
}

/// Keys and values, outermost first. It stops at anything that is not well formed.
pub fn records(mut text: &[u8]) -> impl Iterator<Item = (&str, &str)> + Clone {
    fn field<'a>(text: &mut &'a [u8]) -> Option<&'a str> {
        let length = *text.split_off_first()?;
        std::str::from_utf8(text.split_off(..usize::from(length))?).ok()
    }
    std::iter::from_fn(move || Some((field(&mut text)?, field(&mut text)?)))
}

#[test]
fn only_an_idle_cell_is_taken_back_and_that_voids_its_ticket() {
    let tickets: Vec<u64> = (0..LEAST_CELLS).map(|_| take().unwrap()).collect();
    let (busy, idle) = tickets.split_at(LEAST_CELLS / 2);
    for &ticket in busy {
        let (cell, header) = cell_of(ticket).unwrap();
        cell[1].store(u64::from_ne_bytes(*b"\x01k\x02v1\x09xx"), Relaxed);
        cell[0].store(header + (1 << 16) + 8, Relaxed);
    }
    (0..20 * LEAST_CELLS).for_each(|_| assert!(is_valid(take().unwrap())));

    let mut text = [0; TEXT_BYTES];
    assert!(busy.iter().all(|&ticket| records(copy(ticket, &mut text)).eq([("k", "v1")])));
    assert!(idle.iter().all(|&ticket| !is_valid(ticket)) && !is_valid(0) && !is_valid(1));
    assert!(COUNT.load(Relaxed) < 2 * LEAST_CELLS, "ended threads leave no cells behind");

    let open = |ticket: u64| cell_of(ticket).unwrap().0[0].fetch_add(1 << 16, Relaxed);
    std::iter::from_fn(take).for_each(|ticket| _ = open(ticket));
    assert_eq!(COUNT.load(Relaxed), MAX_CHUNKS * CHUNK_CELLS, "scopes that are never closed");
    clear(busy[0]);
    assert!(copy(busy[0], &mut text).is_empty());
    assert!((0..MAX_CHUNKS * CHUNK_CELLS).find_map(|_| take()).is_some());
}
