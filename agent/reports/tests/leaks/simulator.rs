//! Makes the profile that the agent would, from the lives of samples, the traffic and the collector's habits.

use heapmon_model::profile::{
    Estimate, Frame, FrameId, HistoryPoint, Profile, Site, Survivor, TimelinePoint, TrafficPoint, View,
};
use rand::RngExt;
use rand::rngs::SmallRng;
use rand_distr::{Distribution, Poisson};

pub const SECONDS: f64 = 30.0;
pub const SAMPLE_BYTES: u64 = 512 << 10;
pub const NEVER: f64 = f64::INFINITY;
const SLOTS: usize = 120;
const COLLECTIONS: u32 = 60;
/// Of what dies at once, in a whole run.
const GARBAGE_SAMPLES: f64 = 20_000.0;

/// The birth and death of each sample, in seconds.
pub type Lives = Vec<(f64, f64)>;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Heap {
    /// The whole heap is collected each time.
    Whole,
    /// What survives two young collections is promoted, and stays until the full ones that are asked for at the end.
    YoungThenFull,
    /// The same, but the old generation is collected only by two markings, which begin at these shares of the traffic.
    Marked(f64, f64),
    YoungOnly,
    /// No collection until those at the end.
    Once,
}

/// Requests in each slot of time, summed from the start, as shares of all.
pub struct Traffic(Vec<f64>);

impl Traffic {
    /// `pace` is given the share of the time that has passed.
    pub fn new(mut pace: impl FnMut(f64) -> f64) -> Self {
        let mut sums = vec![0.0];
        for slot in 0..SLOTS {
            sums.push(sums[slot] + pace((slot as f64 + 0.5) / SLOTS as f64));
        }
        Self(sums.iter().map(|sum| sum / sums[SLOTS]).collect())
    }

    pub fn steady() -> Self {
        Self::new(|_| 1.0)
    }

    /// When that share of the requests had come.
    pub fn seconds(&self, share: f64) -> f64 {
        if share > 1.0 {
            return NEVER;
        }
        let slot = self.0.partition_point(|&sum| sum < share).clamp(1, SLOTS) - 1;
        (slot as f64 + (share - self.0[slot]) / (self.0[slot + 1] - self.0[slot])) * SECONDS / SLOTS as f64
    }
}

#[derive(Default)]
pub struct Line {
    pub lives: Lives,
    /// Each sample's size, where they are arrays larger than the interval.
    pub sizes: Vec<u64>,
    pub number: u32,
    pub caller: u32,
}

pub fn millis(seconds: f64) -> u64 {
    (seconds * 1000.0).round() as u64
}

pub fn exponential(rng: &mut SmallRng, mean: f64) -> f64 {
    -mean * (1.0 - rng.random::<f64>()).ln()
}

pub fn profile(rng: &mut SmallRng, heap: Heap, traffic: &Traffic, lines: impl IntoIterator<Item = Line>) -> Profile {
    let frames = (0..100).map(|line| Frame::java(&format!("app.Main.m{line}"), "Main.java", line)).collect();
    let mut profile = Profile { frames, ..Profile::default() };
    let young = (1..COLLECTIONS).filter(|_| heap != Heap::Once);
    let times: Vec<f64> =
        young.map(|count| traffic.seconds(f64::from(count) / f64::from(COLLECTIONS))).chain([SECONDS]).collect();
    let whole: Vec<f64> = match heap {
        Heap::Whole => times.clone(),
        Heap::YoungThenFull | Heap::Once => vec![SECONDS],
        Heap::Marked(first, second) => vec![traffic.seconds(first), traffic.seconds(second)],
        Heap::YoungOnly => vec![],
    };
    // The numbers of the first collection that shows a sample, and of the first that no longer does.
    let shown = |&(born, died): &(f64, f64)| {
        let [first, end] = [born, died].map(|at| times.partition_point(|&time| time < at));
        let freed = whole.get(whole.partition_point(|&time| time < died)).copied().unwrap_or(NEVER);
        (first, if end < first + 2 { end } else { times.partition_point(|&time| time < freed) })
    };

    let mut allocated = [0; SLOTS];
    for Line { lives, sizes, number, caller } in lines {
        let mut site =
            Site { stack: vec![FrameId(number), FrameId(caller)], class: "byte[]".into(), ..Site::default() };
        let (mut changes, mut held, mut dead_bytes) = (vec![0; times.len() + 1], Estimate::default(), 0);
        for (index, life) in lives.iter().enumerate().filter(|(_, life)| life.0 < SECONDS) {
            let (size, (first, end)) = (sizes.get(index).copied(), shown(life));
            let bytes = size.unwrap_or(SAMPLE_BYTES).max(SAMPLE_BYTES);
            allocated[(life.0 / SECONDS * SLOTS as f64) as usize] += bytes;
            changes[first] += bytes as i64;
            changes[end] -= bytes as i64;
            if end == times.len() {
                site.survivors.push(Survivor { born_millis: millis(life.0), bytes });
                held += Estimate::of_sample(size.unwrap_or(1024), bytes as f64 / size.unwrap_or(1024) as f64);
            } else {
                dead_bytes += bytes;
            }
            let record = size.filter(|&size| site.record_sizes.last().is_none_or(|last| size > last.bytes / 4 * 5));
            site.record_sizes.extend(record.map(|bytes| HistoryPoint { millis: millis(life.0), bytes }));
        }
        site.survivors.sort_by_key(|survivor| survivor.born_millis);
        let mut bytes = 0;
        for (&at, change) in times.iter().zip(changes) {
            bytes += change;
            site.history.push(HistoryPoint { millis: millis(at), bytes: bytes as u64 });
        }
        [View::Live, View::Cached].into_iter().for_each(|view| site.add(view, &"main".into(), held));
        site.lifetimes.get_or_insert_default().record(dead_bytes as f64, 0, 0);
        profile.sites.push(site);
    }

    let meta = &mut profile.meta;
    (meta.duration_millis, meta.last_collection_millis) = (millis(SECONDS), Some(millis(SECONDS)));
    (meta.stats.interval_bytes, meta.stats.mean_interval_bytes) = (SAMPLE_BYTES as u32, SAMPLE_BYTES as f64);
    meta.whole_heap_millis = whole.last().copied().map(millis);
    meta.whole_heap_twice_millis = Some(match heap {
        Heap::Marked(..) => millis(whole[0]),
        _ => meta.whole_heap_millis.unwrap_or(0),
    });
    let point = |&at| TimelinePoint { millis: millis(at), whole_heap: whole.contains(&at), ..Default::default() };
    meta.timeline = times.iter().map(point).collect();
    let mut allocated_bytes = 0;
    for (slot, bytes) in allocated.into_iter().enumerate() {
        let garbage = Poisson::new(GARBAGE_SAMPLES * (traffic.0[slot + 1] - traffic.0[slot])).unwrap().sample(rng);
        allocated_bytes += bytes + garbage as u64 * SAMPLE_BYTES;
        let millis = millis((slot + 1) as f64 * SECONDS / SLOTS as f64);
        meta.traffic.push(TrafficPoint { millis, allocated_bytes, interval_bytes: SAMPLE_BYTES as u32 });
    }
    profile
}
