//! The word that JVMTI keeps for the agent with each thread. It follows a virtual thread from carrier to carrier.

use std::ptr::{null_mut, without_provenance};
use std::time::Duration;

use jni::sys::jobject;
use parking_lot::RwLock;

use super::handles::Local;
use super::jni::Jvm;
use super::jvmti::{Jvmti, JvmtiError, check};
use super::sys;

/// Threads share it to set their own words. It is held across calls into the JVM, so the wait for it is bounded.
static SETTING: RwLock<()> = RwLock::new(());
const SETTING_WAIT: Duration = Duration::from_millis(100);

impl Jvmti {
    /// The calling thread's, or 0. HotSpot only reads memory for this, so there a Java thread may ask in any state.
    pub fn own_word(self) -> u64 {
        // SAFETY: null is the calling thread.
        unsafe { self.word_of(null_mut()) }
    }

    /// # Safety
    /// `thread` is null or a valid reference.
    unsafe fn word_of(self, thread: jobject) -> u64 {
        let mut word = null_mut();
        // SAFETY: JVMTI checks that the reference is a thread, and `word` is a valid place for the result.
        let known = check(unsafe { sys::GetThreadLocalStorage(self.0, thread, &mut word) });
        known.map_or(0, |()| word.addr() as u64)
    }
}

impl Jvm<'_> {
    /// The thread is named, since HotSpot holds up every virtual thread for a call that leaves it out.
    pub fn set_word(self, thread: Local<'_>, word: u64) -> Result<(), JvmtiError> {
        let _setting = SETTING.try_read_for(SETTING_WAIT);
        // SAFETY: the reference is valid, and the pointer is never read.
        check(unsafe { sys::SetThreadLocalStorage(self.jvmti.0, thread.raw(), without_provenance(word as usize)) })
    }

    /// Gives a thread that has no word a 1. It does nothing to a thread that has ended.
    pub(super) fn ensure_word(self, thread: Local<'_>) {
        let _setting = SETTING.try_write_for(SETTING_WAIT);
        // SAFETY: the reference is valid, and the pointer is never read.
        unsafe {
            if self.jvmti.word_of(thread.raw()) == 0 {
                sys::SetThreadLocalStorage(self.jvmti.0, thread.raw(), without_provenance(1));
            }
        }
    }
}
