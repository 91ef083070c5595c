//! Call sites: who asked for memory, and from where.

use std::hash::BuildHasher;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};

use foldhash::HashMap;
use foldhash::fast::FixedState;
use heapmon_model::native::Usage;
use heapmon_model::profile::{self, Estimate, FrameId, HistoryPoint};
use heapmon_sampling::stores::Label;

use super::budget::{Budget, Limit};
use crate::libraries::LibraryId;
use crate::lock::{copy_out, locked};
use crate::unwind::CodeAddress;

const SHARDS: usize = 16;
/// Of each kind, once room is short.
const SHORT_STACK_FRAMES: usize = 6;
const MIN_HISTORY_POINTS: usize = 4;
pub const MAX_HISTORY_POINTS: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Call {
    Malloc,
    New,
    Mmap,
    MmapFile,
}

impl Call {
    pub fn name(self) -> &'static str {
        match self {
            Self::Malloc => "malloc",
            Self::New => "new",
            Self::Mmap => "mmap",
            Self::MmapFile => profile::Site::MAPPED_FILE,
        }
    }

    pub fn is_mapping(self) -> bool {
        matches!(self, Self::Mmap | Self::MmapFile)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SiteKey {
    pub library: LibraryId,
    pub call: Call,
    /// Innermost first. At the summary level both are empty, but for the runtime's own native frames.
    pub native: Vec<CodeAddress>,
    pub java: Vec<FrameId>,
    pub labels: Vec<Label>,
    /// Frames were left out to stay under the memory cap.
    pub is_cut: bool,
    /// The frames serve only to tell the runtime's parts apart, and no report shows them.
    pub is_summary: bool,
}

impl SiteKey {
    pub fn bare(library: LibraryId, call: Call) -> Self {
        Self {
            library,
            call,
            native: Vec::new(),
            java: Vec::new(),
            labels: Vec::new(),
            is_cut: false,
            is_summary: false,
        }
    }

    fn has_stack(&self) -> bool {
        !(self.native.is_empty() && self.java.is_empty())
    }

    fn cut(mut self, frames: usize) -> Self {
        self.is_cut |= self.native.len().max(self.java.len()) > frames;
        self.native.truncate(frames);
        self.java.truncate(frames);
        self
    }

    fn with_labels(self, replacement: fn(&Label) -> &Label) -> Self {
        Self { labels: Label::replace(&self.labels, replacement), ..self }
    }

    fn site_bytes(&self) -> usize {
        // It may come to hold the last reference to a label.
        let label_bytes: usize = self.labels.iter().map(Label::memory_bytes).sum();
        size_of::<(Site, Self)>() + 128 + size_of_val(&*self.native) + size_of_val(&*self.java) + label_bytes
    }
}

#[derive(Debug)]
pub struct Site {
    pub key: Arc<SiteKey>,
    /// Estimated for blocks; committed for mappings.
    pub live_bytes: AtomicI64,
    pub record: Mutex<Record>,
    /// No hook takes this lock, so its holder may wait for memory.
    pub history: Mutex<Vec<HistoryPoint>>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Record {
    pub allocated: Estimate,
    pub baseline: Usage,
}

impl Site {
    pub fn new(key: SiteKey) -> Arc<Self> {
        let (live_bytes, record, history) = Default::default();
        Arc::new(Self { key: key.into(), live_bytes, record, history })
    }
}

/// Each block and piece has a reference. With none but its shard's and this one, only the shard can give another.
fn is_idle(site: &Arc<Site>) -> bool {
    Arc::strong_count(site) == 2 && site.key.has_stack() && locked(&site.record).baseline == Usage::default()
}

type Shard = HashMap<Arc<SiteKey>, Arc<Site>>;

pub struct Sites {
    shards: [Mutex<Shard>; SHARDS],
    budget: Arc<Budget>,
}

impl Sites {
    pub fn new(budget: Arc<Budget>) -> Self {
        Self { shards: Default::default(), budget }
    }

    pub fn intern(&self, mut key: SiteKey) -> Arc<Site> {
        if key.labels.iter().any(|label| label.if_settled() != label) {
            match self.find_or_add(key, Limit::Labels) {
                Ok(site) => return site,
                Err(refused) => key = refused.with_labels(Label::if_settled),
            }
        }
        let site = self.find_or_add(key, Limit::Detail).unwrap_or_else(|key| {
            let short = self.find_or_add(key.cut(SHORT_STACK_FRAMES), Limit::ShortStacks);
            short.unwrap_or_else(|key| self.without_stack(key))
        });
        if site.key.is_cut && !site.key.is_summary {
            self.budget.shortened_stacks.fetch_add(1, Relaxed);
        }
        site
    }

    pub fn all(&self) -> Vec<Arc<Site>> {
        let copy = |shard| copy_out(shard, Shard::len, |sites, copy| copy.extend(sites.values().cloned()));
        self.shards.iter().flat_map(copy).collect()
    }

    /// Where room is short, gives up the stacks of the smallest sites that hold nothing, so that live memory and a leak
    /// that begins late get it. What they allocated stays in the totals. The largest keep a sixteenth of the cap.
    pub fn retire_idle(&self) {
        let wanted_bytes = self.budget.wanted_bytes.swap(0, Relaxed);
        if wanted_bytes == 0 {
            return;
        }
        let mut idle: Vec<_> = self.all().into_iter().filter(is_idle).collect();
        idle.sort_by_cached_key(|site| locked(&site.record).allocated.bytes as u64);
        let mut idle_bytes: usize = idle.iter().map(|site| site.key.site_bytes()).sum();
        for site in idle {
            if idle_bytes <= self.budget.cap_bytes / 16 || self.budget.allows(wanted_bytes, Limit::IdleSites) {
                return;
            }
            idle_bytes -= site.key.site_bytes();
            if let Some(Site { key, record, history, .. }) = self.remove_if_idle(site) {
                let record = locked(&record);
                self.budget.refund(key.site_bytes() + locked(&history).capacity() * size_of::<HistoryPoint>());
                self.budget.retired_sites.fetch_add(1, Relaxed);
                locked(&self.without_stack(Arc::unwrap_or_clone(key)).record).allocated += record.allocated;
            }
        }
    }

    /// Adds a point to the history of each site whose live bytes have changed.
    pub fn record_history(&self, millis: u64) {
        for site in self.all() {
            let bytes = site.live_bytes.load(Relaxed).max(0) as u64;
            let history = &mut *locked(&site.history);
            if history.last().map_or(0, |point| point.bytes) != bytes {
                self.make_room(history, millis);
                history.push(HistoryPoint { millis, bytes });
            }
        }
    }

    fn shard(&self, key: &SiteKey) -> MutexGuard<'_, Shard> {
        locked(&self.shards[FixedState::default().hash_one(key) as usize % SHARDS])
    }

    fn without_stack(&self, key: SiteKey) -> Arc<Site> {
        let bare = |key: SiteKey| self.find_or_add(key, Limit::ShortStacks);
        let key = key.cut(0).with_labels(Label::if_settled);
        bare(key).or_else(|key| bare(key.with_labels(Label::other))).unwrap_or_else(Site::new)
    }

    fn remove_if_idle(&self, site: Arc<Site>) -> Option<Site> {
        let mut shard = self.shard(&site.key);
        (is_idle(&site) && shard.remove(&site.key).is_some()).then(|| Arc::into_inner(site)).flatten()
    }

    /// A site with no stack and no value of a label is never refused: a library has only a few.
    fn find_or_add(&self, mut key: SiteKey, limit: Limit) -> Result<Arc<Site>, SiteKey> {
        let mut shard = self.shard(&key);
        if let Some(site) = shard.get(&key) {
            return Ok(site.clone());
        }
        let has_values = key.labels.iter().any(|label| label.other() != label);
        if (key.has_stack() || has_values) && !self.budget.request(key.site_bytes(), limit) {
            return Err(key);
        }
        self.budget.charge(key.site_bytes());
        key.native.shrink_to_fit();
        key.java.shrink_to_fit();
        let site = Site::new(key);
        shard.insert(site.key.clone(), site.clone());
        Ok(site)
    }

    fn make_room(&self, history: &mut Vec<HistoryPoint>, now_millis: u64) {
        let points = history.len();
        if points < history.capacity() {
            return;
        }
        let may_grow = points < MAX_HISTORY_POINTS && self.budget.allows(size_of_val(&**history), Limit::Tables);
        if may_grow || points == 0 {
            history.reserve_exact(points.max(MIN_HISTORY_POINTS));
            self.budget.charge((history.capacity() - points) * size_of::<HistoryPoint>());
        } else {
            // Keeps the last point of each stretch of time, as that is the value which then held.
            let stretch_millis = (now_millis - history[0].millis) / (points as u64 / 2) + 1;
            history.reverse();
            history.dedup_by_key(|point| point.millis / stretch_millis);
            history.reverse();
        }
    }
}
