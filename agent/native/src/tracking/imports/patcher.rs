//! Decides which imports get a hook, and puts the hooks in and takes them out.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::ATTEMPTS;
use super::libraries::{self, Library, LibraryId};
use super::loader::{Generation, Settled, export_at};
use super::scan::{Scan, Scanned, Slot};
use crate::PatchError;
use crate::tracking::hooks::{Binding, Target};
use crate::tracking::locked;

/// An import changes under a pass only when the loader binds it, at its first call.
const PASSES: usize = 3;

static PATCHED_GENERATION: AtomicU64 = AtomicU64::new(0);
static HAS_NEW_HOOKS: AtomicBool = AtomicBool::new(false);
static UNPATCHED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

struct Write {
    address: usize,
    old: usize,
    new: usize,
}

#[derive(PartialEq)]
enum Pass {
    Whole,
    MissedSome,
}

/// Whether a library has come or gone since the last patching.
pub fn is_stale() -> bool {
    Generation::current().0 != PATCHED_GENERATION.load(Relaxed)
}

/// Whether a hook has been put in since this was last asked.
pub fn has_new_hooks() -> bool {
    HAS_NEW_HOOKS.swap(false, Relaxed)
}

/// The libraries of which the last patching had to leave some calls unseen.
pub fn unpatched_libraries() -> Vec<String> {
    locked(&UNPATCHED).iter().cloned().collect()
}

/// Hooks every import that is not hooked yet. It waits for the loader, so hold no lock.
pub fn patch_all() -> Result<(), PatchError> {
    for _ in 0..PASSES {
        if (0..ATTEMPTS).find_map(|_| try_patch()).ok_or(PatchError::Unsettled)?? == Pass::Whole {
            break;
        }
    }
    Ok(())
}

/// Gives every import back its function. A hook whose address the program has copied stays callable.
pub fn restore_all() {
    let restore = |slot: &Slot| {
        Some(Write { address: slot.address, old: slot.value, new: Binding::of_thunk(slot.value)?.real_address() })
    };
    (0..ATTEMPTS).find_map(|_| {
        let settled = Settled::wait();
        apply(settled, &Scan::take(settled)?.slots.iter().filter_map(restore).collect::<Vec<_>>())
    });
}

fn try_patch() -> Option<Result<Pass, PatchError>> {
    let settled = Settled::wait();
    let scan = Scan::take(settled)?;
    let ids = libraries::register(&scan);
    let (mut writes, mut unpatched) = (Vec::new(), BTreeSet::new());
    for slot in scan.slots.iter().filter(|slot| slot.value != 0 && Binding::of_thunk(slot.value).is_none()) {
        let Some(id) = ids[slot.library] else {
            unpatched.insert(format!("all libraries after the first {}", libraries::MAX_LIBRARIES));
            continue;
        };
        let (scanned, library) = (&scan.libraries[slot.library], libraries::library(id));
        if !wants_hook(&library, scanned, slot) {
            continue;
        }
        match bind(id, scanned, slot, settled) {
            Some(binding) => writes.push(Write { address: slot.address, old: slot.value, new: binding.thunk() }),
            // Outside the PLT, such a word is a variable that the program has pointed at a function of its own.
            None if !slot.is_in_plt => {}
            None => drop(unpatched.insert(library.name.clone())),
        }
    }
    let written = apply(settled, &writes)?;
    let was_hooked = scan.slots.iter().any(|slot| Binding::of_thunk(slot.value).is_some());
    if written.is_empty() && !was_hooked && !writes.is_empty() {
        return Some(Err(PatchError::Refused));
    }
    for missed in writes.iter().filter(|write| !written.contains(&write.address)) {
        let owner = scan.libraries.iter().position(|scanned| scanned.span.contains(&missed.address));
        unpatched.extend(owner.and_then(|index| ids[index]).map(|id| libraries::library(id).name.clone()));
    }
    HAS_NEW_HOOKS.fetch_or(!written.is_empty(), Relaxed);
    *locked(&UNPATCHED) = unpatched;
    PATCHED_GENERATION.store(settled.0.0, Relaxed);
    Some(Ok(if written.len() == writes.len() { Pass::Whole } else { Pass::MissedSome }))
}

fn wants_hook(library: &Library, scanned: &Scanned, slot: &Slot) -> bool {
    // A preloaded allocator maps the very memory that it hands out, and holds its locks while it does.
    let is_allocator = scanned.span.contains(&(libc::malloc as *const () as usize));
    // The loader allocates the thread-local storage that the hooks use.
    if library.name.starts_with("ld-") || is_allocator && !library.name.starts_with("libc.so") {
        return false;
    }
    // The unwinder allocates under its own lock. Both it and this code free blocks that libc allocated for them.
    let only_frees = library.is_own || library.name.starts_with("libgcc_s");
    !only_frees || slot.function.frees()
}

/// `None` where the import leads to another tool's hook, which might lead back here, or where bindings have run out.
fn bind(id: LibraryId, scanned: &Scanned, slot: &Slot, settled: Settled) -> Option<&'static Binding> {
    let target = match export_at(slot.value, settled) {
        Some((_, 0)) => Target::Bound(slot.value),
        _ if slot.is_in_plt && scanned.span.contains(&slot.value) => {
            Target::Lazy { stub: slot.value, slot: slot.address }
        }
        _ => return None,
    };
    Binding::obtain(id, slot.function, target)
}

/// Gives the addresses written. `None` if the list of libraries has changed, and none was.
fn apply(settled: Settled, writes: &[Write]) -> Option<Vec<usize>> {
    // Nothing may be allocated during the visit.
    let mut written = Vec::with_capacity(writes.len());
    let is_current = settled.visit(|image| {
        let span = image.span();
        for write in writes.iter().filter(|write| span.contains(&write.address)) {
            // SAFETY: the library has settled. A thunk lives for ever, and calls the function that it replaces.
            if unsafe { image.exchange(write.address, write.old, write.new) } {
                written.push(write.address);
            }
        }
    });
    is_current.then_some(written)
}
