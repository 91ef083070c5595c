//! Looks into JNI handles without a call into the JVM.

use crate::exports::Exports;
use crate::memory::read;

const TAG_BITS: usize = 3;
/// Generational ZGC keeps metadata in the low bits, even of null. No object lies at so low an address.
const COLOUR_BITS: u32 = 16;

/// Proof that this JVM's handles are the addresses of words, tagged in their low bits.
#[derive(Debug, Clone, Copy)]
pub struct HandleLayout(());

impl HandleLayout {
    pub fn get() -> Option<Self> {
        Exports::get().ok().map(|_| Self(()))
    }

    /// Where the object is just now. A collection may move it at any moment.
    ///
    /// # Safety
    /// `local` is a valid local reference, and not null.
    #[inline]
    pub unsafe fn address_of(self, local: usize) -> usize {
        // SAFETY: the word lasts as long as the reference.
        unsafe { read(local) }
    }

    /// Until a concurrent collector has cleared the reference, a dead object reads as alive.
    ///
    /// # Safety
    /// `weak` is a weak global reference that has not been deleted.
    #[inline]
    pub unsafe fn is_cleared(self, weak: usize) -> bool {
        // SAFETY: the word lasts until the reference is deleted.
        unsafe { read::<usize>(weak & !TAG_BITS) >> COLOUR_BITS == 0 }
    }
}
