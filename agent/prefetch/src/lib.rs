//! Each CPU's prefetch instruction, for the stack walker and for heap dumps. Both wait for memory more than they compute.

/// Starts to load the cache line at an address, which need not be valid. On other CPUs it does nothing.
#[inline(always)]
pub fn prefetch(_address: usize) {
    // SAFETY: a prefetch cannot fault, and every x86-64 processor has the instruction.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch(std::ptr::without_provenance(_address), _MM_HINT_T0);
    }
    // SAFETY: a prefetch cannot fault.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) _address, options(nostack, readonly, preserves_flags));
    }
}
