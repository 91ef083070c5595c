//! Starts loading what a walk is about to read.
//!
//! Between two samples the program empties the processor's caches. A step needs the code cache's map and then the code's
//! header before it knows where the next frame is, so a plain walk waits for memory twice a frame. The stack itself is
//! warm, and any word in it that points into the code cache is probably a return address: all those waits can overlap.
//! Nothing that is found here decides anything.

use super::code_cache::CodeCache;
use super::thread::{Stack, WORD};

const WINDOW_BYTES: usize = 2048;
const MAX_GUESSES: usize = 32;

/// Covers some of the stack from `start` outwards, tells `expect` of each likely return address, and says where it ended.
#[inline(always)]
pub fn look_ahead(code_cache: &CodeCache, stack: &Stack, start: usize, expect: impl Fn(usize)) -> usize {
    let (mut guesses, mut count, mut last) = ([0; MAX_GUESSES], 0, 0);
    let mut end = start;
    for word in stack.words(start..start.saturating_add(WINDOW_BYTES)) {
        // With no branch, which could not be predicted.
        let is_guess = code_cache.may_hold(word) & (word != last);
        guesses[count] = word;
        last = if is_guess { word } else { last };
        count += usize::from(is_guess);
        end += WORD;
        if count == MAX_GUESSES {
            break;
        }
    }
    for &pc in &guesses[..count] {
        code_cache.prefetch_map(pc);
        expect(pc);
    }
    guesses[..count].iter().for_each(|&pc| code_cache.prefetch_header(pc));
    end
}
