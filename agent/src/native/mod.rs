//! Joins the native memory tracker to a session.

use std::sync::Arc;

use heapmon_core::options::{NativeLevel, Options};
use heapmon_core::profile::Profile;
use heapmon_core::symbols::Symbols;

use crate::clock::Clock;
use crate::jvm::stacks::StackCapture;

/// Every session has one, whatever its level. Any thread may call it, attached to the JVM or not.
pub struct NativeTracking;

impl NativeTracking {
    /// Under `-agentpath` this runs before the JVM has mapped its heap.
    pub fn start(
        _options: &Options,
        _symbols: Arc<Symbols>,
        _stacks: Arc<StackCapture>,
        _clock: Clock,
        _cap_bytes: usize,
    ) -> Self {
        Self
    }

    /// Called at every change of options, also one that leaves these two as they were.
    pub fn retune(&self, _level: NativeLevel, _interval_bytes: u32) {}

    pub fn tick(&self) {}

    /// Also called at an OutOfMemoryError, while the failing thread waits inside the JVM.
    pub fn add_to(&self, _profile: &mut Profile) {}

    pub fn set_baseline(&self) -> Result<(), String> {
        Err("native memory tracking is off".to_owned())
    }

    /// Called once.
    pub fn stop(&self, _reason: &str) {}

    pub fn memory_bytes(&self) -> usize {
        0
    }
}
