//! How classes, threads or direct buffers were tracked.

use serde::{Deserialize, Serialize};

/// This is saved inside pprof files, as a part of [`super::Meta`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tracking {
    /// Its name, since a later heapmon may have more views.
    pub view: String,
    /// One in so many bytes is being sampled. Zero means all.
    pub interval_bytes: u64,
    /// Whole sentences on what the view lacks.
    pub gaps: Vec<String>,
}

impl Tracking {
    /// Stands in the gap of a view that hears of nothing new.
    pub const NOT_SEEN: &str = "are not seen, since";
    pub const HISTORY_POINTS: u64 = 64;

    /// In a run of that length, histories are exact at the multiples of this. It only ever doubles.
    pub fn history_step_millis(duration_millis: u64) -> u64 {
        const FIRST_STEP_MILLIS: u64 = 100;
        FIRST_STEP_MILLIS * (duration_millis / (FIRST_STEP_MILLIS * Self::HISTORY_POINTS) + 1).next_power_of_two()
    }

    /// Those times, and then the end.
    pub fn history_times(duration_millis: u64) -> impl Iterator<Item = u64> {
        let step = Self::history_step_millis(duration_millis);
        (0..duration_millis.div_ceil(step)).map(move |index| index * step).chain([duration_millis])
    }
}
