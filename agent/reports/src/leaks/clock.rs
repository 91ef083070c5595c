//! Two ways to tell how far a run has got: by the time, and by the traffic that it has served.
//!
//! A leak that follows the traffic is steady by the second, through bursts and lulls. A cache that has filled stops by both.

use heapmon_model::profile::{Kind, Profile};

/// Traffic is known well enough from so many samples of garbage, if that is this share of all allocation.
const MIN_GARBAGE_SAMPLES: f64 = 50.0;
const MIN_GARBAGE_SHARE: f64 = 0.25;
/// The share of time in the clock of traffic, which keeps it from standing quite still.
const TIME_SHARE: f64 = 0.01;

/// A reading for each time. Only differences and their ratios mean anything.
#[derive(Clone)]
pub struct Clock {
    /// Milliseconds and readings, both rising, with straight lines between. Empty for the time itself.
    knots: Vec<(f64, f64)>,
}

impl Clock {
    pub const TIME: Self = Self { knots: Vec::new() };

    /// Traffic is measured in garbage made. With what is kept counted too, any growth would be its own measure.
    pub fn of_traffic(profile: &Profile) -> Option<Self> {
        let meta = &profile.meta;
        let mut allocated: Vec<(u64, u64)> = meta.traffic.iter().map(|at| (at.millis, at.allocated_bytes)).collect();
        allocated
            .extend(meta.timeline.iter().filter(|_| meta.traffic.is_empty()).map(|at| (at.millis, at.allocated_bytes)));
        allocated.sort_unstable();
        allocated.dedup_by_key(|&mut (millis, _)| millis);
        let mut kept = vec![0.0; allocated.len() + 1];
        let survivors = profile.sites.iter().filter(|site| site.kind() == Kind::Heap).flat_map(|site| &site.survivors);
        for survivor in survivors.filter(|survivor| Some(survivor.born_millis) <= meta.last_collection_millis) {
            kept[allocated.partition_point(|&(millis, _)| millis < survivor.born_millis)] += survivor.bytes as f64;
        }

        let (mut knots, mut kept_bytes, mut garbage) = (vec![(0.0, 0.0)], 0.0, 0.0_f64);
        for (&(millis, bytes), kept) in allocated.iter().zip(kept) {
            kept_bytes += kept;
            garbage = garbage.max(bytes as f64 - kept_bytes);
            knots.extend((millis > 0).then_some((millis as f64, garbage)));
        }
        let &(millis, bytes) = allocated.last().filter(|_| knots.len() > 2)?;
        let least = (MIN_GARBAGE_SAMPLES * meta.stats.mean_interval_bytes).max(MIN_GARBAGE_SHARE * bytes as f64);
        let with_time = |(at, bytes): (f64, f64)| (at, bytes / garbage + TIME_SHARE * at / millis as f64);
        (garbage > least).then(|| Self { knots: knots.into_iter().map(with_time).collect() })
    }

    pub fn reading(&self, millis: f64) -> f64 {
        self.interpolate(millis, |knot| knot)
    }

    pub fn millis(&self, reading: f64) -> f64 {
        self.interpolate(reading, |(millis, reading)| (reading, millis))
    }

    /// Past the last knot the last line goes on.
    fn interpolate(&self, x: f64, turn: impl Fn((f64, f64)) -> (f64, f64)) -> f64 {
        if self.knots.is_empty() {
            return x;
        }
        let next = self.knots.partition_point(|&knot| turn(knot).0 < x).clamp(1, self.knots.len() - 1);
        let ((x0, y0), (x1, y1)) = (turn(self.knots[next - 1]), turn(self.knots[next]));
        if x1 > x0 { y0 + (y1 - y0) * (x - x0) / (x1 - x0) } else { y1 }
    }
}
