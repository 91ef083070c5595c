//! Ties one library's GOT entry to its hook and to the function that the loader chose for it.
//!
//! Each library may be bound to another `malloc` or `operator new`, so each entry gets a thunk of its own, which
//! passes its binding to the hook. The thunks are assembled with the library: no code is written at run time.

use std::collections::BTreeMap;
use std::mem::{offset_of, transmute};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicIsize, AtomicU16, AtomicUsize};

use super::route::Route;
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

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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
    /// First, since the thunk jumps to the binding's first word.
    route: Route,
    hook: AtomicUsize,
    /// Those of a lazy target. They stay when the entry is bound, since a call may still be on its way to the loader.
    stub: AtomicUsize,
    got_entry: AtomicUsize,
    library: AtomicU16,
}

// SAFETY: every field is an atomic, for which zero is a value.
static BINDINGS: [Binding; MAX_BINDINGS] = unsafe { std::mem::zeroed() };
/// By library, hook and target. A library that is loaded again at one address gets the same bindings, and a pass that
/// still sees it at another cannot change them.
static INDICES: Mutex<BTreeMap<(LibraryId, usize, Target), usize>> = Mutex::new(BTreeMap::new());
static OPEN_FIRST_CALLS: AtomicIsize = AtomicIsize::new(0);

arch::thunks!(BINDINGS, MAX_BINDINGS, size_of::<Binding>());
arch::with_seventh_argument!(enter_dispatch, dispatch);
arch::lazy_entry_target!(to_loader, offset_of!(Binding, stub), offset_of!(Binding, got_entry));

unsafe extern "C" {
    static heapmon_thunks: u8;
}

impl Binding {
    pub const REAL_OFFSET: usize = offset_of!(Self, route.real);

    /// `None` when all bindings are in use.
    pub fn obtain(library: LibraryId, hook: Hook, target: Target) -> Option<&'static Self> {
        let detour = enter_dispatch as *const () as usize;
        let (hook, jump) = match hook {
            Hook::Direct(hook) => (hook as usize, hook as usize),
            Hook::SixArguments(hook) => (hook as usize, detour),
            Hook::Jumping(hook) => (hook as usize, hook as usize),
        };
        let (key, mut indices) = ((library, hook, target), locked(&INDICES));
        let index = indices.get(&key).copied().unwrap_or(indices.len());
        let binding = BINDINGS.get(index)?;
        indices.insert(key, index);
        // Writing the thunk's address to an entry publishes these.
        binding.library.store(library.0, Relaxed);
        binding.hook.store(hook, Relaxed);
        match target {
            Target::Bound(real) => binding.route.set_bound(jump, real),
            Target::Lazy { stub, got_entry } => {
                binding.stub.store(stub, Relaxed);
                binding.got_entry.store(got_entry, Relaxed);
                binding.route.set_lazy(got_entry, detour, jump, to_loader(stub));
            }
        }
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

    /// What the entry would hold with no hook.
    pub fn original(&self) -> usize {
        let (real, stub) = (self.route.real(), self.stub.load(Relaxed));
        if real == to_loader(stub) { stub } else { real }
    }

    /// # Safety
    /// The arguments must be those that the program passed.
    #[inline]
    pub unsafe fn call(&self, a: usize, b: usize, c: usize, d: usize, e: usize) -> usize {
        // SAFETY: the caller's promise. The sixth is what its register holds already.
        unsafe { self.call_with([a, b, c, d, e, std::ptr::from_ref(self).addr()]) }
    }

    /// # Safety
    /// The arguments must be those that the program passed.
    #[inline]
    pub unsafe fn call_with(&self, arguments: [usize; 6]) -> usize {
        // SAFETY: the caller's promise.
        unsafe { arch::call(self.route.real(), arguments, std::ptr::from_ref(self).expose_provenance()) }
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
    let lazy_entry = to.route.lazy_entry();
    if lazy_entry.is_some() {
        OPEN_FIRST_CALLS.fetch_add(1, Relaxed);
    }
    // SAFETY: the arguments are the program's, and a direct hook ignores the last, which its caller clears away.
    let result = unsafe { transmute::<usize, WideHook>(to.hook.load(Relaxed))(a, b, c, d, e, to, f) };
    if let Some(entry) = lazy_entry {
        let is_function = |address| address != to.stub.load(Relaxed) && Binding::of_thunk(address).is_none();
        // SAFETY: the call came through this entry of a PLT, so its library is in use. It is written only where the
        // loader has just written it, and so is writable.
        to.route.adopt(unsafe { AtomicUsize::from_ptr(entry as *mut usize) }, to.thunk(), is_function);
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
        assert_eq!((current.original(), stale.original()), (0x2000, 0x1000));
        assert_eq!(at(0x2000).thunk(), current.thunk());
    }

    #[test]
    fn entries_that_share_a_hook_and_a_stub_have_bindings_of_their_own() {
        let of = |got_entry| {
            Binding::obtain(LibraryId(8), Hook::SixArguments(dispatch), Target::Lazy { stub: 0x1000, got_entry })
                .unwrap()
        };
        assert_ne!(of(0x2000).thunk(), of(0x2008).thunk());
    }
}
