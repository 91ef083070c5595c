//! Ties one library's import to its hook and to the function that the loader chose for it.
//!
//! Each library may be bound to another `malloc` or `operator new`, so each import gets a thunk of its own, which
//! passes its binding to the hook. The thunks are assembled with the library: no code is written at run time.

use std::arch::{global_asm, naked_asm};
use std::collections::BTreeMap;
use std::mem::{offset_of, transmute};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicIsize, AtomicU8, AtomicU16, AtomicUsize};

use super::function::{Function, Shape};
use super::mappings;
use crate::tracking::imports::LibraryId;
use crate::tracking::locked;

const MAX_BINDINGS: usize = 4096;
const THUNK_BYTES: usize = 16;

/// Every hooked function takes and returns words in registers, so one signature carries them all.
/// `operator new` throws through its hook.
pub type Hook = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, &Binding) -> usize;

pub enum Target {
    Bound(usize),
    /// The import still leads to the loader, which picks the function at the first call and writes it to the slot.
    Lazy {
        stub: usize,
        slot: usize,
    },
}

#[repr(C)]
pub struct Binding {
    /// Where the thunk jumps.
    entry: AtomicUsize,
    real: AtomicUsize,
    /// Zero once the import is bound.
    lazy_slot: AtomicUsize,
    library: AtomicU16,
    function: AtomicU8,
}

static BINDINGS: [Binding; MAX_BINDINGS] = [const { Binding::unused() }; MAX_BINDINGS];
/// By library, function and target. A library that is loaded again at one address gets the same bindings, and a pass that
/// still sees it at another cannot change them.
static INDICES: Mutex<BTreeMap<(LibraryId, Function, usize), usize>> = Mutex::new(BTreeMap::new());
static OPEN_FIRST_CALLS: AtomicIsize = AtomicIsize::new(0);

// A thunk moves the sixth argument to r11, and puts its binding in that argument's place.
global_asm!(
    ".pushsection .text.heapmon_thunks,\"ax\",@progbits",
    ".balign {thunk_bytes}",
    ".globl heapmon_thunks",
    ".hidden heapmon_thunks",
    "heapmon_thunks:",
    ".cfi_startproc",
    ".set heapmon_binding_offset, 0",
    ".rept {count}",
    "mov %r9, %r11",
    "lea {bindings}+heapmon_binding_offset(%rip), %r9",
    "jmp *(%r9)",
    ".balign {thunk_bytes}, 0xcc",
    ".set heapmon_binding_offset, heapmon_binding_offset + {binding_bytes}",
    ".endr",
    ".cfi_endproc",
    ".popsection",
    count = const MAX_BINDINGS,
    thunk_bytes = const THUNK_BYTES,
    binding_bytes = const size_of::<Binding>(),
    bindings = sym BINDINGS,
    options(att_syntax),
);

unsafe extern "C" {
    safe fn heapmon_thunks();
}

impl Binding {
    pub(super) const REAL_OFFSET: usize = offset_of!(Self, real);

    const fn unused() -> Self {
        let (entry, real, lazy_slot) = (AtomicUsize::new(0), AtomicUsize::new(0), AtomicUsize::new(0));
        Self { entry, real, lazy_slot, library: AtomicU16::new(0), function: AtomicU8::new(0) }
    }

    /// `None` when all bindings are in use.
    pub fn obtain(library: LibraryId, function: Function, target: Target) -> Option<&'static Self> {
        let (real, lazy_slot) = match target {
            Target::Bound(real) => (real, 0),
            // Its hook ends in a jump, and so cannot see what the loader then writes.
            Target::Lazy { .. } if function.shape() == Shape::Dlsym => (libc::dlsym as *const () as usize, 0),
            Target::Lazy { stub, slot } => (stub, slot),
        };
        let key = (library, function, real);
        let mut indices = locked(&INDICES);
        let index = indices.get(&key).copied().unwrap_or(indices.len());
        let binding = BINDINGS.get(index)?;
        indices.insert(key, index);
        binding.library.store(library.0, SeqCst);
        binding.function.store(function.0, SeqCst);
        binding.route(lazy_slot);
        binding.real.store(real, SeqCst);
        Some(binding)
    }

    /// Whether, since this was last asked, a lazy import's first call may have thrown and so left it without its hook.
    pub fn may_have_lost_a_thunk() -> bool {
        OPEN_FIRST_CALLS.swap(0, Relaxed) != 0
    }

    pub fn of_thunk(address: usize) -> Option<&'static Self> {
        BINDINGS.get(address.wrapping_sub(heapmon_thunks as *const () as usize) / THUNK_BYTES)
    }

    pub fn thunk(&self) -> usize {
        let index = (std::ptr::from_ref(self).addr() - BINDINGS.as_ptr().addr()) / size_of::<Self>();
        heapmon_thunks as *const () as usize + index * THUNK_BYTES
    }

    pub fn library(&self) -> LibraryId {
        LibraryId(self.library.load(Relaxed))
    }

    #[inline]
    pub fn real_address(&self) -> usize {
        self.real.load(Acquire)
    }

    /// # Safety
    /// The arguments must be those that the program passed.
    #[inline]
    pub unsafe fn call(&self, a: usize, b: usize, c: usize, d: usize, e: usize) -> usize {
        type Real = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize) -> usize;
        // SAFETY: this is the call that the program made. A function ignores the registers that it has no use for.
        unsafe { transmute::<usize, Real>(self.real_address())(a, b, c, d, e) }
    }

    fn function(&self) -> Function {
        Function(self.function.load(Relaxed))
    }

    fn route(&self, lazy_slot: usize) {
        let direct = self.function().hook().filter(|_| lazy_slot == 0);
        self.lazy_slot.store(lazy_slot, SeqCst);
        self.entry.store(direct.map_or(push_sixth_argument as *const () as usize, |hook| hook as usize), SeqCst);
    }

    /// Takes over the function that the loader has just written over the thunk, and puts the thunk back.
    fn adopt_resolved(&self, slot: &AtomicUsize, stub: usize) {
        let resolved = slot.load(SeqCst);
        if resolved != stub && Self::of_thunk(resolved).is_none() {
            self.real.store(resolved, SeqCst);
            self.route(0);
            // If it fails, another thread has done the same.
            let _ = slot.compare_exchange(resolved, self.thunk(), SeqCst, SeqCst);
        }
    }
}

#[unsafe(naked)]
unsafe extern "C" fn push_sixth_argument() {
    naked_asm!(
        ".cfi_startproc",
        "push r11",
        ".cfi_adjust_cfa_offset 8",
        "call {dispatch}",
        "pop r11",
        ".cfi_adjust_cfa_offset -8",
        "ret",
        ".cfi_endproc",
        dispatch = sym dispatch,
    )
}

/// The long way round, for `mmap` and for the first call of a lazy import.
unsafe extern "C-unwind" fn dispatch(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    to: &Binding,
    f: usize,
) -> usize {
    let (lazy_slot, stub) = (to.lazy_slot.load(SeqCst), to.real_address());
    if lazy_slot != 0 {
        OPEN_FIRST_CALLS.fetch_add(1, Relaxed);
    }
    // SAFETY: the arguments are the program's. A lazy slot is writable, and its library is the caller, so still loaded.
    unsafe {
        let result = match to.function().hook() {
            Some(hook) => hook(a, b, c, d, e, to),
            None => mappings::mmap([a, b, c, d, e, f], to),
        };
        if lazy_slot != 0 {
            to.adopt_resolved(AtomicUsize::from_ptr(lazy_slot as *mut usize), stub);
            OPEN_FIRST_CALLS.fetch_sub(1, Relaxed);
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_that_sees_a_library_at_its_old_address_leaves_the_new_binding_alone() {
        let malloc = Function::named(c"malloc").unwrap();
        let at = |base| Binding::obtain(LibraryId(7), malloc, Target::Lazy { stub: base, slot: base + 8 }).unwrap();
        let (current, stale) = (at(0x2000), at(0x1000));
        assert_eq!((current.real_address(), stale.real_address()), (0x2000, 0x1000));
        assert_eq!(at(0x2000).thunk(), current.thunk());
    }
}
