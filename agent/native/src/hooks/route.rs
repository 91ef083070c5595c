//! Where a hooked GOT entry's calls go. It changes under running calls when the loader binds a lazy entry.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

/// Assembly reads some of the fields.
#[derive(Default)]
#[repr(C)]
pub struct Route {
    /// Where the thunk jumps. Whoever sees it change also sees the `real` that goes with it.
    pub jump: AtomicUsize,
    /// What the hook calls.
    pub real: AtomicUsize,
    /// What `jump` is once the entry is bound.
    bound_jump: AtomicUsize,
    /// Zero once the entry is bound.
    lazy_entry: AtomicUsize,
}

impl Route {
    pub fn set_bound(&self, jump: usize, real: usize) {
        self.real.store(real, Release);
        self.lazy_entry.store(0, Release);
        self.jump.store(jump, Release);
    }

    /// Calls go through `detour`, which must `adopt` the function to which the loader binds the entry.
    pub fn set_lazy(&self, entry: usize, detour: usize, bound_jump: usize, to_loader: usize) {
        self.bound_jump.store(bound_jump, Release);
        self.lazy_entry.store(entry, Release);
        self.jump.store(detour, Release);
        self.real.store(to_loader, Release);
    }

    #[inline]
    pub fn real(&self) -> usize {
        self.real.load(Acquire)
    }

    /// If there is none, `real` no longer leads to the loader.
    pub fn lazy_entry(&self) -> Option<usize> {
        Some(self.lazy_entry.load(Acquire)).filter(|&entry| entry != 0)
    }

    /// Takes over the function that the loader has just written over the thunk, and puts the thunk back.
    pub fn adopt(&self, entry: &AtomicUsize, thunk: usize, is_function: impl Fn(usize) -> bool) {
        let resolved = entry.load(Acquire);
        if is_function(resolved) {
            self.set_bound(self.bound_jump.load(Acquire), resolved);
            // If it fails, another thread has done the same.
            let _ = entry.compare_exchange(resolved, thunk, AcqRel, Relaxed);
        }
    }
}
