//! All that differs by JDK or by collector, and that the JVM's exported tables do not tell.

use std::sync::LazyLock;

use heapmon_sampling::sampler::AlarmKind;

use crate::flags::{bool_flag, text_flag};
use crate::vm_structs::VmStructs;

/// The first with a sampler.
pub const OLDEST_RELEASE: u32 = 11;

/// A newer release is taken to behave as the newest that is known.
#[derive(Debug, Clone, Copy)]
pub struct Quirks {
    /// Such as 17, or 0 if the JVM is not HotSpot. It is for messages: behaviour goes by the other fields.
    pub release: u32,
    /// The layouts that no table describes are known: frames, handles and TLABs. Elsewhere each must be proved first.
    pub is_known: bool,
    pub alarm: AlarmKind,
    /// A thread that starts just as an event is turned on may never get it.
    pub misses_new_threads: bool,
    /// One is added to each byte of an integer in a compressed stream, so that none is zero.
    pub has_biased_streams: bool,
    pub has_virtual_threads: bool,
    /// Virtual threads have events for their start and end too, which say nothing of their carriers.
    pub has_virtual_thread_events: bool,
    /// `Unsafe.allocateMemory` calls `malloc` as the JVM's code, though it holds no lock and no object. A JVMTI call from
    /// there leaves the thread marked as in native code a little early, which is how later releases run all of it.
    pub allocates_for_unsafe_in_jvm: bool,
    /// `Class` keeps it in a field of its own, and no longer has a native method for it.
    pub has_protection_domain_field: bool,
    /// G1's last attempt before an OutOfMemoryError moves humongous objects.
    pub moves_humongous_objects: bool,
    /// There is no flag for it any more.
    zgc_is_generational: bool,
}

impl Quirks {
    pub fn get() -> &'static Self {
        static QUIRKS: LazyLock<Quirks> =
            LazyLock::new(|| Quirks::of(VmStructs::get().and_then(VmStructs::feature_version).unwrap_or(0)));
        &QUIRKS
    }

    fn of(release: u32) -> Self {
        Self {
            release,
            is_known: (OLDEST_RELEASE..=25).contains(&release),
            alarm: match release {
                11..=12 => AlarmKind::ForgetfulAndUnarmed,
                25.. => AlarmKind::Exact,
                _ => AlarmKind::Forgetful,
            },
            misses_new_threads: (12..=21).contains(&release),
            has_biased_streams: release >= 20,
            has_virtual_threads: release >= 19,
            has_virtual_thread_events: (19..=20).contains(&release),
            allocates_for_unsafe_in_jvm: (19..=22).contains(&release),
            has_protection_domain_field: release >= 25,
            moves_humongous_objects: release >= 21,
            zgc_is_generational: release >= 24,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Collector {
    Serial,
    Parallel,
    G1,
    Z,
    GenerationalZ,
    Shenandoah,
    GenerationalShenandoah,
    Epsilon,
    Other,
}

impl Collector {
    pub fn detect() -> Self {
        let is_on = |flag: &str| bool_flag(flag) == Some(true);
        if is_on("UseZGC") {
            if Quirks::get().zgc_is_generational || is_on("ZGenerational") { Self::GenerationalZ } else { Self::Z }
        } else if is_on("UseShenandoahGC") {
            let generational = text_flag("ShenandoahGCMode").is_some_and(|mode| mode == "generational");
            if generational { Self::GenerationalShenandoah } else { Self::Shenandoah }
        } else {
            [
                ("UseG1GC", Self::G1),
                ("UseParallelGC", Self::Parallel),
                ("UseSerialGC", Self::Serial),
                ("UseEpsilonGC", Self::Epsilon),
            ]
            .into_iter()
            .find(|(flag, _)| is_on(flag))
            .map_or(Self::Other, |(_, collector)| collector)
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Serial => "Serial",
            Self::Parallel => "Parallel",
            Self::G1 => "G1",
            Self::Z => "ZGC",
            Self::GenerationalZ => "generational ZGC",
            Self::Shenandoah => "Shenandoah",
            Self::GenerationalShenandoah => "generational Shenandoah",
            Self::Epsilon => "Epsilon",
            Self::Other => "",
        }
    }

    /// Whether every cycle that clears a weak reference has covered the whole heap.
    pub fn clears_only_in_whole_heap_cycles(self) -> bool {
        matches!(self, Self::Z | Self::GenerationalZ | Self::Shenandoah)
    }

    /// Whether its young and full collections are single pauses, which HotSpot counts.
    pub fn collects_in_pauses(self) -> bool {
        matches!(self, Self::Serial | Self::Parallel | Self::G1)
    }

    /// What a reader of the numbers should know about this collector.
    pub fn note(self) -> Option<&'static str> {
        match self {
            Self::GenerationalZ => Some(
                "Generational ZGC shows deaths only at old collections. \"In use\" is as of the last of those, \"live\" \
                 includes garbage, and lifetimes read long. Large objects are followed less often, to keep the heap \
                 free, so their error bars are wider. Allocation totals are not affected.",
            ),
            Self::Epsilon => Some("Epsilon never collects, so all that was allocated is live."),
            _ => None,
        }
    }
}
