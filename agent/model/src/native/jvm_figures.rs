//! What a JVM's performance counters and flags say of its memory.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::units::parse_size;

/// The flags that limit a part of the memory outside the heap.
const LIMIT_FLAGS: [&str; 3] = ["MaxDirectMemorySize", "MaxMetaspaceSize", "ReservedCodeCacheSize"];
/// The JVM counts about a third of what a class takes in metaspace.
const METASPACE_PER_CLASS_BYTE: u64 = 4;
const TELLING_COLLECTIONS: u64 = 4;

/// A figure that is not known is zero.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JvmFigures {
    pub max_heap_bytes: u64,
    pub committed_heap_bytes: u64,
    /// At most this was alive at the last collection. `None` before the first.
    pub alive_heap_bytes: Option<u64>,
    /// Allocated since that collection, where the collector tells.
    pub newer_heap_bytes: u64,
    pub collections: u64,
    /// As of the last collection.
    pub metaspace_bytes: u64,
    /// A bound that takes in the classes that have been loaded since.
    #[serde(skip)]
    pub most_metaspace_bytes: u64,
    pub threads: u64,
    /// Those that were set, by the name of their flag.
    pub limits: BTreeMap<String, u64>,
}

/// G1 pads each of its counters by a few bytes.
fn unpadded(bytes: u64) -> u64 {
    bytes & !0xfff
}

impl JvmFigures {
    /// `counter` reads one by its name. `arguments` are the JVM's own, with spaces between them.
    pub fn read(counter: impl Fn(&str) -> Option<i64>, max_heap_bytes: u64, arguments: &str) -> Self {
        // Far above any real figure, and low enough that sums of them cannot overflow.
        let known = |name: &str| u64::try_from(counter(name)?).ok().filter(|&number| number < 1 << 56);
        let number = |name: &str| known(name).unwrap_or(0);
        let used = |generation: u8, space: u8| known(&format!("sun.gc.generation.{generation}.space.{space}.used"));
        let collections = (0..3).map(|collector| number(&format!("sun.gc.collector.{collector}.invocations"))).sum();
        // A young generation with survivor spaces begins with an eden, which each collection empties while the old has room.
        let is_old_full =
            (used(1, 0).zip(known("sun.gc.generation.1.maxCapacity"))).is_some_and(|(old, most)| old > most / 10 * 9);
        let (young, newer) = match [0, 1, 2].map(|space| used(0, space)) {
            [eden, Some(from), Some(to)] if is_old_full => (from + to + eden.unwrap_or(0), 0),
            [eden, Some(from), Some(to)] => (from + to, eden.unwrap_or(0)),
            [whole, ..] => (whole.unwrap_or(0), 0),
        };
        let committed = |generation: u8| unpadded(number(&format!("sun.gc.generation.{generation}.capacity")));
        let metaspace_bytes = number("sun.gc.metaspace.used");
        let class_bytes = number("sun.cls.loadedBytes").saturating_sub(number("sun.cls.unloadedBytes"));
        let limit = |argument: &str| {
            let (flag, size) = argument.strip_prefix("-XX:")?.split_once('=')?;
            Some((flag.to_owned(), parse_size(size).ok()?)).filter(|_| LIMIT_FLAGS.contains(&flag))
        };
        Self {
            max_heap_bytes: unpadded(max_heap_bytes),
            committed_heap_bytes: committed(0) + committed(1),
            alive_heap_bytes: used(1, 0).map(|old| old + young).filter(|&bytes| collections > 0 && bytes > 0),
            newer_heap_bytes: newer,
            collections,
            metaspace_bytes,
            most_metaspace_bytes: number("sun.gc.metaspace.capacity").max(METASPACE_PER_CLASS_BYTE * class_bytes),
            threads: number("java.threads.live"),
            limits: arguments.split(' ').filter_map(limit).collect(),
        }
    }

    /// What the heap may have to hold. New objects count until collections have shown that they die.
    pub fn kept_heap_bytes(&self) -> Option<u64> {
        let unproved_bytes = if self.collections < TELLING_COLLECTIONS { self.newer_heap_bytes } else { 0 };
        Some(self.alive_heap_bytes?.saturating_add(unproved_bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(counters: &[(&str, i64)], arguments: &str) -> JvmFigures {
        let counter = |name: &str| counters.iter().find(|(end, _)| name.ends_with(end)).map(|&(_, value)| value);
        JvmFigures::read(counter, 0, arguments)
    }

    #[test]
    fn eden_is_not_alive_and_nothing_is_known_before_a_collection() {
        let spaces = [("0.space.0.used", 500), ("1.space.0.used", 10), ("0.space.1.used", 0), ("0.space.2.used", 6)];
        let collected = |spaces: &[(&str, i64)]| read(&[spaces, &[("collector.2.invocations", 3)]].concat(), "");
        assert_eq!(read(&spaces, "").alive_heap_bytes, None);
        assert_eq!((collected(&spaces).alive_heap_bytes, collected(&spaces).newer_heap_bytes), (Some(16), 500));
        let with_full_old = collected(&[&spaces[..], &[("1.maxCapacity", 10)]].concat());
        assert_eq!((with_full_old.alive_heap_bytes, with_full_old.newer_heap_bytes), (Some(516), 0));
        assert_eq!(collected(&spaces[..2]).alive_heap_bytes, Some(510), "ZGC's young generation is one space");
    }

    #[test]
    fn the_committed_heap_is_without_g1s_padding() {
        let figures = read(&[("0.capacity", (6 << 20) + 24), ("1.capacity", (90 << 20) + 8)], "");
        assert_eq!(figures.committed_heap_bytes, 96 << 20);
    }

    #[test]
    fn the_last_setting_of_a_limit_counts() {
        let limits = read(&[], "-XX:MaxDirectMemorySize=1g -Xmx2g -XX:MaxDirectMemorySize=64M -XX:MaxRAM=1g").limits;
        assert_eq!(Vec::from_iter(limits), [("MaxDirectMemorySize".to_owned(), 64 << 20)]);
    }
}
