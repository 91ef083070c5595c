//! HotSpot's own counts of collections, which say what each pause was.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use heapmon_hotspot::PerfCounter;

use super::Collector;

pub enum Pause {
    Young,
    Full,
    /// G1's remark or clean-up: marking has covered the whole heap as it was at an earlier young collection.
    EndOfMarking,
    Other,
}

struct Watched {
    counter: PerfCounter,
    seen: AtomicI64,
}

impl Watched {
    fn find(collector_number: u8) -> Option<Self> {
        let counter = PerfCounter::find(&format!("sun.gc.collector.{collector_number}.invocations"))?;
        Some(Self { counter, seen: AtomicI64::new(counter.value()) })
    }

    fn has_moved(&self) -> bool {
        let now = self.counter.value();
        self.seen.swap(now, Relaxed) != now
    }
}

pub struct Counters {
    young: Watched,
    full: Watched,
    marking: Option<Watched>,
}

impl Counters {
    /// `None` for a concurrent collector, and under `-XX:-UsePerfData`.
    pub fn find(collector: Collector) -> Option<Self> {
        let marking = Watched::find(2).filter(|_| collector == Collector::G1);
        Some(Self { young: Watched::find(0)?, full: Watched::find(1)?, marking })
            .filter(|_| collector.collects_in_pauses())
    }

    /// Call it once at the end of each pause.
    pub fn classify_pause(&self) -> Pause {
        let marking = self.marking.as_ref().is_some_and(Watched::has_moved);
        match (self.young.has_moved(), self.full.has_moved()) {
            (_, true) => Pause::Full,
            (true, _) => Pause::Young,
            _ if marking => Pause::EndOfMarking,
            _ => Pause::Other,
        }
    }
}
