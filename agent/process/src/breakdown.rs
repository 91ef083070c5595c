//! Draws up the ledger: the pages that have an owner by address, and then the pools, shared out by size.
//!
//! Each share is bounded both by its own measure and by what is left of its pool, so none can swallow the unexplained.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;

use heapmon_model::native::{
    Area, JvmFigures, Owner, Owners, RangeSet, RssBreakdown, RssLine, UNSAMPLED_BLOCKS, jvm_part,
};

use crate::allocator::AllocatorStats;
use crate::container::{OwnCharge, container};
use crate::files::mapped_files;
use crate::glibc::{self, Walked};
use crate::java_heap::count_heap_file_once;
use crate::maps::Mapping;
use crate::proc_dir::ProcDir;
use crate::tally::Tally;

const ARENAS: &str = "glibc's arenas, in use or free";
const SMALL_BLOCKS: &str = "small blocks, in glibc's arenas";
const LARGE_BLOCKS: &str = "large blocks";
const NO_PAGE_MAP: &str = "The kernel does not say which pages are resident, so in the ledger untouched pages count \
                           too, up to their mapping's RSS.";
const NO_MEMORY: &str = "The kernel does not let heapmon read the headers of malloc's blocks, so free blocks are not told \
                         from used ones, and large ones may be unexplained. Root with the SYS_PTRACE capability may.";
const HEAP_BY_SIZE: &str = "The Java heap was not found by its address. Its line is what is resident of the longest \
                            anonymous mappings, up to its committed size.";
/// A collector's card tables and bitmaps take at most this part of the heap that is committed, beside a fixed amount.
const GC_TABLES_DIVISOR: u64 = 24;
const FIXED_JVM_BYTES: u64 = 4 << 20;

/// What is known of a process whose native memory is tracked.
pub(crate) struct Tracked<'a> {
    /// What was mapped when tracking began.
    pub older: &'a RangeSet,
    /// `None` for glibc's.
    pub allocator: Option<AllocatorStats>,
}

/// The ledger of any process, with no hooks.
pub fn rss_breakdown(process: &ProcDir, owners: Owners) -> io::Result<RssBreakdown> {
    draw_up(process, owners, None)
}

pub(crate) fn draw_up(process: &ProcDir, mut owners: Owners, tracked: Option<Tracked>) -> io::Result<RssBreakdown> {
    let mut mappings = process.smaps()?;
    let sum = |mappings: &[Mapping], figure: fn(&Mapping) -> u64| mappings.iter().map(figure).sum::<u64>();
    let rss_bytes = sum(&mappings, |mapping| mapping.resident_bytes - mapping.explicit_huge_bytes);
    let shared = count_heap_file_once(&mut mappings, || process.heap_file()?.bytes());
    let own = OwnCharge { anonymous: sum(&mappings, |mapping| mapping.anonymous_bytes), shared };
    // At once, so that the two are of nearly the same moment.
    let container = process.cgroup().and_then(|cgroup| container(&cgroup, process.pid(), own));

    let tally = Tally::of(process, &mappings, &mut owners, tracked.as_ref().map(|tracked| tracked.older));
    let mut ledger = Ledger { tally, notes: Vec::new() };
    match tracked.as_ref().and_then(|tracked| tracked.allocator) {
        Some(allocator) => ledger.share_other_allocators(&owners, allocator),
        None => ledger.share_glibcs(&owners, tracked.is_some()),
    }
    ledger.share_the_jvms(&owners.jvm);
    ledger.share_the_rest(tracked.is_some());

    let Ledger { tally, notes } = ledger;
    let entered = tally.lines.into_iter().filter(|&(_, bytes)| bytes > 0);
    let mut lines: Vec<_> = entered.map(|((area, name), bytes)| RssLine { area, name, bytes }).collect();
    lines.sort_by_key(|line| (line.area, Reverse(line.bytes)));
    let resident_bytes = sum(&mappings, |mapping| mapping.resident_bytes);
    let (files, file_count) = mapped_files(&mappings);
    Ok(RssBreakdown {
        millis: owners.millis,
        resident_bytes,
        rss_bytes,
        unexplained_bytes: resident_bytes - lines.iter().map(|line| line.bytes).sum::<u64>(),
        lines,
        notes,
        swap_bytes: sum(&mappings, |mapping| mapping.swap_bytes),
        huge_page_bytes: sum(&mappings, |mapping| mapping.transparent_huge_bytes + mapping.explicit_huge_bytes),
        explicit_huge_page_bytes: sum(&mappings, |mapping| mapping.explicit_huge_bytes),
        files,
        file_count,
        jvm: owners.jvm,
        container,
        ..RssBreakdown::default()
    })
}

struct Ledger {
    tally: Tally,
    notes: Vec<String>,
}

impl Ledger {
    fn share_glibcs(&mut self, owners: &Owners, is_tracked: bool) {
        let (mut arenas, mut large_blocks) = (self.tally.pools.arenas, self.tally.pools.large_blocks);
        let is_readable = self.tally.memory.is_readable();
        if self.tally.memory.pages.file.is_none() {
            self.notes.push(NO_PAGE_MAP.into());
        } else if !is_readable {
            self.notes.push(NO_MEMORY.into());
        }
        let free_bytes = (!owners.is_urgent).then(|| self.free_in_arenas()).flatten();
        self.give(Area::AllocatorFree, "", free_bytes.unwrap_or(0), &mut arenas);
        if !is_tracked {
            self.give(Area::Malloc, if free_bytes.is_some() { SMALL_BLOCKS } else { ARENAS }, u64::MAX, &mut arenas);
            return self.give(Area::Malloc, LARGE_BLOCKS, u64::MAX, &mut large_blocks);
        }
        // Where glibc's large blocks cannot be found, or the allocator is an unknown one, the samples may be anywhere.
        let elsewhere = if is_readable && self.tally.other_allocator.is_none() { 0 } else { self.tally.pools.rest };
        let mut pool = arenas + large_blocks + elsewhere;
        let given = self.share_samples(owners, &mut pool);
        self.tally.pools.rest -= given.saturating_sub(arenas + large_blocks);
        let mut left = (arenas + large_blocks).saturating_sub(given);
        self.give(Area::Malloc, if free_bytes.is_some() { UNSAMPLED_BLOCKS } else { ARENAS }, u64::MAX, &mut left);
    }

    /// `None` if they cannot be walked.
    fn free_in_arenas(&mut self) -> Option<u64> {
        let Tally { memory, main_arena, other_arenas, pools, .. } = &mut self.tally;
        let Walked { bytes, free_bytes } = glibc::walk_arenas(memory, main_arena.clone(), other_arenas);
        let share = Some(bytes as f64 / pools.arenas as f64).filter(|_| bytes > 0)?.min(1.0);
        if pools.arenas.saturating_sub(bytes) > (pools.arenas / 4).max(16 << 20) {
            let percent = share * 100.0;
            self.notes.push(format!("What the allocator holds free is estimated from {percent:.0}% of its arenas."));
        }
        Some((free_bytes as f64 / share) as u64)
    }

    fn share_other_allocators(&mut self, owners: &Owners, allocator: AllocatorStats) {
        self.notes.extend(self.tally.memory.pages.file.is_none().then(|| NO_PAGE_MAP.into()));
        let pools = &self.tally.pools;
        let mut pool = pools.arenas + pools.large_blocks + pools.rest;
        self.share_samples(owners, &mut pool);
        let asked_bytes: f64 = owners.blocks.iter().map(|block| block.range.len() as f64 * block.weight).sum();
        self.give(Area::AllocatorFree, "", allocator.free_bytes, &mut pool);
        let unsampled = allocator.in_use_bytes.saturating_sub(asked_bytes as u64 + owners.agent_bytes);
        self.give(Area::Malloc, UNSAMPLED_BLOCKS, unsampled, &mut pool);
        self.tally.pools.rest = self.tally.pools.rest.min(pool);
    }

    /// Returns how much it has given.
    fn share_samples(&mut self, owners: &Owners, pool: &mut u64) -> u64 {
        let (mut by_owner, before) = (BTreeMap::<&Owner, f64>::new(), *pool);
        for block in &owners.blocks {
            // A page that was never touched is not resident.
            let bytes = self.tally.memory.pages.resident_bytes(&block.range) as f64 * block.weight;
            *by_owner.entry(&owners.block_owners[block.owner]).or_default() += bytes;
        }
        self.give(Area::Heapmon, "", owners.agent_bytes, pool);
        // An estimate that sampling has put above what the allocator has resident is scaled down to that.
        let scale = (*pool as f64 / by_owner.values().sum::<f64>()).min(1.0);
        for ((area, name), bytes) in by_owner {
            self.give(*area, name, (bytes * scale).ceil() as u64, pool);
        }
        before - *pool
    }

    /// The JVM's mappings that no hook has seen look like any others, but its counters say how large they can be.
    fn share_the_jvms(&mut self, jvm: &JvmFigures) {
        if jvm.committed_heap_bytes == 0 {
            return;
        }
        let mut pool = self.tally.pools.like_the_jvms.min(self.tally.pools.rest);
        let before = pool;
        if self.entered(Area::JavaHeap, "") == 0 {
            self.give(Area::JavaHeap, "", jvm.committed_heap_bytes.min(self.tally.pools.like_the_heap), &mut pool);
            self.notes.push(HEAP_BY_SIZE.into());
        }
        let unseen_metaspace = jvm.metaspace_bytes.saturating_sub(self.entered(Area::Jvm, jvm_part::METASPACE));
        self.give(Area::Jvm, jvm_part::METASPACE, unseen_metaspace, &mut pool);
        let newer_metaspace = jvm.most_metaspace_bytes.saturating_sub(jvm.metaspace_bytes);
        let most = jvm.committed_heap_bytes / GC_TABLES_DIVISOR + FIXED_JVM_BYTES + newer_metaspace;
        let name = if jvm.metaspace_bytes == 0 { jvm_part::UNSPLIT } else { jvm_part::BESIDE_METASPACE };
        self.give(Area::Jvm, name, most, &mut pool);
        self.tally.pools.rest -= before - pool;
        self.tally.pools.older -= before - pool;
    }

    fn share_the_rest(&mut self, is_tracked: bool) {
        let mut rest = self.tally.pools.rest;
        if is_tracked {
            self.give(Area::Older, "", self.tally.pools.older, &mut rest);
        } else if let Some(library) = self.tally.other_allocator {
            self.give(Area::Malloc, &format!("{library}, and other anonymous mappings"), u64::MAX, &mut rest);
        }
    }

    fn entered(&self, area: Area, name: &str) -> u64 {
        self.tally.lines.get(&(area, name.to_owned())).copied().unwrap_or(0)
    }

    fn give(&mut self, area: Area, name: &str, most_bytes: u64, pool: &mut u64) {
        let bytes = most_bytes.min(*pool);
        *pool -= bytes;
        *self.tally.lines.entry((area, name.to_owned())).or_default() += bytes;
    }
}
