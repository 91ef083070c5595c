//! What one sweep leaves for the next, and for snapshots.

use std::sync::Arc;

use super::garbage::Garbage;
use super::live::Tracked;
use super::sites::SiteRecord;
use super::timeline::Timeline;
use super::trace::GcEpoch;
use super::traffic::Traffic;

/// Two collections count as two only with so long between them, for finalizers to run.
const CLEAN_UP_MILLIS: u64 = 200;

/// All that changes only in a sweep, and the traffic.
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
    pub traffic: Traffic,
    /// Objects born before this have been through two collections of the whole heap.
    pub whole_heap_twice_millis: u64,
    /// The one that will be the first of two.
    whole_heap_once_millis: Option<u64>,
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
            traffic: Traffic::default(),
            whole_heap_twice_millis: 0,
            whole_heap_once_millis: None,
            lost_history_points: 0,
            holders: Vec::new(),
        }
    }

    pub fn advance_to(&mut self, epoch: GcEpoch) {
        self.epoch = epoch;
        if let Some(millis) = epoch.whole_heap_millis
            && self.whole_heap_once_millis.is_none_or(|once| millis >= once + CLEAN_UP_MILLIS)
        {
            self.whole_heap_twice_millis = self.whole_heap_once_millis.replace(millis).unwrap_or(0);
        }
    }

    pub fn was_at_peak(&self, entry: &Tracked) -> bool {
        (1..=self.peak_sweep).contains(&entry.cached_since_sweep)
    }
}
