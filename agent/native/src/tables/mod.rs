//! What the hooks record, from one start of tracking to its stop.

mod blocks;
mod budget;
pub mod filter;
mod ranges;
mod sites;

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

pub use blocks::Block;
use blocks::Blocks;
use budget::{Budget, Limit};
use heapmon_model::profile::Estimate;
use heapmon_sampling::sampler::weight;
pub use ranges::Piece;
use ranges::{Commit, PIECE_BYTES, Ranges};
use sites::Sites;
pub use sites::{Call, MAX_HISTORY_POINTS, Record, Site, SiteKey};

use crate::host::{Callers, Host};
use crate::libraries::{self, LibraryId};
use crate::lock::{copy_out, locked};
use crate::{headroom, thread_state, unwind};

/// Enough to tell which part of the runtime made a call.
const SUMMARY_FRAMES: usize = 12;
const OUT_OF_MEMORY: &str = "the process ran out of native memory";
/// More than recording one call takes, outside the tables that grow fallibly.
pub const HEADROOM_BYTES: usize = 32 << 10;
/// More than a pass over the GOT entries takes.
pub const PATCHING_HEADROOM_BYTES: usize = 1 << 20;

pub struct Tables {
    pub host: Box<dyn Host>,
    pub budget: Arc<Budget>,
    pub blocks: Blocks,
    pub sites: Sites,
    pub is_detailed: AtomicBool,
    ranges: Mutex<Ranges>,
    failure: OnceLock<&'static str>,
}

impl Tables {
    pub fn new(host: Box<dyn Host>, cap_bytes: usize) -> Self {
        let budget = Arc::new(Budget { cap_bytes, ..Budget::default() });
        Self {
            host,
            blocks: Blocks::new(budget.clone()),
            sites: Sites::new(budget.clone()),
            is_detailed: AtomicBool::new(false),
            ranges: Mutex::new(Ranges::new(budget.clone())),
            failure: OnceLock::new(),
            budget,
        }
    }

    pub fn ranges(&self) -> MutexGuard<'_, Ranges> {
        locked(&self.ranges)
    }

    pub fn pieces(&self) -> Vec<Piece> {
        copy_out(&self.ranges, |ranges| ranges.pieces().len(), |ranges, copy| copy.extend(ranges.pieces().cloned()))
    }

    pub fn memory_bytes(&self) -> usize {
        self.budget.used_bytes.load(Relaxed)
    }

    /// Freezes the tables.
    pub fn fail(&self, reason: &'static str) {
        self.failure.get_or_init(|| reason);
        thread_state::set_interval(None);
    }

    pub fn failure(&self) -> Option<&'static str> {
        self.failure.get().copied()
    }

    pub fn add_block(&self, address: usize, size_bytes: usize, interval_bytes: u32, call: Call, caller: LibraryId) {
        let weight = weight(size_bytes as u64, interval_bytes);
        let Some(site) = self.site(call, caller, size_bytes as f64 * weight, true) else { return };
        let block = Block { site, size_bytes, weight, born_millis: self.host.now_millis(), is_in_baseline: false };
        locked(&block.site.record).allocated += block.estimate();
        self.restore_block(address, block);
    }

    pub fn restore_block(&self, address: usize, block: Block) {
        if self.blocks.insert(address, block).is_err() {
            self.fail(OUT_OF_MEMORY);
        }
    }

    pub fn map(&self, range: Range<usize>, is_overlay: bool, is_accessible: bool, call: Call, caller: LibraryId) {
        if is_overlay && !is_accessible {
            return self.ranges().overlay(range, None);
        }
        let Some(site) = self.mapping_site(call, caller, range.len()) else { return };
        let commit = is_accessible.then(|| self.commit_by(site.clone(), range.len()));
        if is_overlay { self.ranges().overlay(range, commit) } else { self.ranges().reserve(range, site, commit) }
    }

    pub fn protect(&self, range: Range<usize>, is_accessible: bool, caller: LibraryId) {
        if !is_accessible {
            return self.ranges().overlay(range, None);
        }
        let new_bytes = self.ranges().uncommitted_bytes(range.clone());
        if let Some(site) = (new_bytes > 0).then(|| self.mapping_site(Call::Mmap, caller, new_bytes)).flatten() {
            let commit = self.commit_by(site, new_bytes);
            self.ranges().commit(range, &commit);
        }
    }

    /// Each piece keeps its site and its age, and the last takes any growth. An unknown mapping is new from here on.
    pub fn remap(&self, old: Vec<Piece>, old_start: usize, range: Range<usize>, caller: LibraryId) {
        let Some(last) = old.last() else { return self.map(range, false, true, Call::Mmap, caller) };
        let (old_end, old_bytes) = (last.range.end, old.iter().map(|piece| piece.range.len()).sum());
        if let Some(commit) = &last.commit {
            locked(&commit.site.record).allocated.bytes += range.len().saturating_sub(old_bytes) as f64;
        }
        let (mut ranges, mut start) = (self.ranges(), range.start);
        for piece in old {
            let moved_end = range.end.min(range.start + (piece.range.end - old_start));
            let end = if piece.range.end == old_end { range.end } else { moved_end };
            ranges.replace(Piece { range: std::mem::replace(&mut start, end)..end, ..piece });
        }
    }

    pub fn restore_pieces(&self, pieces: Vec<Piece>) {
        let mut ranges = self.ranges();
        pieces.into_iter().for_each(|piece| ranges.replace(piece));
    }

    fn commit_by(&self, site: Arc<Site>, bytes: usize) -> Commit {
        locked(&site.record).allocated += Estimate::of_sample(bytes as u64, 1.0);
        Commit { site, born_millis: self.host.now_millis() }
    }

    /// Ranges cannot be thinned. Without stacks they merge as the kernel's do, and its limit on those bounds them.
    fn mapping_site(&self, call: Call, caller: LibraryId, bytes: usize) -> Option<Arc<Site>> {
        self.site(call, caller, bytes as f64, self.budget.request(PIECE_BYTES, Limit::ShortStacks))
    }

    /// Says whether this much can be allocated just now, and records a failure if not.
    pub fn check_headroom(&self, bytes: usize) -> bool {
        let has_room = !self.host.is_out_of_memory() && headroom::can_allocate(bytes);
        if !has_room {
            self.fail(OUT_OF_MEMORY);
        }
        has_room
    }

    fn site(&self, call: Call, caller: LibraryId, bytes: f64, has_room: bool) -> Option<Arc<Site>> {
        if !self.check_headroom(HEADROOM_BYTES) {
            return None;
        }
        let mut key = SiteKey::bare(caller, call);
        match (self.is_detailed.load(Relaxed), has_room) {
            (false, true) if self.host.is_runtime_library(&libraries::get(caller).name) => match unwind::capture() {
                unwind::Stack::Program(mut frames) => {
                    frames.truncate(SUMMARY_FRAMES);
                    (key.native, key.is_summary) = (frames, true);
                }
                unwind::Stack::Own(own) => key.library = own,
            },
            (false, _) => {}
            (true, false) => key.is_cut = true,
            (true, true) => match unwind::capture() {
                unwind::Stack::Program(frames) => {
                    key.native = frames;
                    // Nearly every commit of metaspace has a Java stack of its own, and they would fill the table.
                    if !(call.is_mapping() && self.host.is_runtime_library(&libraries::get(caller).name)) {
                        let name = |frame: &unwind::CodeAddress| libraries::get(frame.library).name.to_string();
                        let libraries = || key.native.iter().map(name).collect();
                        let callers = Callers { libraries: &libraries, is_mapping: call.is_mapping() };
                        self.host.java_stack(&mut key.java, callers);
                    }
                    if !key.java.is_empty() {
                        key.labels = self.host.labels(bytes);
                    }
                }
                unwind::Stack::Own(own) => key.library = own,
            },
        }
        Some(self.sites.intern(key))
    }
}
