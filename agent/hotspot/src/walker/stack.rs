//! Finds the calling thread's stack, and guards reads of it.

use std::ops::Range;
use std::ptr;

use super::fallback::Fallback;
use crate::arch::without_signature;
use crate::exports::{Exports, Unsupported};
use crate::memory::{WORD, read};
use crate::thread::JavaThread;

/// What a thread is doing, as far as the JVM knows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Running {
    NativeCode,
    JvmCode,
}

pub struct ThreadLayout {
    anchor: usize,
    state: usize,
    stack_base: usize,
    stack_size: usize,
    frames_being_deoptimised: usize,
    native_state: u32,
    jvm_state: u32,
    /// A bit for each state in which the collector, too, may walk the stack.
    walkable_states: u32,
}

impl ThreadLayout {
    pub fn new(exports: Exports) -> Result<Self, Unsupported> {
        let state_bit = |name| exports.constant(&[name]).map(|state| 1 << state);
        Ok(Self {
            anchor: exports.offset(&["JavaThread::_anchor"])?,
            state: exports.offset(&["JavaThread::_thread_state"])?,
            stack_base: exports.offset(&["JavaThread::_stack_base"])?,
            stack_size: exports.offset(&["JavaThread::_stack_size"])?,
            frames_being_deoptimised: exports.offset(&["JavaThread::_vframe_array_head"])?,
            native_state: exports.constant(&["_thread_in_native"])? as u32,
            jvm_state: exports.constant(&["_thread_in_vm"])? as u32,
            walkable_states: state_bit("_thread_in_native")?
                | state_bit("_thread_in_vm")?
                | state_bit("_thread_blocked")?,
        })
    }

    pub fn running(&self, thread: JavaThread<'_>) -> Option<Running> {
        // SAFETY: a `JavaThread` stays allocated for as long as it is its thread's current one.
        let state = unsafe { read::<u32>(thread.address() + self.state) };
        let known = [(self.native_state, Running::NativeCode), (self.jvm_state, Running::JvmCode)];
        known.into_iter().find(|&(code, _)| code == state).map(|(_, running)| running)
    }

    /// The calling thread's stack and the address of its `JavaFrameAnchor`, if its Java frames are complete.
    #[inline(always)]
    pub fn stack_of(&self, thread: JavaThread<'_>) -> Result<(Stack, usize), Fallback> {
        let thread = thread.address();
        let here = ptr::from_ref(&thread).addr();
        // SAFETY: a `JavaThread` stays allocated for as long as it is its thread's current one.
        let (base, size, state, deoptimising) = unsafe {
            (
                read::<usize>(thread + self.stack_base),
                read::<usize>(thread + self.stack_size),
                read::<u32>(thread + self.state),
                read::<usize>(thread + self.frames_being_deoptimised) != 0,
            )
        };
        if !(base.saturating_sub(size)..base).contains(&here) {
            Err(Fallback::NoJavaThread)
        } else if self.walkable_states.unbounded_shr(state) & 1 == 0 {
            Err(Fallback::InJavaCode)
        } else if deoptimising {
            Err(Fallback::Deoptimising)
        } else {
            Ok((Stack(here..base), thread + self.anchor))
        }
    }
}

/// The part of the calling thread's stack that is in use.
pub struct Stack(Range<usize>);

impl Stack {
    #[inline(always)]
    pub fn word(&self, address: usize) -> Result<usize, Fallback> {
        if !self.0.contains(&address) || !address.is_multiple_of(WORD) {
            return Err(Fallback::BadFrame);
        }
        // SAFETY: the word lies between a local variable of this thread and the base of its stack.
        Ok(unsafe { read(address) })
    }

    /// The word that lies `index` words from `base`.
    #[inline(always)]
    pub fn slot(&self, base: usize, index: isize) -> Result<usize, Fallback> {
        self.word(base.wrapping_add_signed(index * WORD as isize))
    }

    #[inline(always)]
    pub fn return_address(&self, base: usize, index: isize) -> Result<usize, Fallback> {
        self.slot(base, index).map(without_signature)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_outside_the_stack_are_refused() {
        let words = [7_usize, 8, 9];
        let start = words.as_ptr().expose_provenance();
        let stack = Stack(start..start + size_of_val(&words));

        assert_eq!(stack.slot(start, 2), Ok(9));
        for refused in [stack.slot(start, 3), stack.slot(start, -1), stack.word(start + 1), stack.slot(0, -1)] {
            assert_eq!(refused, Err(Fallback::BadFrame));
        }
    }
}
