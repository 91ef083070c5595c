//! The JVM's performance counters, the ones that `jstat` shows.
//!
//! There are none under `-XX:-UsePerfData`, nor yet during `Agent_OnLoad`.

use std::sync::atomic::{AtomicI64, Ordering::Acquire};

use heapmon_model::perf_data::PerfData;

use crate::memory::read;
use crate::vm_structs::VmStructs;

/// A numeric counter, such as `sun.gc.collector.1.invocations`.
#[derive(Debug, Clone, Copy)]
pub struct PerfCounter {
    address: usize,
}

impl PerfCounter {
    pub fn find(name: &str) -> Option<Self> {
        let vm = VmStructs::get()?;
        let (start, top) = (vm.static_pointer("PerfMemory", "_prologue")?, vm.static_pointer("PerfMemory", "_top")?);
        // SAFETY: all from the prologue up to `top` stays mapped until the process ends.
        let bytes = |offset| (start + offset < top).then(|| unsafe { read(start + offset) });
        let address = start + PerfData(bytes).number_offset(name)?;
        address.is_multiple_of(align_of::<i64>()).then_some(Self { address })
    }

    /// One load, so it may be called anywhere, even in a GC callback. Later reads stay after it.
    #[inline]
    pub fn value(self) -> i64 {
        // SAFETY: `find` saw an aligned `jlong` here, and the JVM keeps its counters mapped until the process ends.
        unsafe { AtomicI64::from_ptr(std::ptr::with_exposed_provenance_mut(self.address)) }.load(Acquire)
    }
}
