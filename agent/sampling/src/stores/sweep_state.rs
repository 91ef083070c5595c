//! What one sweep leaves for the next, and for snapshots.

use std::sync::Arc;

use super::garbage::Garbage;
use super::live::Tracked;
use super::sites::SiteRecord;
use super::timeline::Timeline;
use super::trace::GcEpoch;

/// All that changes only in a sweep.
pub struct SweepState {
    pub garbage: Garbage,
    /// As of the last sweep.
    pub epoch: GcEpoch,
    pub sweeps: u32,
    /// The sweep that found the most bytes in use, or 0.
    pub peak_sweep: u32,
    pub peak_bytes: f64,
    pub peak_millis: u64,
    pub timeline: Timeline,
    pub lost_history_points: u64,
    /// The sites that held memory at the timeline's newest point.
    pub holders: Vec<Arc<SiteRecord>>,
}

impl SweepState {
    pub fn new(garbage: Garbage) -> Self {
        Self {
            garbage,
            epoch: GcEpoch::default(),
            sweeps: 0,
            peak_sweep: 0,
            peak_bytes: 0.0,
            peak_millis: 0,
            timeline: Timeline::default(),
            lost_history_points: 0,
            holders: Vec::new(),
        }
    }

    pub fn was_at_peak(&self, entry: &Tracked) -> bool {
        (1..=self.peak_sweep).contains(&entry.cached_since_sweep)
    }
}
