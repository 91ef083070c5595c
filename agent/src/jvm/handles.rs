//! References to Java objects.

use std::marker::PhantomData;
use std::ptr::NonNull;

use heapmon_hotspot::handles::HandleLayout;
use jni::sys::{_jobject, jobject};

/// A local reference, which may be null.
#[derive(Clone, Copy)]
pub struct Local<'call>(jobject, PhantomData<&'call ()>);

impl Local<'_> {
    pub const NULL: Self = Self(std::ptr::null_mut(), PhantomData);

    /// # Safety
    /// `raw` is null, or a local reference that stays valid on this thread for the lifetime.
    pub unsafe fn new(raw: jobject) -> Self {
        Self(raw, PhantomData)
    }

    pub fn raw(self) -> jobject {
        self.0
    }

    /// Where the object is just now: a collection may move it at any moment. `None` unless the layout of handles is known.
    pub fn address(self) -> Option<usize> {
        // SAFETY: the reference is valid for the lifetime, and not null.
        HandleLayout::get()
            .filter(|_| !self.0.is_null())
            .map(|layout| unsafe { layout.address_of(self.0.expose_provenance()) })
    }
}

/// A weak global reference. It has one owner, who gives it to `Jvm::release`: dropping it only leaks the JVM's slot.
#[derive(Debug)]
#[must_use]
pub struct JWeak(pub(super) NonNull<_jobject>);

// SAFETY: a global reference is valid on every thread.
unsafe impl Send for JWeak {}
// SAFETY: as above; it is only ever read.
unsafe impl Sync for JWeak {}

impl JWeak {
    pub(super) fn raw(&self) -> jobject {
        self.0.as_ptr()
    }

    /// Asks without entering the JVM. Until a concurrent collector has cleared the reference, a dead object reads as
    /// alive. `None` unless the layout of handles is known.
    #[inline]
    pub fn peek_is_alive(&self) -> Option<bool> {
        // SAFETY: releasing the reference would have consumed `self`.
        HandleLayout::get().map(|layout| !unsafe { layout.is_cleared(self.raw().expose_provenance()) })
    }
}

/// A strong global reference. It has one owner, who must give it to `Jvm::release_global`.
#[must_use]
pub struct JGlobal(pub(super) NonNull<_jobject>);

// SAFETY: a global reference is valid on every thread.
unsafe impl Send for JGlobal {}

impl JGlobal {
    /// Of the reference, not of its object.
    pub fn address(&self) -> usize {
        self.0.addr().get()
    }
}
