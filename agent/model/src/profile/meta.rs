//! What a profile says about the run as a whole.

use serde::{Deserialize, Serialize};

use super::labels::Labels;
use super::own_code::OwnCode;
use super::tracking::Tracking;
use super::unreleased::UnreleasedBuffer;
use super::view::View;
use crate::native::{NativeReport, RssBreakdown};
use crate::stats::Stats;

/// Fields that end in `_millis` count from the start of sampling, unless they say `unix`.
///
/// This is saved as JSON inside pprof files: add fields freely, but never rename one or change its meaning.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Meta {
    /// Zero when unknown, as in a merged or foreign profile.
    pub pid: u32,
    /// The main class or jar, without arguments, which may hold secrets.
    pub program: String,
    pub own_code: OwnCode,
    /// The fixed labels, which every site has too unless a scope gave the key another value.
    pub labels: Labels,
    /// Such as `OpenJDK 64-Bit Server VM 21.0.10`.
    pub jvm: String,
    /// Such as `G1`.
    pub collector: String,
    pub started_unix_millis: u64,
    /// Random, since the JVMs of a fleet may all have pid 1 and start in the same millisecond. Zero when unknown.
    pub run_id: u64,
    pub duration_millis: u64,
    /// How many operations of a benchmark it covers.
    pub operations: Option<u64>,
    /// When the collection that `cached` shows took place.
    pub last_collection_millis: Option<u64>,
    /// Objects born before this have been through a collection of the whole heap: if still live, they were reachable.
    pub whole_heap_millis: Option<u64>,
    /// Objects born before this have been through two, with time between to run finalizers. `None` if not recorded.
    pub whole_heap_twice_millis: Option<u64>,
    /// In a sum or a difference of profiles, whose sites have no ages: how much of what is in use may be garbage.
    pub unproved_bytes: Option<u64>,
    pub peak_millis: Option<u64>,
    /// Sampling began after the program had started, so older objects are not seen.
    pub late_start: bool,
    /// The profile came from another profiler, and has no error bars.
    pub foreign: bool,
    /// Whole sentences on whatever qualifies the numbers. Every report shows them.
    pub notes: Vec<String>,
    pub stats: Stats,
    /// Oldest first; thinned evenly as the run goes on.
    pub timeline: Vec<TimelinePoint>,
    /// Allocation over time, whether or not there were collections. Oldest first.
    pub traffic: Vec<TrafficPoint>,
    /// What Netty's leak detector has found.
    pub unreleased_buffers: Vec<UnreleasedBuffer>,
    /// Present if native memory has been tracked.
    pub native: Option<NativeReport>,
    /// For each of classes, threads and direct buffers.
    pub resources: Vec<Tracking>,
    /// In the profile of a death: the name of the view that holds its cause, unless that is the heap.
    pub ran_out: String,
    /// The option `limit`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit_bytes: Option<u64>,
    /// In a profile that was written near the memory limit, if there is no native report to hold it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ledger: Option<RssBreakdown>,
}

impl Meta {
    /// How the note begins that the agent has given up.
    pub const STOPPED_EARLY: &str = "Sampling stopped early";

    /// How the note begins that tells of the death that the profile was written for.
    pub const WRITTEN: &str = "Written";

    pub fn death_note(&self) -> Option<&String> {
        self.notes.iter().find(|note| note.starts_with(Self::WRITTEN))
    }

    /// Whether its figures end before the run did, which nobody asked for.
    pub fn has_stopped_early(&self) -> bool {
        self.notes.iter().any(|note| note.starts_with(Self::STOPPED_EARLY))
    }

    pub fn ledger(&self) -> Option<&RssBreakdown> {
        self.ledger.as_ref().or_else(|| self.native.as_ref()?.now.ledger.as_ref())
    }

    pub fn tracking(&self, view: View) -> Option<&Tracking> {
        self.resources.iter().find(|tracking| tracking.view == view.name())
    }

    /// Why `view` was not followed to the end of the run, as a whole sentence.
    pub fn blindness(&self, view: View) -> Option<String> {
        let stop = self.native.as_ref().filter(|_| view.is_native()).map(|native| &native.stop_reason);
        let early = stop.filter(|&reason| !reason.is_empty() && *reason != self.stats.stop_reason);
        let gap = || self.tracking(view)?.gaps.iter().find(|gap| gap.contains(Tracking::NOT_SEEN)).cloned();
        early.map(|reason| format!("Native tracking stopped before the end: {reason}.")).or_else(gap)
    }

    /// The bytes that any figure of `view` may lack, beyond its sampling error.
    ///
    /// Less than one sample's worth counts as none. Only allocation has such a bound: nobody knows what became of them.
    pub fn unseen_bytes(&self, view: View) -> f64 {
        const LEAST_BYTES: u32 = 64 << 10;
        let unseen = self.stats.coverage.unseen_bytes;
        if view == View::Alloc && unseen > self.stats.interval_bytes.max(LEAST_BYTES).into() {
            unseen as f64
        } else {
            0.0
        }
    }
}

/// The heap after one collection.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TimelinePoint {
    pub millis: u64,
    pub in_use_bytes: u64,
    /// Since the start.
    pub allocated_bytes: u64,
    /// Whether the collection covered the whole heap. If not, `in_use_bytes` includes dead old objects.
    pub whole_heap: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TrafficPoint {
    pub millis: u64,
    /// Since the start.
    pub allocated_bytes: u64,
    /// The mean of those under which the bytes since the point before were sampled.
    pub interval_bytes: u32,
}
