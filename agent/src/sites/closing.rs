//! The end of a pool whose slots are only ever tried, so that nobody waits for one.
//!
//! Either the closer finds a slot free, or the thread that held it finds the pool closed. Whichever it is empties it.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, fence};

#[derive(Default)]
pub struct Closing(AtomicBool);

impl Closing {
    /// It comes before trying the slots.
    pub fn begin(&self) {
        self.0.store(true, Relaxed);
        fence(SeqCst);
    }

    /// It comes after letting go of a slot.
    #[inline(always)]
    pub fn has_begun(&self) -> bool {
        fence(SeqCst);
        self.0.load(Relaxed)
    }
}
