//! The JVM's performance counters, the ones that `jstat` shows.
//!
//! There are none under `-XX:-UsePerfData`, nor yet during `Agent_OnLoad`.

use crate::VmStructs;
use crate::memory::{c_string, read};

/// A numeric counter, such as `sun.gc.collector.1.invocations`.
#[derive(Debug, Clone, Copy)]
pub struct PerfCounter {
    address: usize,
}

impl PerfCounter {
    pub fn find(name: &str) -> Option<Self> {
        let entry = Entry::find(name)?;
        (entry.data_type == b'J' && entry.vector_length == 0).then_some(Self { address: entry.data })
    }

    /// One load, so it may be called anywhere, even in a GC callback.
    #[inline]
    pub fn value(self) -> i64 {
        // SAFETY: `find` saw an aligned `jlong` here, and the JVM keeps its counters mapped until the process ends.
        unsafe { read(self.address) }
    }
}

/// A string counter, such as `sun.gc.collector.0.name`.
pub fn perf_text(name: &str) -> Option<String> {
    let entry = Entry::find(name).filter(|entry| entry.data_type == b'B')?;
    // SAFETY: the entry holds this many bytes. The JVM may be rewriting them, so each is read once.
    let bytes = (0..entry.vector_length).map(|index| unsafe { read::<u8>(entry.data + index) });
    Some(String::from_utf8_lossy(&bytes.take_while(|&byte| byte != 0).collect::<Vec<_>>()).into_owned())
}

struct Entry {
    data: usize,
    data_type: u8,
    /// Zero for a scalar.
    vector_length: usize,
}

impl Entry {
    fn find(name: &str) -> Option<Self> {
        let vm = VmStructs::get()?;
        let prologue = vm.static_pointer("PerfMemory", "_prologue")?;
        let top = vm.static_pointer("PerfMemory", "_top")?;
        let column = |field| vm.offset("PerfDataEntry", field);
        let (length_at, name_at) = (column("entry_length")?, column("name_offset")?);
        // SAFETY: entries follow one another from the prologue up to `top`, in memory that starts out zeroed and
        // stays mapped. One that is still being written has no length yet, or an empty name.
        unsafe {
            let int = |address| read::<u32>(address) as usize;
            let mut entry = prologue + int(prologue + vm.offset("PerfDataPrologue", "entry_offset")?);
            while entry < top && int(entry + length_at) != 0 {
                if c_string(entry + int(entry + name_at)) == name.as_bytes() {
                    return Some(Self {
                        data: entry + Some(int(entry + column("data_offset")?)).filter(|&offset| offset != 0)?,
                        data_type: read(entry + column("data_type")?),
                        vector_length: int(entry + column("vector_length")?),
                    });
                }
                entry += int(entry + length_at);
            }
        }
        None
    }
}
