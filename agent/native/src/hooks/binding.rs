//! Ties one library's GOT entry to its hook and to the function that the loader chose for it.
//!
//! Each library may be bound to another `malloc` or `operator new`, so each entry gets a thunk of its own, which
//! passes its binding to the hook. The thunks are assembled with the library: no code is written at run time.

use std::collections::BTreeMap;
use std::mem::{offset_of, transmute};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU16, AtomicUsize};

use crate::arch::{self, THUNK_BYTES};
use crate::libraries::LibraryId;
use crate::lock::locked;

const MAX_BINDINGS: usize = 4096;

type WideHook = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, &Binding, usize) -> usize;

/// Every hooked function takes and returns words in registers. `operator new` throws through its hook.
#[derive(Clone, Copy)]
pub enum Hook {
    Direct(unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, &Binding) -> usize),
    /// The binding takes the sixth argument's register, so that argument comes last.
    SixArguments(WideHook),
    /// Assembly that may end in a jump, and so cannot serve a lazy entry.
    Jumping(unsafe extern "C" fn()),
}

/// Defines a direct hook. The body is unsafe: it may count on its arguments being those that the program passed.
macro_rules! hook {
    ($(#[$attribute:meta])* $name:ident($($word:tt),*; $to:ident) $body:block) => {
        $(#[$attribute])*
        #[allow(unsafe_op_in_unsafe_fn)]
        pub unsafe extern "C-unwind" fn $name($($word: usize,)* $to: &Binding) -> usize $body
    };
}
pub(super) use hook;

pub enum Target {
    Bound(usize),
    /// The entry still leads to the loader, which picks the function at the first call and writes it to the entry.
    Lazy {
        stub: usize,
        got_entry: usize,
    },
}

#[repr(C)]
pub struct Binding {
    /// Where the thunk jumps.
    jump: AtomicUsize,
    real: AtomicUsize,
    hook: AtomicUsize,
    /// Zero once the entry is bound.
    lazy_entry: AtomicUsize,
    library: AtomicU16,
    takes_six: AtomicBool,
}

// SAFETY: every field is an atomic, for which zero is a value.
static BINDINGS: [Binding; MAX_BINDINGS] = unsafe { std::mem::zeroed() };
/// By library, hook and target. A library that is loaded again at one address gets the same bindings, and a pass that
/// still sees it at another cannot change them.
static INDICES: Mutex<BTreeMap<(LibraryId, usize, usize), usize>> = Mutex::new(BTreeMap::new());
static OPEN_FIRST_CALLS: AtomicIsize = AtomicIsize::new(0);

arch::thunks!(BINDINGS, MAX_BINDINGS, size_of::<Binding>());
arch::with_seventh_argument!(enter_dispatch, dispatch);

unsafe extern "C" {
    static heapmon_thunks: u8;
}

impl Binding {
    pub const REAL_OFFSET: usize = offset_of!(Self, real);

    /// `None` when all bindings are in use.
    pub fn obtain(library: LibraryId, hook: Hook, target: Target) -> Option<&'static Self> {
        let (real, lazy_entry) = match target {
            Target::Bound(real) => (real, 0),
            Target::Lazy { stub, got_entry } => (stub, got_entry),
        };
        let (hook, takes_six) = match hook {
            Hook::Direct(hook) => (hook as usize, false),
            Hook::SixArguments(hook) => (hook as usize, true),
            Hook::Jumping(hook) => (hook as usize, false),
        };
        let mut indices = locked(&INDICES);
        let index = indices.get(&(library, hook, real)).copied().unwrap_or(indices.len());
        let binding = BINDINGS.get(index)?;
        indices.insert((library, hook, real), index);
        binding.library.store(library.0, SeqCst);
        binding.hook.store(hook, SeqCst);
        binding.takes_six.store(takes_six, SeqCst);
        binding.route(lazy_entry);
        binding.real.store(real, SeqCst);
        Some(binding)
    }

    /// Whether, since this was last asked, a lazy entry's first call may have thrown and so left it without its hook.
    pub fn may_have_lost_a_thunk() -> bool {
        OPEN_FIRST_CALLS.swap(0, Relaxed) != 0
    }

    pub fn of_thunk(address: usize) -> Option<&'static Self> {
        BINDINGS.get(address.wrapping_sub((&raw const heapmon_thunks).addr()) / THUNK_BYTES)
    }

    pub fn thunk(&self) -> usize {
        let index = (std::ptr::from_ref(self).addr() - BINDINGS.as_ptr().addr()) / size_of::<Self>();
        (&raw const heapmon_thunks).addr() + index * THUNK_BYTES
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

    fn route(&self, lazy_entry: usize) {
        let is_direct = lazy_entry == 0 && !self.takes_six.load(SeqCst);
        self.lazy_entry.store(lazy_entry, SeqCst);
        self.jump.store(if is_direct { self.hook.load(SeqCst) } else { enter_dispatch as *const () as usize }, SeqCst);
    }

    /// Takes over the function that the loader has just written over the thunk, and puts the thunk back.
    fn adopt_resolved(&self, entry: &AtomicUsize, stub: usize) {
        let resolved = entry.load(SeqCst);
        if resolved != stub && Self::of_thunk(resolved).is_none() {
            self.real.store(resolved, SeqCst);
            self.route(0);
            // If it fails, another thread has done the same.
            let _ = entry.compare_exchange(resolved, self.thunk(), SeqCst, SeqCst);
        }
    }
}

/// The long way round, for `mmap` and for the first call of a lazy entry.
unsafe extern "C-unwind" fn dispatch(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    to: &Binding,
    f: usize,
) -> usize {
    let (lazy_entry, stub) = (to.lazy_entry.load(SeqCst), to.real_address());
    if lazy_entry != 0 {
        OPEN_FIRST_CALLS.fetch_add(1, Relaxed);
    }
    // SAFETY: the arguments are the program's, and a direct hook ignores the last, which its caller clears away.
    let result = unsafe { transmute::<usize, WideHook>(to.hook.load(Relaxed))(a, b, c, d, e, to, f) };
    if lazy_entry != 0 {
        // SAFETY: the call came through this entry of a PLT, so its library is in use. It is written only where the
        // loader has just written it, and so is writable.
        to.adopt_resolved(unsafe { AtomicUsize::from_ptr(lazy_entry as *mut usize) }, stub);
        OPEN_FIRST_CALLS.fetch_sub(1, Relaxed);
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_that_sees_a_library_at_its_old_address_leaves_the_new_binding_alone() {
        let lazy = |stub| Target::Lazy { stub, got_entry: stub + 8 };
        let at = |stub| Binding::obtain(LibraryId(7), Hook::SixArguments(dispatch), lazy(stub)).unwrap();
        let (current, stale) = (at(0x2000), at(0x1000));
        assert_eq!((current.real_address(), stale.real_address()), (0x2000, 0x1000));
        assert_eq!(at(0x2000).thunk(), current.thunk());
    }
}
