//! HotSpot's own counts of collections, which say what each pause was.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use heapmon_hotspot::{Collector, PerfCounter};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    Young,
    Full,
    Other,
}

/// The collections that have begun.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Counts {
    pub young: u64,
    pub full: u64,
    /// G1's Remark and Cleanup pauses.
    pub marking: u64,
}

impl Counts {
    pub fn collections(self) -> u64 {
        self.young + self.full
    }
}

pub struct Counters {
    young: PerfCounter,
    full: PerfCounter,
    marking: Option<PerfCounter>,
    /// The young and the full count, as far as they have been classified.
    seen: [AtomicU64; 2],
}

impl Counters {
    /// `None` for a concurrent collector, and under `-XX:-UsePerfData`.
    pub fn find(collector: Collector) -> Option<Self> {
        let find = |number: u8| PerfCounter::find(&format!("sun.gc.collector.{number}.invocations"));
        let marking = find(2).filter(|_| collector == Collector::G1);
        let counters = Self { young: find(0)?, full: find(1)?, marking, seen: Default::default() };
        counters.classify(counters.read());
        collector.collects_in_pauses().then_some(counters)
    }

    #[inline]
    pub fn read(&self) -> Counts {
        let value = |counter: PerfCounter| counter.value() as u64;
        Counts { young: value(self.young), full: value(self.full), marking: self.marking.map_or(0, value) }
    }

    /// What has happened since the last call. The collections in `counts` must have ended.
    pub fn classify(&self, counts: Counts) -> Pause {
        let [young, full] = &self.seen;
        let has_moved = |seen: &AtomicU64, now: u64| seen.fetch_max(now, Relaxed) < now;
        match (has_moved(young, counts.young), has_moved(full, counts.full)) {
            (_, true) => Pause::Full,
            (true, _) => Pause::Young,
            _ => Pause::Other,
        }
    }
}
