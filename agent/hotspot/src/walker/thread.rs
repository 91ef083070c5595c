//! Finds the calling thread's `JavaThread`, and guards reads of its stack.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::exports::Exports;
use super::{Fallback, Unsupported};
use crate::memory::read;

pub const WORD: usize = size_of::<usize>();

const GET_ENV_SLOT: usize = 6;
const JNI_VERSION_1_2: i32 = 0x0001_0002;
type GetEnv = unsafe extern "system" fn(java_vm: usize, env: *mut *mut c_void, version: i32) -> i32;

/// The calling thread's `JNIEnv`. It saves asking the JVM which thread that is.
#[derive(Clone, Copy)]
pub struct OwnEnv<'call>(*mut c_void, PhantomData<&'call ()>);

impl OwnEnv<'_> {
    /// # Safety
    /// `env` must be the calling thread's `JNIEnv*`, and the thread must stay attached for the lifetime.
    #[inline(always)]
    pub unsafe fn new(env: *mut c_void) -> Self {
        Self(env, PhantomData)
    }
}

pub struct Threads {
    java_vm: usize,
    /// Where in a `JavaThread` its `JNIEnv` lies. The JVM does not export this; 0 until it has been found.
    env_offset: AtomicUsize,
    size: usize,
    anchor: usize,
    state: usize,
    stack_base: usize,
    stack_size: usize,
    frames_being_deoptimised: usize,
    /// A bit for each state in which the collector, too, may walk the stack.
    walkable_states: u32,
}

impl Threads {
    /// # Safety
    /// `java_vm` must be the process's `JavaVM*`.
    pub unsafe fn new(exports: Exports, java_vm: usize) -> Result<Self, Unsupported> {
        let state_bit = |name| exports.constant(&[name]).map(|state| 1 << state);
        Ok(Self {
            java_vm,
            env_offset: AtomicUsize::new(0),
            size: exports.type_size("JavaThread")?,
            anchor: exports.offset(&["JavaThread::_anchor"])?,
            state: exports.offset(&["JavaThread::_thread_state"])?,
            stack_base: exports.offset(&["JavaThread::_stack_base"])?,
            stack_size: exports.offset(&["JavaThread::_stack_size"])?,
            frames_being_deoptimised: exports.offset(&["JavaThread::_vframe_array_head"])?,
            walkable_states: state_bit("_thread_in_native")?
                | state_bit("_thread_in_vm")?
                | state_bit("_thread_blocked")?,
        })
    }

    /// The calling thread's stack and the address of its `JavaFrameAnchor`, if its Java frames are complete.
    #[inline(always)]
    pub fn current(&self, env: Option<OwnEnv<'_>>) -> Result<(Stack, usize), Fallback> {
        let thread = env.map_or_else(|| self.java_thread(), |env| self.thread_of(env)).ok_or(Fallback::NoJavaThread)?;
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

    #[inline]
    pub fn java_thread(&self) -> Option<usize> {
        let mut env = ptr::null_mut();
        // SAFETY: a `JavaVM` points to its function table. HotSpot's `GetEnv` only reads a thread-local variable and
        // asks whether that thread is a Java thread: it changes no state and takes no lock, so any state will do.
        let status = unsafe {
            let get_env = read::<Option<GetEnv>>(read::<usize>(self.java_vm) + GET_ENV_SLOT * WORD)?;
            get_env(self.java_vm, &mut env, JNI_VERSION_1_2)
        };
        // SAFETY: the JVM has just given it to this thread.
        (status == 0).then(|| self.thread_of(unsafe { OwnEnv::new(env) }))?
    }

    #[inline(always)]
    pub fn thread_of(&self, OwnEnv(env, _): OwnEnv<'_>) -> Option<usize> {
        let env = env.expose_provenance();
        match self.env_offset.load(Relaxed) {
            0 => self.find_thread_around(env),
            offset => Some(env - offset),
        }
    }

    /// HotSpot keeps the current thread under a pthread key as well. Comparing the keys' values with `env` finds it
    /// with no read through a guessed pointer.
    #[cold]
    fn find_thread_around(&self, env: usize) -> Option<usize> {
        // SAFETY: glibc and musl give null for a key below the limit that is not in use.
        let values = unsafe {
            (0..libc::sysconf(libc::_SC_THREAD_KEYS_MAX)).map(|key| libc::pthread_getspecific(key as _).addr())
        };
        // The `JNIEnv` follows the anchor, which rules out a library's own pointer to it or to a neighbouring block.
        let thread = values.filter(|&value| (self.anchor..self.size).contains(&env.wrapping_sub(value))).max()?;
        self.env_offset.store(env - thread, Relaxed);
        Some(thread)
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
