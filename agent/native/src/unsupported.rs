//! On other platforms a tracker has always failed to start, and its report says why.

use std::ffi::CStr;

use heapmon_model::native::NativeReport;
use heapmon_model::profile::{Extent, FrameId, NativeLosses, Profile};

use crate::error::PatchError;
use crate::host::{Host, Settings};

/// # Safety
/// It asks nothing here.
pub unsafe fn replace_got_entry(_library: &str, _symbol: &CStr, _replacement: *const ()) -> Result<(), PatchError> {
    Err(PatchError::Unsupported)
}

pub struct Tracker;

impl Tracker {
    pub fn start(_host: Box<dyn Host>, _settings: Settings, _cap_bytes: usize) -> Self {
        Self
    }

    pub fn is_running(&self) -> bool {
        false
    }

    pub fn retune(&mut self, _settings: Settings) {}

    pub fn tick(&mut self) {}

    pub fn set_baseline(&mut self, _agent_bytes: u64) {}

    pub fn add_to(&mut self, profile: &mut Profile, _extent: Extent) {
        let stop_reason = format!("it could not start: {}", PatchError::Unsupported);
        profile.meta.native = Some(NativeReport { stop_reason, ..NativeReport::default() });
    }

    pub fn stop(&mut self, _reason: &str, _agent_bytes: u64) {}

    pub fn live_bytes(&self) -> i64 {
        0
    }

    pub fn java_frames(&self) -> Vec<FrameId> {
        Vec::new()
    }

    pub fn losses(&self) -> NativeLosses {
        NativeLosses::default()
    }

    pub fn memory_bytes(&self) -> usize {
        0
    }
}
