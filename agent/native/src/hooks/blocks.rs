//! The hooks of the malloc family. A block is forgotten before it is freed, as another thread can get its address
//! at once. The arguments are named `a` to `e` where they are only passed on.

use super::binding::{Binding, hook};
use super::gate;
use crate::tables::{Call, filter};
use crate::thread_state::ThreadState;

/// Defines a hook whose unsampled path is the countdown and a tail call.
macro_rules! allocating_hook {
    ($name:ident($a:ident, $b:ident, $c:ident) => $size:expr, |$result:ident| $block:expr) => {
        hook! { $name($a, $b, $c, d, e; to) {
            hook! { #[cold] #[inline(never)] sampled($a, $b, $c, d, e; to) {
                let $result = to.call($a, $b, $c, d, e);
                sample($block, $size, Call::Malloc, to);
                $result
            }}
            if ThreadState::current().skips($size) { to.call($a, $b, $c, d, e) } else { sampled($a, $b, $c, d, e, to) }
        }}
    };
}

allocating_hook!(malloc(size, b, c) => size, |block| block);
allocating_hook!(calloc(count, size, c) => count.saturating_mul(size), |block| block);
allocating_hook!(memalign(alignment, size, c) => size, |block| block);
// Where it succeeds, the real function has just written the block's address to `out`.
allocating_hook!(posix_memalign(out, alignment, size) => size, |error| match error as libc::c_int {
    0 => *(out as *const usize),
    _ => 0,
});

hook! { free(block, b, c, d, e; to) {
    hook! { #[cold] #[inline(never)] forgetting(block, b, c, d, e; to) {
        gate::enter(|tables| drop(tables.blocks.remove(block)));
        to.call(block, b, c, d, e)
    }}
    if filter::may_hold(block) { forgetting(block, b, c, d, e, to) } else { to.call(block, b, c, d, e) }
}}

hook! { realloc(old, size, _, _, _; to) {
    let allocate = || counted(size, Call::Malloc, to, || to.call(old, size, 0, 0, 0));
    if filter::may_hold(old) { resizing(old, size, allocate) } else { allocate() }
}}

hook! { reallocarray(old, b, c, _, _; to) {
    let size = b.saturating_mul(c);
    let allocate = || wrapper(size, Call::Malloc, to, || to.call(old, b, c, 0, 0));
    if filter::may_hold(old) { resizing(old, size, allocate) } else { allocate() }
}}

// These two read no more of the text than the real functions do.
hook! { strdup(text, _, _, _, _; to) {
    wrapper(libc::strlen(text as _) + 1, Call::Malloc, to, || to.call(text, 0, 0, 0, 0))
}}

hook! { strndup(text, most, _, _, _; to) {
    wrapper(libc::strnlen(text as _, most) + 1, Call::Malloc, to, || to.call(text, most, 0, 0, 0))
}}

hook! { new(size, b, c, _, _; to) {
    wrapper(size, Call::New, to, || to.call(size, b, c, 0, 0))
}}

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
