//! The hooks of the malloc family. A block is forgotten before it is freed, as another thread can get its address
//! at once. The arguments are named `a` to `e` where they are only passed on.

use super::binding::Binding;
use super::gate;
use super::thread::ThreadState;
use crate::tracking::tables::{Call, filter};

/// Defines a hook whose unsampled path is the countdown and a tail call.
macro_rules! allocating_hook {
    ($name:ident, |$a:ident, $b:ident, $c:ident| $size:expr, |$result:ident| $block:expr) => {
        pub unsafe extern "C-unwind" fn $name(a: usize, b: usize, c: usize, d: usize, e: usize, to: &Binding) -> usize {
            #[inline(always)]
            fn size_of_call($a: usize, $b: usize, $c: usize) -> usize {
                $size
            }
            #[cold]
            #[inline(never)]
            unsafe extern "C-unwind" fn sampled(
                $a: usize,
                b: usize,
                c: usize,
                d: usize,
                e: usize,
                to: &Binding,
            ) -> usize {
                // SAFETY: the arguments are the program's.
                let $result = unsafe { to.call($a, b, c, d, e) };
                sample($block, size_of_call($a, b, c), Call::Malloc, to);
                $result
            }
            let skips = ThreadState::current().skips(size_of_call(a, b, c));
            // SAFETY: the arguments are the program's.
            unsafe { if skips { to.call(a, b, c, d, e) } else { sampled(a, b, c, d, e, to) } }
        }
    };
}

allocating_hook!(malloc, |size, _b, _c| size, |block| block);
allocating_hook!(calloc, |count, size, _c| count.saturating_mul(size), |block| block);
allocating_hook!(memalign, |_alignment, size, _c| size, |block| block);
allocating_hook!(posix_memalign, |_out, _alignment, size| size, |error| written_block(_out, error));

fn written_block(out: usize, error: usize) -> usize {
    // SAFETY: `posix_memalign` has just written the block's address there.
    if error as libc::c_int == 0 { unsafe { *(out as *const usize) } } else { 0 }
}

pub unsafe extern "C-unwind" fn free(block: usize, b: usize, c: usize, d: usize, e: usize, to: &Binding) -> usize {
    #[cold]
    #[inline(never)]
    unsafe extern "C-unwind" fn forgetting(
        block: usize,
        b: usize,
        c: usize,
        d: usize,
        e: usize,
        to: &Binding,
    ) -> usize {
        gate::enter(|tables| drop(tables.blocks.remove(block)));
        // SAFETY: the arguments are the program's.
        unsafe { to.call(block, b, c, d, e) }
    }
    // SAFETY: the arguments are the program's.
    unsafe { if filter::may_hold(block) { forgetting(block, b, c, d, e, to) } else { to.call(block, b, c, d, e) } }
}

pub unsafe extern "C-unwind" fn realloc(old: usize, size: usize, _: usize, _: usize, _: usize, to: &Binding) -> usize {
    // SAFETY: the arguments are the program's.
    let call = || unsafe { to.call(old, size, 0, 0, 0) };
    let allocate = || counted(size, Call::Malloc, to, call);
    if filter::may_hold(old) { resizing(old, size, allocate) } else { allocate() }
}

pub unsafe extern "C-unwind" fn reallocarray(
    old: usize,
    b: usize,
    c: usize,
    _: usize,
    _: usize,
    to: &Binding,
) -> usize {
    let size = b.saturating_mul(c);
    // SAFETY: the arguments are the program's.
    let allocate = || wrapper(size, Call::Malloc, to, || unsafe { to.call(old, b, c, 0, 0) });
    if filter::may_hold(old) { resizing(old, size, allocate) } else { allocate() }
}

pub unsafe extern "C-unwind" fn strdup(text: usize, _: usize, _: usize, _: usize, _: usize, to: &Binding) -> usize {
    // SAFETY: the argument is the program's, and the real function reads as much of it.
    unsafe { wrapper(libc::strlen(text as _) + 1, Call::Malloc, to, || to.call(text, 0, 0, 0, 0)) }
}

pub unsafe extern "C-unwind" fn strndup(text: usize, most: usize, _: usize, _: usize, _: usize, to: &Binding) -> usize {
    // SAFETY: the arguments are the program's, and the real function reads as much of them.
    unsafe { wrapper(libc::strnlen(text as _, most) + 1, Call::Malloc, to, || to.call(text, most, 0, 0, 0)) }
}

pub unsafe extern "C-unwind" fn new(size: usize, b: usize, c: usize, _: usize, _: usize, to: &Binding) -> usize {
    // SAFETY: the arguments are the program's.
    wrapper(size, Call::New, to, || unsafe { to.call(size, b, c, 0, 0) })
}

/// For a function that may call another hooked one: the block goes to the outermost caller, once.
#[inline(always)]
fn wrapper(size: usize, kind: Call, to: &Binding, call: impl FnOnce() -> usize) -> usize {
    let thread = ThreadState::current();
    if thread.is_wrapped(size) { call() } else { counted(size, kind, to, || thread.wrapping(size, call)) }
}

#[inline(always)]
fn counted(size: usize, kind: Call, to: &Binding, call: impl FnOnce() -> usize) -> usize {
    let block = call();
    if !ThreadState::current().skips(size) {
        sample(block, size, kind, to);
    }
    block
}

#[cold]
#[inline(never)]
fn resizing(old: usize, size: usize, allocate: impl FnOnce() -> usize) -> usize {
    let forgotten = gate::enter(|tables| tables.blocks.remove(old)).flatten();
    let block = allocate();
    // Size zero frees the block, and gives null.
    let has_failed = block == 0 && size != 0;
    if let Some(forgotten) = forgotten {
        gate::enter(|tables| has_failed.then(|| tables.restore_block(old, forgotten)));
    }
    block
}

#[cold]
#[inline(never)]
fn sample(block: usize, size: usize, kind: Call, to: &Binding) {
    if let Some(interval_bytes) = ThreadState::current().pick(size).filter(|_| block != 0) {
        gate::enter(|tables| tables.add_block(block, size, interval_bytes, kind, to.library()));
    }
}
