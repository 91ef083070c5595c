//! Looks at other threads' `JavaThread`s.
//!
//! Any of them can end and be freed at any moment. So they are read through `/proc/self/mem`, where a bad address is an
//! error and not a crash, and a list counts only if the JVM still has it afterwards.

use std::fs::File;
use std::os::unix::fs::FileExt;

use crate::exports::Exports;
use crate::memory::WORD;

/// More than a process can have, so a longer list is a freed one.
const MAX_THREADS: usize = 1 << 20;
const ATTEMPTS: usize = 8;

pub struct ThreadList {
    memory: File,
    /// The addresses of the threads that there were a moment ago.
    pub addresses: Vec<usize>,
}

impl ThreadList {
    /// `None` where the process may not read its own memory file, as under a `java` that has capabilities.
    pub fn read() -> Option<Self> {
        let (exports, memory) = (Exports::get().ok()?, File::open("/proc/self/mem").ok()?);
        let list = Self { memory, addresses: Vec::new() };
        let addresses = (0..ATTEMPTS).find_map(|_| list.array(exports).or_else(|| list.chain(exports)))?;
        Some(Self { addresses, ..list })
    }

    /// In one go, so that the words are nearly of one moment.
    pub(crate) fn words(&self, address: usize, count: usize) -> Option<Vec<usize>> {
        let mut bytes = vec![0; count * WORD];
        self.memory.read_exact_at(&mut bytes, address as u64).ok()?;
        Some(bytes.as_chunks().0.iter().copied().map(usize::from_ne_bytes).collect())
    }

    pub(crate) fn word(&self, address: usize) -> Option<usize> {
        Some(self.words(address, 1)?[0])
    }

    /// The JVM replaces the whole array whenever a thread starts or ends.
    fn array(&self, exports: Exports) -> Option<Vec<usize>> {
        let current = exports.address(&["ThreadsSMRSupport::_java_thread_list"]).ok()?;
        let (list, mut length) = (self.word(current)?, [0; 4]);
        let field = |name| Some(list.wrapping_add(exports.offset(&[name]).ok()?));
        self.memory.read_exact_at(&mut length, field("ThreadsList::_length")? as u64).ok()?;
        let length = Some(u32::from_ne_bytes(length) as usize).filter(|&length| length <= MAX_THREADS)?;
        let threads = self.words(self.word(field("ThreadsList::_threads")?)?, length)?;
        (self.word(current)? == list).then_some(threads)
    }

    /// JDK 11 links its threads, the newest first.
    fn chain(&self, exports: Exports) -> Option<Vec<usize>> {
        let mut link = exports.address(&["Threads::_thread_list"]).ok()?;
        let (next, mut threads) = (exports.offset(&["JavaThread::_next"]).ok()?, Vec::new());
        loop {
            let thread = self.word(link)?;
            if thread == 0 || threads.len() == MAX_THREADS {
                return (thread == 0).then_some(threads);
            }
            threads.push(thread);
            let following = thread.wrapping_add(next);
            // A thread that left the list while it was read may have led anywhere.
            if self.word(following).is_none() || self.word(link)? != thread {
                return None;
            }
            link = following;
        }
    }
}
