//! Decides which GOT entries get a hook, and puts the hooks in and takes them out.

use std::collections::BTreeSet;
use std::ffi::{CStr, c_char, c_void};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::binding::{Binding, Hook, Target};
use super::{functions, gate};
use crate::arch;
use crate::error::PatchError;
use crate::got::{self, EntryKind, GotEntry, Scan, Scanned, Settled, Write};
use crate::libraries::{self, FOREIGN_CALLS, Library, MAX_LIBRARIES};
use crate::lock::locked;
use crate::tables::PATCHING_HEADROOM_BYTES;

/// An entry changes under a pass only when the loader binds it, at its first call.
const PASSES: usize = 3;

static PATCHED_GENERATION: AtomicU64 = AtomicU64::new(0);
static HAS_NEW_HOOKS: AtomicBool = AtomicBool::new(false);
static HAS_MISSED_FOREIGN_CALLS: AtomicBool = AtomicBool::new(false);
static UNPATCHED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Whether a library has come or gone since the last patching.
pub fn is_stale() -> bool {
    got::generation() != PATCHED_GENERATION.load(Relaxed)
}

/// Whether a hook has been put in since this was last asked.
pub fn has_new_hooks() -> bool {
    HAS_NEW_HOOKS.swap(false, Relaxed)
}

/// The libraries of which some calls had to be left unseen.
pub fn unpatched_libraries() -> Vec<String> {
    let foreign = HAS_MISSED_FOREIGN_CALLS.load(Relaxed).then(|| libraries::get(FOREIGN_CALLS).name.clone());
    locked(&UNPATCHED).iter().cloned().chain(foreign).collect()
}

/// Hooks every entry that is not hooked yet. It waits for the loader, so hold no lock.
pub fn patch_all() -> Result<(), PatchError> {
    for _ in 0..PASSES {
        if got::when_settled(try_patch)?? {
            break;
        }
    }
    Ok(())
}

/// Gives every entry back its function. A hook whose address the program has copied stays callable.
pub fn restore_all() {
    let _ = got::when_settled(|settled| {
        let restore = |(_, entry, _): &(usize, GotEntry, _)| {
            Some(Write { entry: *entry, new: Binding::of_thunk(entry.value)?.original() })
        };
        let writes: Vec<_> = Scan::take(settled, hook_for)?.entries.iter().filter_map(restore).collect();
        // SAFETY: each is what the entry would hold with no hook.
        unsafe { got::apply(settled, &writes) }
    });
}

/// A function's hook, and whether the function frees.
fn hook_for(name: &CStr) -> Option<(Hook, bool)> {
    let hook = if name == c"dlsym" { Hook::Jumping(dlsym_hook) } else { functions::hook_for(name)? };
    Some((hook, functions::frees(name)))
}

/// Says whether every write took.
fn try_patch(settled: Settled) -> Option<Result<bool, PatchError>> {
    let scan = Scan::take(settled, hook_for)?;
    let ids = libraries::register(&scan);
    let (mut writes, mut owners, mut unpatched) = (Vec::new(), Vec::new(), BTreeSet::new());
    let is_hooked = |entry: &GotEntry| Binding::of_thunk(entry.value).is_some();
    for &(index, entry, (hook, frees)) in &scan.entries {
        if entry.value == 0 || is_hooked(&entry) {
            continue;
        }
        let Some(id) = ids[index] else {
            unpatched.insert(format!("all libraries after the first {MAX_LIBRARIES}"));
            continue;
        };
        let (scanned, library) = (&scan.libraries[index], libraries::get(id));
        if !wants_hook(&library, scanned, frees) {
            continue;
        }
        let is_lazy = entry.kind == EntryKind::Plt && scanned.span.contains(&entry.value);
        let target = match got::export_at(entry.value, settled) {
            Some((_, 0)) => Some(Target::Bound(entry.value)),
            _ if is_lazy && matches!(hook, Hook::Jumping(_)) => Some(Target::Bound(libc::dlsym as *const () as usize)),
            _ if is_lazy => Some(Target::Lazy { stub: entry.value, got_entry: entry.address }),
            // A variable that the program has pointed at a function of its own.
            _ if entry.kind == EntryKind::Data => continue,
            // The PLT of a program that is not position-independent, whose own entry gets the hook.
            _ if entry.kind == EntryKind::Got && scan.libraries[0].span.contains(&entry.value) => continue,
            // Another tool's hook, which might lead back here.
            _ => None,
        };
        if let Some(binding) = target.and_then(|target| Binding::obtain(id, hook, target)) {
            writes.push(Write { entry, new: binding.thunk() });
            owners.push(library);
        } else {
            unpatched.insert(library.name.clone());
        }
    }
    // SAFETY: a thunk lives for ever, and calls the function that it replaces.
    let written = unsafe { got::apply(settled, &writes) }?;
    let wrote_any = written.contains(&true);
    if !wrote_any && !writes.is_empty() && !scan.entries.iter().any(|(_, entry, _)| is_hooked(entry)) {
        return Some(Err(PatchError::Refused));
    }
    unpatched.extend(owners.iter().zip(&written).filter(|(_, took)| !**took).map(|(owner, _)| owner.name.clone()));
    HAS_NEW_HOOKS.fetch_or(wrote_any, Relaxed);
    *locked(&UNPATCHED) = unpatched;
    PATCHED_GENERATION.store(settled.generation(), Relaxed);
    Some(Ok(!written.contains(&false)))
}

fn wants_hook(library: &Library, scanned: &Scanned, frees: bool) -> bool {
    // A preloaded allocator maps the very memory that it hands out, and holds its locks while it does.
    let is_allocator = scanned.span.contains(&(libc::malloc as *const () as usize));
    // The loader allocates the thread-local storage that the hooks use.
    if library.name.starts_with("ld-") || is_allocator && !library.name.starts_with("libc.so") {
        return false;
    }
    // The unwinder allocates under its own lock. Both it and this code free blocks that libc allocated for them.
    frees || !(library.is_own || library.name.starts_with("libgcc_s"))
}

// It ends in a jump, as `RTLD_NEXT` and `RTLD_DEFAULT` go by the return address. `dlopen` has no hook, as it searches
// by its return address for `$ORIGIN` and `RUNPATH`.
arch::intercept_or_jump!(dlsym_hook, intercept_dlsym, Binding::REAL_OFFSET);

/// Patches new libraries before the program can find their functions. Gives a hook in place of `malloc` or its kin,
/// which is how Java's foreign calls and JNA reach them, and otherwise zero.
unsafe extern "C" fn intercept_dlsym(handle: *mut c_void, name: *const c_char, to: &Binding) -> usize {
    // If it fails, the tracker's next tick tries again.
    gate::enter(|tables| (is_stale() && tables.check_headroom(PATCHING_HEADROOM_BYTES)).then(patch_all));
    if [libc::RTLD_DEFAULT, libc::RTLD_NEXT].contains(&handle) {
        return 0;
    }
    // SAFETY: the real function reads the same terminated name.
    let Some(hook) = functions::hook_for(unsafe { CStr::from_ptr(name) }) else { return 0 };
    // SAFETY: the arguments are the program's. With a handle, the answer is the same for every caller.
    let real = unsafe { to.call(handle.addr(), name.addr(), 0, 0, 0) };
    if real == 0 {
        return 0;
    }
    let binding = gate::enter(|_| Binding::obtain(FOREIGN_CALLS, hook, Target::Bound(real)));
    HAS_MISSED_FOREIGN_CALLS.fetch_or(matches!(binding, Some(None)), Relaxed);
    binding.flatten().map_or(real, Binding::thunk)
}
