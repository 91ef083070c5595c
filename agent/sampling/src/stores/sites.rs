//! Interned sites. As the table fills, stacks get coarser and totals stay whole.

use std::borrow::Borrow;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use dashmap::DashMap;
use foldhash::fast::RandomState;
use heapmon_model::profile::{FrameId, View};
use parking_lot::Mutex;

use super::totals::Totals;
use crate::symbols::{ClassId, OVERFLOW_CLASS, OVERFLOW_FRAME, Symbols};

/// Up to these percentages of the cap a new site may have its whole stack, a coarse one, and none.
const WHOLE_STACK_PERCENT: usize = 80;
const COARSE_STACK_PERCENT: usize = 92;
const CLASS_ONLY_PERCENT: usize = 96;
/// Idle sites are folded away when the table is this full, until it is this full.
const FOLD_FROM_PERCENT: usize = 72;
const FOLD_TO_PERCENT: usize = 55;
const MAX_COARSE_FRAMES: usize = 12;
/// The table's slot and its slack, the counts of the `Arc`, and the allocator's headers.
const ENTRY_BYTES: usize = 112;

#[derive(Debug)]
pub struct SiteRecord {
    /// The stack and then the class, as one slice so that a look-up needs no copy.
    key: Box<[FrameId]>,
    pub(super) totals: Mutex<Totals>,
}

impl SiteRecord {
    /// Innermost first.
    pub fn stack(&self) -> &[FrameId] {
        &self.key[..self.key.len() - 1]
    }

    pub fn class(&self) -> ClassId {
        ClassId(self.key[self.key.len() - 1].0)
    }

    fn is_coarse(&self) -> bool {
        self.stack().last() == Some(&OVERFLOW_FRAME)
    }

    fn memory_bytes(&self) -> usize {
        ENTRY_BYTES + size_of::<Self>() + size_of_val(&*self.key) + self.totals.lock().memory_bytes()
    }

    fn samples(&self) -> u64 {
        self.totals.lock().rows.iter().filter(|row| row.view == View::Alloc).map(|row| row.estimate.samples).sum()
    }
}

struct Entry(Arc<SiteRecord>);

impl Borrow<[FrameId]> for Entry {
    fn borrow(&self) -> &[FrameId] {
        &self.0.key
    }
}

impl Hash for Entry {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.key.hash(state);
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.0.key == other.0.key
    }
}

impl Eq for Entry {}

pub struct Sites {
    table: DashMap<Entry, (), RandomState>,
    symbols: Arc<Symbols>,
    bytes: AtomicUsize,
    cap_bytes: usize,
    coarsened_samples: AtomicU64,
}

impl Sites {
    pub fn new(symbols: Arc<Symbols>, cap_bytes: usize) -> Self {
        let table = DashMap::with_hasher_and_shard_amount(RandomState::default(), 64);
        Self { table, symbols, bytes: AtomicUsize::new(0), cap_bytes, coarsened_samples: AtomicU64::new(0) }
    }

    #[inline(always)]
    pub fn intern(&self, stack: &mut Vec<FrameId>, class: ClassId) -> Arc<SiteRecord> {
        stack.push(FrameId(class.0));
        let whole = self.find_or_add(stack, WHOLE_STACK_PERCENT);
        stack.pop();
        whole.unwrap_or_else(|| {
            self.coarsened_samples.fetch_add(1, Relaxed);
            self.coarse_site(stack, class)
        })
    }

    /// Changes a site's totals, and accounts for their growth. The change is told whether there is room for any.
    #[inline(always)]
    pub fn update(&self, site: &SiteRecord, change: impl FnOnce(&mut Totals, bool)) {
        let mut totals = site.totals.lock();
        let before = totals.memory_bytes();
        change(&mut totals, self.is_under(WHOLE_STACK_PERCENT));
        let growth = totals.memory_bytes().wrapping_sub(before);
        if growth != 0 {
            self.bytes.fetch_add(growth, Relaxed);
        }
    }

    pub fn is_crowded(&self) -> bool {
        !self.is_under(FOLD_FROM_PERCENT)
    }

    /// Folds the least sampled of the sites that no trace refers to into coarser ones, so that new stacks fit.
    pub fn fold_idle_sites(&self, peak_sweep: u32) {
        // Coarse sites go only when there are so many that folding the others is not enough.
        for coarse in [false, true] {
            if coarse && !self.is_crowded() {
                return;
            }
            let is_idle = |site: &Arc<SiteRecord>| Arc::strong_count(site) == 1 && site.is_coarse() == coarse;
            let mut idle: Vec<_> = self
                .table
                .iter()
                .filter(|entry| is_idle(&entry.key().0) && entry.key().0.stack().len() > 1)
                .map(|entry| entry.key().0.clone())
                .collect();
            idle.sort_by_cached_key(|site| site.samples());
            for site in idle.into_iter().take_while(|_| !self.is_under(FOLD_TO_PERCENT)) {
                self.fold(site, peak_sweep);
            }
        }
    }

    pub fn all(&self) -> Vec<Arc<SiteRecord>> {
        self.table.iter().map(|entry| entry.key().0.clone()).collect()
    }

    pub fn count(&self) -> usize {
        self.table.len()
    }

    #[inline]
    pub fn memory_bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    pub fn coarsened_samples(&self) -> u64 {
        self.coarsened_samples.load(Relaxed)
    }

    fn fold(&self, site: Arc<SiteRecord>, peak_sweep: u32) {
        // A sampling thread takes its reference under the table's lock, so the count cannot rise meanwhile.
        if self.table.remove_if(&*site.key, |entry, ()| Arc::strong_count(&entry.0) == 2).is_none() {
            return;
        }
        self.bytes.fetch_sub(site.memory_bytes(), Relaxed);
        let heir = if site.is_coarse() {
            self.class_site(site.class())
        } else {
            self.coarsened_samples.fetch_add(site.samples(), Relaxed);
            self.coarse_site(site.stack(), site.class())
        };
        let totals = std::mem::take(&mut *site.totals.lock());
        self.update(&heir, |heir, may_grow| heir.absorb(totals, peak_sweep, may_grow));
    }

    /// Keeps the frames as far out as the first that is not the JDK's, which is the line that reports name.
    fn coarse_site(&self, stack: &[FrameId], class: ClassId) -> Arc<SiteRecord> {
        let jdk_frames = stack.iter().take(MAX_COARSE_FRAMES - 1).take_while(|&&id| self.symbols.frame(id).is_jdk());
        let kept = stack.iter().take(jdk_frames.count() + 1).take_while(|&&id| id != OVERFLOW_FRAME);
        let key: Vec<_> = kept.copied().chain([OVERFLOW_FRAME, FrameId(class.0)]).collect();
        self.find_or_add(&key, COARSE_STACK_PERCENT).unwrap_or_else(|| self.class_site(class))
    }

    fn class_site(&self, class: ClassId) -> Arc<SiteRecord> {
        self.find_or_add(&[OVERFLOW_FRAME, FrameId(class.0)], CLASS_ONLY_PERCENT)
            .unwrap_or_else(|| self.add(&[OVERFLOW_FRAME, FrameId(OVERFLOW_CLASS.0)]))
    }

    #[inline]
    fn find_or_add(&self, key: &[FrameId], limit_percent: usize) -> Option<Arc<SiteRecord>> {
        let known = self.table.get(key).map(|entry| entry.key().0.clone());
        let fits = || self.memory_bytes() + size_of_val(key) < self.cap_bytes / 100 * limit_percent;
        known.or_else(|| fits().then(|| self.add(key)))
    }

    fn add(&self, key: &[FrameId]) -> Arc<SiteRecord> {
        let site = Arc::new(SiteRecord { key: key.into(), totals: Mutex::default() });
        let bytes = site.memory_bytes();
        let entry = self.table.entry(Entry(site)).or_insert_with(|| {
            self.bytes.fetch_add(bytes, Relaxed);
        });
        entry.key().0.clone()
    }

    #[inline]
    fn is_under(&self, percent: usize) -> bool {
        self.memory_bytes() < self.cap_bytes / 100 * percent
    }
}
