//! What an OutOfMemoryError has run out of, and the few lines that say who has it.

use std::sync::Arc;

use heapmon_model::native::JvmFigures;
use heapmon_model::profile::{Attribution, Frame, FrameId, Kind, Profile, View};
use heapmon_model::units::human_bytes;
use heapmon_reports::leaks::Culprits;
use heapmon_reports::report::visible;

const ROWS_SHOWN: usize = 5;
/// Without native tracking, another kind is blamed for native memory if it has this much, and this part of the RSS.
const LEAST_BLAMED_BYTES: f64 = (64 << 20) as f64;
const LEAST_BLAMED_SHARE: f64 = 0.25;
/// No collector fails a small object in a heap that is less full than this.
const ROOMY_SHARE: f64 = 0.5;

pub const OF_THE_JVM: &str = "the JVM cannot allocate native memory";
const OF_A_CALL: &str = "cannot allocate native memory";
const OF_A_BUFFER: &str = "Cannot reserve direct buffer memory";
/// The ends of the names of the methods that throw an error of their own. Netty gets copied under longer names.
const THROWERS: [(&str, &str); 6] = [
    ("java.nio.Bits.reserveMemory", OF_A_BUFFER),
    ("netty.util.internal.PlatformDependent.incrementMemoryCounter", OF_A_BUFFER),
    ("jdk.internal.misc.Unsafe.allocateMemory", OF_A_CALL),
    ("jdk.internal.misc.Unsafe.reallocateMemory", OF_A_CALL),
    ("java.util.zip.Deflater.init", OF_A_CALL),
    ("java.util.zip.Inflater.init", OF_A_CALL),
];

/// From the methods on the stack of an error's constructor, innermost first. `None` unless memory has really run out.
pub fn describe_thrown(mut functions: impl Iterator<Item = Arc<str>>) -> Option<&'static str> {
    let thrower =
        functions.find(|function| !function.ends_with(".fillInStackTrace") && !function.ends_with(".<init>"))?;
    THROWERS.iter().find(|(end, _)| thrower.ends_with(end)).map(|&(_, description)| description)
}

/// Whether the JVM has just collected all that it can.
pub fn is_of_the_heap(description: &str) -> bool {
    ["heap space", "GC overhead"].iter().any(|cause| description.contains(cause)) && kind_of(description) == Kind::Heap
}

pub fn kind_of(description: &str) -> Kind {
    let signs = [
        ("Metaspace", Kind::Classes),
        ("class space", Kind::Classes),
        ("native thread", Kind::Threads),
        ("direct buffer", Kind::Direct),
        ("native memory", Kind::Native),
        ("C heap space", Kind::Native),
    ];
    signs.iter().find(|(sign, _)| description.contains(sign)).map_or(Kind::Heap, |&(_, kind)| kind)
}

/// The kind whose lines explain a lack of `kind`, if any does.
pub fn blamed_kind(profile: &Profile, kind: Kind, resident_bytes: impl FnOnce() -> u64) -> Option<Kind> {
    if kind != Kind::Native || profile.has_sites(Kind::Native) {
        return Some(kind);
    }
    let bytes = |kind: &Kind| profile.total(profile.held_view(*kind)).bytes;
    let largest = Kind::ALL.into_iter().filter(|kind| kind.is_resource()).max_by(|a, b| bytes(a).total_cmp(&bytes(b)));
    largest.filter(|kind| bytes(kind) >= LEAST_BLAMED_BYTES.max(LEAST_BLAMED_SHARE * resident_bytes() as f64))
}

/// A sentence, and then indented lines.
pub fn explain(profile: &Profile, blamed: Option<Kind>) -> Vec<String> {
    let Some(kind) = blamed else {
        let [direct, stacks, classes] =
            [View::Direct, View::Threads, View::Classes].map(|view| human_bytes(profile.total(view).bytes));
        return vec![format!(
            "Direct buffers ({direct}), stacks ({stacks}) and classes ({classes}) do not explain it. The option \
             native=detail names the lines that call malloc."
        )];
    };
    list(profile, kind, &Culprits::of(profile, kind))
}

/// The same for a heap that failed an allocation, if it has much room left. `stack` is the failing thread's.
pub fn explain_large_allocation(profile: &Profile, heap: &JvmFigures, stack: &[Frame]) -> Option<Vec<String>> {
    // Without counters, or where they lag, the samples may know better. After a late start they know less.
    let used = (heap.alive_heap_bytes? + heap.newer_heap_bytes) as f64;
    let share = used.max(profile.total(View::Live).bytes) / heap.max_heap_bytes as f64;
    (share < ROOMY_SHARE).then_some(())?;
    let ids = Vec::from_iter((0..stack.len() as u32).map(FrameId));
    let line = Attribution::new(stack, &profile.meta.own_code).line_frame(&ids);
    let place = line.map(|id| format!(", at {}", visible(&stack[id.index()].to_string()))).unwrap_or_default();
    let mut culprits = Culprits::of(profile, Kind::Heap);
    culprits.excuse_the_idle();
    let finding =
        format!("The heap is only {:.0}% full, so the allocation that failed was a large one{place}.", 100.0 * share);
    Some([vec![finding], list(profile, Kind::Heap, &culprits)].concat())
}

fn list(profile: &Profile, kind: Kind, culprits: &Culprits) -> Vec<String> {
    let gaps = profile.meta.tracking(profile.held_view(kind)).into_iter().flat_map(|tracking| &tracking.gaps);
    let table = culprits.table(ROWS_SHOWN);
    let lines = table.lines().chain(gaps.map(String::as_str)).map(|line| format!("  {line}"));
    [culprits.title()].into_iter().chain(lines).collect()
}
