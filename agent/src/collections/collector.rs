//! Which collector the JVM runs.

use heapmon_hotspot::flags::{bool_flag, text_flag};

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
    pub fn detect(feature_version: u32) -> Self {
        let is_on = |flag: &str| bool_flag(flag) == Some(true);
        if is_on("UseZGC") {
            if feature_version >= 24 || is_on("ZGenerational") { Self::GenerationalZ } else { Self::Z }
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
