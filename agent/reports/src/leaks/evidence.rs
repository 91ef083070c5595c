//! What is known of the births and deaths at some sites, counted in samples.

use heapmon_model::profile::{HistoryPoint, Site, View, bytes_at};

use super::period::{Checkpoint, Period};

/// Deaths below this share of what is held make no difference to a trend.
const NEGLIGIBLE: f64 = 0.05;
const TREND_POINTS: u64 = 48;

pub struct Evidence {
    /// Times of birth of what is in use, oldest first, each with the bytes born up to and including it.
    births: Vec<(f64, f64)>,
    /// What one sample is worth. Where weights differ, this gives counts the variance that the bytes have.
    pub sample_bytes: f64,
    /// All deaths, in samples.
    pub deaths: f64,
    /// Bytes in use at each checkpoint.
    history: Vec<(Checkpoint, f64)>,
}

impl Evidence {
    pub fn of(sites: &[&Site], period: &Period) -> Self {
        let mut births: Vec<(f64, f64)> = (sites.iter().flat_map(|site| &site.survivors))
            .filter(|survivor| survivor.born_millis <= period.in_use_millis)
            .map(|survivor| (survivor.born_millis as f64, survivor.bytes as f64))
            .collect();
        births.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut held, mut squares) = (0.0, 0.0);
        for (_, bytes) in &mut births {
            (held, squares) = (held + *bytes, squares + *bytes * *bytes);
            *bytes = held;
        }
        let sample_bytes = if held > 0.0 { squares / held } else { 1.0 };
        let in_use = |millis: u64| sites.iter().map(|site| bytes_at(&site.history, millis) as f64).sum();
        Self {
            births,
            sample_bytes,
            deaths: sites.iter().map(|site| dead_bytes(site)).sum::<f64>().max(0.0) / sample_bytes,
            history: period.checkpoints.iter().map(|&checkpoint| (checkpoint, in_use(checkpoint.millis))).collect(),
        }
    }

    pub fn held(&self) -> f64 {
        self.born_by(f64::INFINITY)
    }

    /// The survivors born up to a time.
    pub fn born_by(&self, millis: f64) -> f64 {
        let count = self.births.partition_point(|&(born, _)| born <= millis);
        self.births[..count].last().map_or(0.0, |&(_, bytes)| bytes / self.sample_bytes)
    }

    /// Each survivor's time of birth, with the survivors born up to and including it.
    pub fn births(&self) -> impl Iterator<Item = (f64, f64)> {
        self.births.iter().map(|&(born, bytes)| (born, bytes / self.sample_bytes))
    }

    /// A time before which the sites are known to have kept nothing.
    ///
    /// The oldest survivor does not tell: objects that expire look just like a leak that began late.
    pub fn onset_millis(&self, period: &Period) -> f64 {
        let first_birth = self.births.first().map_or(f64::INFINITY, |&(born, _)| born);
        if self.keeps_all() && first_birth.is_finite() {
            return first_birth;
        }
        let empty = self.history.iter().take_while(|&&(at, bytes)| bytes == 0.0 && (at.millis as f64) < first_birth);
        empty.last().map_or(period.start_millis, |(checkpoint, _)| checkpoint.millis) as f64
    }

    /// A checkpoint between two times, near their middle, and how many of those in use then have died since.
    pub fn departures_between(&self, from_millis: f64, to_millis: f64) -> Option<(f64, f64)> {
        let middle = from_millis.midpoint(to_millis);
        let rank = |checkpoint: &Checkpoint| (!checkpoint.is_clean, (checkpoint.millis as f64 - middle).abs() as u64);
        let candidates = self.history.iter().filter(|(at, _)| (from_millis..=to_millis).contains(&(at.millis as f64)));
        candidates.min_by_key(|(checkpoint, _)| rank(checkpoint)).map(|&(Checkpoint { millis, .. }, bytes)| {
            (millis as f64, (bytes / self.sample_bytes - self.born_by(millis as f64)).clamp(0.0, self.deaths))
        })
    }

    /// Where nothing has died, births give the trend even between collections.
    pub fn trend(&self, period: &Period) -> Vec<HistoryPoint> {
        if !self.keeps_all() {
            return self
                .history
                .iter()
                .map(|&(at, bytes)| HistoryPoint { millis: at.millis, bytes: bytes as u64 })
                .collect();
        }
        let length = (period.in_use_millis - period.start_millis) as f64;
        let point = |step: u64| {
            let millis = period.start_millis as f64 + length * step as f64 / TREND_POINTS as f64;
            HistoryPoint { millis: millis as u64, bytes: (self.born_by(millis) * self.sample_bytes).round() as u64 }
        };
        (0..=TREND_POINTS).map(point).collect()
    }

    pub fn keeps_all(&self) -> bool {
        self.deaths <= NEGLIGIBLE * self.held()
    }
}

/// On the heap, allocated less live would not do: thinning makes that differ from zero where nothing has died.
fn dead_bytes(site: &Site) -> f64 {
    let freed_bytes = (site.total(View::NativeAlloc).bytes - site.total(View::Native).bytes).max(0.0);
    site.lifetimes.as_ref().map_or(freed_bytes, |lifetimes| lifetimes.dead_bytes())
}
