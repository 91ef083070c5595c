//! Looks at other threads' `JavaThread`s.
//!
//! Any of them can end and be freed at any moment. So they are read through `/proc/self/mem`, where a bad address is an
//! error and not a crash, and what is read counts only if it still looks like a thread.

use std::fs::File;
use std::sync::atomic::{Ordering::Acquire, fence};

use crate::exports::Exports;
use crate::memory::WORD;

/// More than a process can have, so a longer list is a freed one.
const MAX_THREADS: usize = 1 << 20;
const ATTEMPTS: usize = 8;
const TERMINATION_STATES: u32 = 5;

/// The words of a `JavaThread` from its start, as they were at nearly one moment.
pub(crate) struct ThreadCopy(Vec<u8>);

impl ThreadCopy {
    pub fn word(&self, offset: usize) -> Option<usize> {
        Some(usize::from_ne_bytes(*self.0.get(offset..)?.first_chunk()?))
    }
}

pub struct ThreadList {
    memory: File,
    exports: Exports,
    terminated: usize,
    /// The states of `_terminated` count up from this one, which other data is unlikely to hold.
    not_terminated: u32,
}

impl ThreadList {
    /// `None` where the process may not read its own memory file, as under a `java` that has capabilities.
    pub fn open() -> Option<Self> {
        let exports = Exports::get().ok()?;
        let terminated = exports.offset(&["JavaThread::_terminated"]).ok()?;
        let not_terminated = exports.constant(&["JavaThread::_not_terminated"]).ok()? as u32;
        Some(Self { memory: File::open("/proc/self/mem").ok()?, exports, terminated, not_terminated })
    }

    /// The addresses of the threads that there were a moment ago.
    pub fn addresses(&self) -> Option<Vec<usize>> {
        (0..ATTEMPTS).find_map(|_| self.array().or_else(|| self.chain()))
    }

    /// The id by which the kernel knows it. `None` if it has ended.
    pub fn kernel_id(&self, thread: usize) -> Option<u32> {
        let own = self.exports.offset(&["Thread::_osthread", "JavaThread::_osthread"]).ok()?;
        let field =
            self.word(thread.wrapping_add(own))?.wrapping_add(self.exports.offset(&["OSThread::_thread_id"]).ok()?);
        let id = u32::from_ne_bytes(self.bytes(field, size_of::<u32>())?.try_into().ok()?);
        self.copy(thread).map(|_| id)
    }

    /// `None` if what lies there is no longer a thread.
    pub(crate) fn copy(&self, thread: usize) -> Option<ThreadCopy> {
        let bytes = self.bytes(thread, self.terminated + size_of::<u32>())?;
        let state = u32::from_ne_bytes(*bytes.last_chunk()?);
        (state.wrapping_sub(self.not_terminated) < TERMINATION_STATES).then_some(ThreadCopy(bytes))
    }

    fn bytes(&self, address: usize, count: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; count];
        // Not even a system call keeps reads in order on arm64.
        fence(Acquire);
        crate::os::read_exact_at(&self.memory, &mut bytes, address as u64).ok().map(|()| bytes)
    }

    fn word(&self, address: usize) -> Option<usize> {
        Some(usize::from_ne_bytes(self.bytes(address, WORD)?.try_into().ok()?))
    }

    /// The JVM replaces the whole array whenever a thread starts or ends.
    fn array(&self) -> Option<Vec<usize>> {
        let current = self.exports.address(&["ThreadsSMRSupport::_java_thread_list"]).ok()?;
        let list = self.word(current)?;
        let field = |name| Some(list.wrapping_add(self.exports.offset(&[name]).ok()?));
        let length = u32::from_ne_bytes(self.bytes(field("ThreadsList::_length")?, 4)?.try_into().ok()?) as usize;
        let threads = self.bytes(self.word(field("ThreadsList::_threads")?)?, length.min(MAX_THREADS) * WORD)?;
        (self.word(current)? == list).then(|| threads.as_chunks().0.iter().copied().map(usize::from_ne_bytes).collect())
    }

    /// JDK 11 links its threads, the newest first. One that has left the list still leads back into it.
    fn chain(&self) -> Option<Vec<usize>> {
        let mut thread = self.word(self.exports.address(&["Threads::_thread_list"]).ok()?)?;
        let (next, mut threads) = (self.exports.offset(&["JavaThread::_next"]).ok()?, Vec::new());
        while thread != 0 && threads.len() < MAX_THREADS {
            threads.push(thread);
            thread = self.copy(thread)?.word(next)?;
        }
        Some(threads)
    }
}
