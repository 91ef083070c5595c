//! What an OutOfMemoryError has run out of, and the few lines that say who has it.

use std::sync::Arc;

use heapmon_model::profile::{Kind, Profile, View};
use heapmon_model::units::human_bytes;
use heapmon_reports::leaks::Culprits;

const ROWS_SHOWN: usize = 5;
/// Without native tracking, another kind is blamed for native memory if it has this much, and this part of the RSS.
const LEAST_BLAMED_BYTES: f64 = (64 << 20) as f64;
const LEAST_BLAMED_SHARE: f64 = 0.25;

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
    let culprits = Culprits::of(profile, kind);
    let gaps = profile.meta.tracking(profile.held_view(kind)).into_iter().flat_map(|tracking| &tracking.gaps);
    let table = culprits.table(ROWS_SHOWN);
    let lines = table.lines().chain(gaps.map(String::as_str)).map(|line| format!("  {line}"));
    [culprits.title()].into_iter().chain(lines).collect()
}
