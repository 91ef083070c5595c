//! This JVM's own figures for the ledger, and the outline that needs no tracking.

use heapmon_hotspot::flags::{jvm_arguments, size_flag};
use heapmon_hotspot::{PerfCounter, heap};
use heapmon_model::native::{JavaHeap, JvmFigures, RssBreakdown};
use heapmon_model::profile::{Profile, View};
use heapmon_process::ProcDir;

pub fn java_heap() -> JavaHeap {
    heapmon_process::java_heap(&ProcDir::own().maps().unwrap_or_default(), heap::reserved_range())
}

pub fn jvm_figures() -> JvmFigures {
    let counter = |name: &str| PerfCounter::find(name).map(PerfCounter::value);
    JvmFigures::read(counter, size_flag("MaxHeapSize").unwrap_or(0), &jvm_arguments().unwrap_or_default().join(" "))
}

/// It takes no lock of the JVM's or the agent's. Without /proc it is empty.
pub fn outline(millis: u64) -> RssBreakdown {
    let outline = heapmon_process::outline(&ProcDir::own(), heap::reserved_range(), jvm_figures());
    RssBreakdown { millis, ..outline.unwrap_or_default() }
}

/// Adds what only the profile knows. Where the JVM has no counters, samples that cover all of its life say what is alive.
pub fn complete(profile: &mut Profile) {
    let is_known = profile.meta.last_collection_millis.is_some() && !profile.meta.late_start;
    let (_, most_bytes) = profile.total(View::Cached).bytes_interval();
    if let Some(ledger) = profile.meta.native.as_mut().and_then(|report| report.now.ledger.as_mut()) {
        ledger.given_limit_bytes = profile.meta.limit_bytes;
        ledger.jvm.alive_heap_bytes = ledger.jvm.alive_heap_bytes.or(is_known.then_some(most_bytes as u64));
    }
}
