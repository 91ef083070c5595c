//! What is known of the births and deaths at some sites.

use heapmon_model::profile::{HistoryPoint, Site, View, bytes_at};

use super::period::{Checkpoint, Period};

/// Deaths below this share of what is held make no difference to a trend.
const NEGLIGIBLE: f64 = 0.05;
const TREND_POINTS: u64 = 48;

pub struct Evidence {
    /// The time of birth and the bytes of each sample that is in use, oldest first.
    pub survivors: Vec<(f64, f64)>,
    /// The bytes of the first so many of them.
    sums: Vec<f64>,
    /// What one sample is worth. Where weights differ, this gives counts the variance that the bytes have.
    pub sample_bytes: f64,
    pub dead_bytes: f64,
    /// Bytes in use at each checkpoint.
    history: Vec<(Checkpoint, f64)>,
    /// Each is larger than all before it.
    pub record_sizes: Vec<HistoryPoint>,
}

impl Evidence {
    pub fn of(sites: &[&Site], period: &Period) -> Self {
        let mut survivors: Vec<(f64, f64)> = (sites.iter().flat_map(|site| &site.survivors))
            .filter(|survivor| survivor.born_millis <= period.in_use_millis)
            .map(|survivor| (survivor.born_millis as f64, survivor.bytes as f64))
            .collect();
        survivors.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut sums, mut held, mut squares) = (vec![0.0], 0.0, 0.0);
        for (_, bytes) in &survivors {
            (held, squares) = (held + bytes, squares + bytes * bytes);
            sums.push(held);
        }
        let mut record_sizes: Vec<_> = sites.iter().flat_map(|site| &site.record_sizes).copied().collect();
        record_sizes.retain(|record| record.millis <= period.in_use_millis);
        record_sizes.sort_by_key(|record| record.millis);
        record_sizes.dedup_by(|later, record| later.bytes <= record.bytes);
        let in_use = |millis: u64| sites.iter().map(|site| bytes_at(&site.history, millis) as f64).sum();
        Self {
            survivors,
            sums,
            sample_bytes: if held > 0.0 { squares / held } else { 1.0 },
            dead_bytes: sites.iter().map(|site| dead_bytes(site)).sum::<f64>().max(0.0),
            history: period.checkpoints.iter().map(|&checkpoint| (checkpoint, in_use(checkpoint.millis))).collect(),
            record_sizes,
        }
    }

    pub fn held_bytes(&self) -> f64 {
        self.bytes_by(f64::INFINITY)
    }

    /// In samples.
    pub fn held(&self) -> f64 {
        self.held_bytes() / self.sample_bytes
    }

    /// Of the survivors born after one time, up to and including another.
    pub fn bytes_between(&self, from_millis: f64, to_millis: f64) -> f64 {
        self.bytes_by(to_millis) - self.bytes_by(from_millis)
    }

    /// Each survivor's time of birth, with the samples born up to and including it.
    pub fn births(&self) -> impl Iterator<Item = (f64, f64)> {
        self.survivors.iter().zip(&self.sums[1..]).map(|(&(born, _), bytes)| (born, bytes / self.sample_bytes))
    }

    /// A time up to which the sites are known to have kept next to nothing more than they had at `millis`.
    ///
    /// The next survivor alone does not tell: objects that expire look just like a leak that began late.
    pub fn onset_after(&self, millis: f64) -> f64 {
        let next_birth = self.survivors.get(self.count_by(millis)).map_or(millis, |&(born, _)| born);
        if self.keeps_all() {
            return next_birth;
        }
        let negligible_bytes = NEGLIGIBLE * self.bytes_between(millis, f64::INFINITY);
        let before = self.departures().filter(|(at, _)| (millis..next_birth).contains(&(at.millis as f64)));
        before.take_while(|&(_, bytes)| bytes <= negligible_bytes).last().map_or(millis, |(at, _)| at.millis as f64)
    }

    /// A checkpoint between two times, near their middle, and the bytes in use then that have died since.
    pub fn departures_between(&self, from_millis: f64, to_millis: f64) -> Option<(f64, f64)> {
        let middle = from_millis.midpoint(to_millis);
        let rank = |checkpoint: &Checkpoint| (!checkpoint.is_clean, (checkpoint.millis as f64 - middle).abs() as u64);
        let candidates = self.departures().filter(|(at, _)| (from_millis..=to_millis).contains(&(at.millis as f64)));
        candidates.min_by_key(|(checkpoint, _)| rank(checkpoint)).map(|(at, bytes)| (at.millis as f64, bytes))
    }

    /// Most of what was in use shortly before that time has died since, and it was more than objects in passing.
    pub fn has_lost_its_old_by(&self, millis: u64) -> bool {
        let least_bytes = (6.0 * self.sample_bytes).max(NEGLIGIBLE * self.held_bytes());
        let before = self.departures().filter(|(at, _)| (millis / 2..=millis).contains(&at.millis));
        before.into_iter().any(|(at, bytes)| bytes > least_bytes.max(self.bytes_by(at.millis as f64)))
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
            HistoryPoint { millis: millis as u64, bytes: self.bytes_by(millis).round() as u64 }
        };
        (0..=TREND_POINTS).map(point).collect()
    }

    pub fn keeps_all(&self) -> bool {
        self.dead_bytes <= NEGLIGIBLE * self.held_bytes()
    }

    fn departures(&self) -> impl Iterator<Item = (Checkpoint, f64)> {
        let departed = |millis: u64, bytes: f64| (bytes - self.bytes_by(millis as f64)).min(self.dead_bytes).max(0.0);
        self.history.iter().map(move |&(at, bytes)| (at, departed(at.millis, bytes)))
    }

    fn bytes_by(&self, millis: f64) -> f64 {
        self.sums[self.count_by(millis)]
    }

    fn count_by(&self, millis: f64) -> usize {
        self.survivors.partition_point(|&(born, _)| born <= millis)
    }
}

/// On the heap, allocated less live would not do: thinning makes that differ from zero where nothing has died.
fn dead_bytes(site: &Site) -> f64 {
    let held_bytes = if site.maps_files() { site.survivor_bytes() } else { site.total(View::Native).bytes };
    let freed_bytes = (site.total(View::NativeAlloc).bytes - held_bytes).max(0.0);
    site.lifetimes.as_ref().map_or(freed_bytes, |lifetimes| lifetimes.dead_bytes())
}
