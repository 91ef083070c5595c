//! The dynamic loader's list of libraries.
//!
//! The loader holds a lock while it shows the list. That lock keeps each library mapped and puts all patching in one
//! order. Allocating under it could deadlock with an allocator that unwinds, so visitors must not allocate.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ops::ControlFlow;

use super::image::Image;

/// Changes whenever a library is loaded or unloaded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Generation(pub u64);

impl Generation {
    pub fn current() -> Self {
        let mut count = 0;
        walk(&mut |image| {
            count = image.loads_and_unloads();
            ControlFlow::Break(())
        });
        Self(count)
    }
}

/// A generation whose libraries are all fully relocated. A library joins the list before it is.
#[derive(Debug, Clone, Copy)]
pub struct Settled(pub Generation);

impl Settled {
    /// Waits for any `dlopen` on another thread, so hold no lock that a library's constructor could need.
    pub fn wait() -> Self {
        let generation = Generation::current();
        // SAFETY: `dladdr` only fills in the record. It is called because it takes the lock that `dlopen` holds.
        unsafe { libc::dladdr(Self::wait as *const c_void, MaybeUninit::uninit().as_mut_ptr()) };
        Self(generation)
    }

    /// Shows every library, or returns false, having shown none, if the list has changed.
    pub fn visit(self, mut visitor: impl FnMut(&Image<'_>)) -> bool {
        let mut is_current = true;
        walk(&mut |image| {
            is_current = Generation(image.loads_and_unloads()) == self.0;
            if !is_current {
                return ControlFlow::Break(());
            }
            visitor(image);
            ControlFlow::Continue(())
        });
        is_current
    }
}

type Visitor<'a> = &'a mut dyn FnMut(&Image<'_>) -> ControlFlow<()>;

fn walk(mut visitor: Visitor<'_>) {
    unsafe extern "C" fn step(info: *mut libc::dl_phdr_info, _size: usize, visitor: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid record, and the pointer that `walk` gave it.
        let (image, visitor) = unsafe { (Image::new(&*info), &mut *visitor.cast::<Visitor<'_>>()) };
        visitor(&image).is_break().into()
    }
    // SAFETY: the visitor outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut visitor).cast()) };
}
