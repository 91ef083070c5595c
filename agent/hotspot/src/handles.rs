//! Looks into JNI handles without a call into the JVM.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::exports::{Exports, Unsupported};
use crate::memory::read;
use crate::probe::follow_if_readable;
use crate::quirks::Quirks;

const TAG_BITS: usize = 3;
/// Generational ZGC keeps metadata in the low bits, even of null. No object lies at so low an address.
const COLOUR_BITS: u32 = 16;

static IS_PROVED: LazyLock<AtomicBool> = LazyLock::new(|| (Exports::get().is_ok() && Quirks::get().is_known).into());

/// Proof that this JVM's handles are the addresses of words, tagged in their low bits.
#[derive(Debug, Clone, Copy)]
pub struct HandleLayout(());

impl HandleLayout {
    #[inline]
    pub fn get() -> Option<Self> {
        IS_PROVED.load(Relaxed).then_some(Self(()))
    }

    /// Takes a local and a weak global reference to one object. They must lead to one address, apart from its colour.
    pub fn prove(local: usize, weak: usize) -> Result<Self, Unsupported> {
        Exports::get()?;
        let words = follow_if_readable(local).zip(follow_if_readable(weak & !TAG_BITS));
        if !words.is_some_and(|(address, word)| (0..=COLOUR_BITS).any(|shift| word >> shift == address)) {
            return Err(Unsupported::Unproved("the object of a JNI handle"));
        }
        IS_PROVED.store(true, Relaxed);
        Ok(Self(()))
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
