//! Starts loading what a walk is about to read.
//!
//! Between two samples the program empties the processor's caches. A step needs the code cache's map and then the code's
//! header before it knows where the next frame is, so a plain walk waits for memory twice a frame. The stack itself is
//! warm, and a word in it that points into the code cache is probably a return address: all those waits can overlap.
//! Nothing that is found here decides anything.

use super::code_cache::CodeCache;
use super::stack::Stack;
use crate::memory::WORD;

const WINDOW_BYTES: usize = 2048;
const MAX_GUESSES: usize = 24;
/// Compiled frames are aligned to this, so only every other word can be the return address of one.
const FRAME_ALIGNMENT: usize = 2 * WORD;

/// Covers some of the stack from the compiled frame at `sp` outwards, and says where it ended.
#[inline(always)]
pub fn look_ahead(code_cache: &CodeCache, stack: &Stack, sp: usize, expect: impl Fn(usize)) -> usize {
    let (mut guesses, mut count) = ([0; MAX_GUESSES], 0);
    let (bounds, mut address) = (code_cache.bounds.clone(), sp - WORD);
    while count < MAX_GUESSES
        && address < sp + WINDOW_BYTES
        && let Ok(word) = stack.return_address(address, 0)
    {
        if bounds.contains(&word) && !code_cache.interpreter.contains(&word) {
            // A recursion needs nothing new until its end.
            if word == guesses[count.saturating_sub(1)] || word == guesses[count.saturating_sub(2)] {
                break;
            }
            code_cache.prefetch_map(word);
            expect(word);
            guesses[count] = word;
            count += 1;
        }
        address += FRAME_ALIGNMENT;
    }
    for &pc in &guesses[..count] {
        code_cache.prefetch_header(pc);
    }
    address
}
