//! Interned sites. As the table fills, stacks get coarser and totals stay whole.

use std::borrow::Borrow;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use dashmap::DashMap;
use foldhash::HashSet;
use foldhash::fast::RandomState;
use heapmon_model::profile::FrameId;
use parking_lot::Mutex;

use super::room::{CLASS_ONLY_PERCENT, COARSE_STACK_PERCENT, FOLD_TO_PERCENT, Room, WHOLE_STACK_PERCENT};
use super::totals::Totals;
use crate::symbols::{ClassId, OVERFLOW_CLASS, OVERFLOW_FRAME, Symbols};

/// Each takes the lighter half at most.
const MAX_FOLDING_ROUNDS: usize = 2;
const MAX_COARSE_FRAMES: usize = 12;
/// The table's slot and its slack, the counts of the `Arc`, and the allocator's headers.
const ENTRY_BYTES: usize = 112;

#[derive(Debug)]
pub struct SiteRecord {
    /// The stack and then the class, as one slice so that a look-up needs no copy.
    key: Box<[FrameId]>,
    /// Its samples count as coarsened.
    lacks_names: bool,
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

    /// Of its frames and its class.
    pub(super) fn name_ids(&self) -> impl Iterator<Item = u32> {
        self.key.iter().map(|id| id.0)
    }

    fn is_coarse(&self) -> bool {
        self.stack().last() == Some(&OVERFLOW_FRAME)
    }

    fn memory_bytes(&self) -> usize {
        ENTRY_BYTES + size_of::<Self>() + size_of_val(&*self.key) + self.totals.lock().memory_bytes()
    }
}

/// It is looked up by its key's bytes, which are hashed and compared many at a time.
struct Entry(Arc<SiteRecord>);

impl Borrow<[u8]> for Entry {
    fn borrow(&self) -> &[u8] {
        key_bytes(&self.0.key)
    }
}

impl Hash for Entry {
    fn hash<H: Hasher>(&self, state: &mut H) {
        key_bytes(&self.0.key).hash(state);
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.0.key == other.0.key
    }
}

impl Eq for Entry {}

#[inline(always)]
fn key_bytes(key: &[FrameId]) -> &[u8] {
    bytemuck::cast_slice(key)
}

pub struct Sites {
    table: DashMap<Entry, (), RandomState>,
    symbols: Arc<Symbols>,
    room: Arc<Room>,
    coarsened_samples: AtomicU64,
    unattributed_samples: AtomicU64,
}

impl Sites {
    pub fn new(symbols: Arc<Symbols>, room: Arc<Room>) -> Self {
        let table = DashMap::with_hasher_and_shard_amount(RandomState::default(), 32);
        Self { table, symbols, room, coarsened_samples: AtomicU64::new(0), unattributed_samples: AtomicU64::new(0) }
    }

    #[inline(always)]
    pub fn intern(&self, stack: &mut Vec<FrameId>, class: ClassId) -> Arc<SiteRecord> {
        stack.push(FrameId(class.0));
        let whole = self.find_or_add(stack, WHOLE_STACK_PERCENT);
        stack.pop();
        let site = whole.unwrap_or_else(|| self.coarse_site(stack, class));
        if site.lacks_names {
            self.coarsened_samples.fetch_add(1, Relaxed);
        }
        site
    }

    /// Changes a site's totals, and accounts for their growth.
    #[inline(always)]
    pub fn update<T>(&self, site: &SiteRecord, change: impl FnOnce(&mut Totals) -> T) -> T {
        let mut totals = site.totals.lock();
        let (own_bytes, row_bytes) = (totals.memory_bytes(), totals.rows.memory_bytes());
        let unattributed = totals.rows.unattributed_samples;
        let result = change(&mut totals);
        self.room.sites.change(own_bytes, totals.memory_bytes());
        self.room.threads.change(row_bytes, totals.rows.memory_bytes());
        if totals.rows.unattributed_samples != unattributed {
            self.unattributed_samples.fetch_add(totals.rows.unattributed_samples.wrapping_sub(unattributed), Relaxed);
        }
        result
    }

    /// Folds the lightest of the sites that no trace refers to into coarser ones, so that new stacks fit.
    pub fn fold_idle_sites(&self, peak_sweep: u32) {
        // Coarse sites go only when folding light whole ones is not enough, as where each has a line of its own.
        for coarse in [false, true].repeat(MAX_FOLDING_ROUNDS) {
            if !self.room.is_crowded() {
                return;
            }
            let is_idle = |site: &Arc<SiteRecord>| Arc::strong_count(site) == 2 && site.is_coarse() == coarse;
            let mut idle: Vec<_> =
                self.all().into_iter().filter(|site| is_idle(site) && site.stack().len() > 1).collect();
            idle.sort_by_cached_key(|site| site.totals.lock().allocated().bytes as u64);
            idle.truncate(idle.len().div_ceil(2));
            let heir = |site: &SiteRecord| {
                if coarse { self.class_site(site.class()) } else { self.coarse_site(site.stack(), site.class()) }
            };
            for site in idle.into_iter().take_while(|_| !self.room.fits(0, FOLD_TO_PERCENT)) {
                self.fold(&site, peak_sweep, heir);
            }
        }
    }

    /// Puts markers in place of these frames and classes, in the sites that no trace refers to.
    pub fn fold_names(&self, ids: &HashSet<u32>, peak_sweep: u32) {
        let heir = |site: &SiteRecord| {
            let class = if ids.contains(&site.class().0) { OVERFLOW_CLASS } else { site.class() };
            let mut key: Vec<_> =
                site.stack().iter().map(|&id| if ids.contains(&id.0) { OVERFLOW_FRAME } else { id }).collect();
            key.dedup_by(|next, kept| [*next, *kept] == [OVERFLOW_FRAME; 2]);
            key.push(FrameId(class.0));
            self.find_or_add(&key, WHOLE_STACK_PERCENT)
                .unwrap_or_else(|| self.coarse_site(&key[..key.len() - 1], class))
        };
        for site in self.all().into_iter().filter(|site| site.name_ids().any(|id| ids.contains(&id))) {
            self.fold(&site, peak_sweep, heir);
        }
    }

    pub fn all(&self) -> Vec<Arc<SiteRecord>> {
        self.table.iter().map(|entry| entry.key().0.clone()).collect()
    }

    pub fn count(&self) -> usize {
        self.table.len()
    }

    pub fn coarsened_samples(&self) -> u64 {
        self.coarsened_samples.load(Relaxed)
    }

    pub fn unattributed_samples(&self) -> u64 {
        self.unattributed_samples.load(Relaxed)
    }

    /// Does nothing unless the table and the caller have the only references to the site.
    fn fold(&self, site: &SiteRecord, peak_sweep: u32, heir: impl FnOnce(&SiteRecord) -> Arc<SiteRecord>) {
        // A sampling thread takes its reference under the table's lock, so the count cannot rise meanwhile.
        if self.table.remove_if(key_bytes(&site.key), |entry, ()| Arc::strong_count(&entry.0) == 2).is_none() {
            return;
        }
        if !site.lacks_names {
            self.coarsened_samples.fetch_add(site.totals.lock().allocated().samples, Relaxed);
        }
        let totals = self.update(site, std::mem::take);
        self.room.sites.change(site.memory_bytes(), 0);
        self.update(&heir(site), |heir| heir.absorb(totals, peak_sweep, &self.room));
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
        let known = self.table.get(key_bytes(key)).map(|entry| entry.key().0.clone());
        known.or_else(|| self.room.fits(size_of_val(key), limit_percent).then(|| self.add(key)))
    }

    fn add(&self, key: &[FrameId]) -> Arc<SiteRecord> {
        let lacks_names = key.contains(&OVERFLOW_FRAME) || key.last() == Some(&FrameId(OVERFLOW_CLASS.0));
        let site = Arc::new(SiteRecord { key: key.into(), lacks_names, totals: Mutex::default() });
        let bytes = site.memory_bytes();
        self.table.entry(Entry(site)).or_insert_with(|| self.room.sites.change(0, bytes)).key().0.clone()
    }
}
