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

use super::labels::Label;
use super::room::{CLASS_ONLY_PERCENT, COARSE_STACK_PERCENT, FOLD_TO_PERCENT, Room, WHOLE_STACK_PERCENT};
use super::totals::Totals;
use crate::symbols::{ClassId, OVERFLOW_CLASS, OVERFLOW_FRAME, Symbols};

/// Each takes the lighter half at most.
const MAX_FOLDING_ROUNDS: usize = 2;
const MAX_COARSE_FRAMES: usize = 12;
/// The table's slot and its slack, the counts of the `Arc`, and the allocator's headers.
const ENTRY_BYTES: usize = 112;
/// In a key, a label is the two halves of its address. The first has a bit that no frame's id has.
const LABEL_WORDS: usize = 2;
const LABEL_BIT: u32 = 1 << 31;

#[derive(Debug)]
pub struct SiteRecord {
    /// The stack, the labels and the class, as one slice so that a look-up needs no copy.
    key: Box<[FrameId]>,
    labels: Box<[Label]>,
    /// Its samples count as coarsened.
    lacks_names: bool,
    pub(super) totals: Mutex<Totals>,
}

impl SiteRecord {
    /// Innermost first.
    pub fn stack(&self) -> &[FrameId] {
        &self.key[..self.key.len() - 1 - LABEL_WORDS * self.labels.len()]
    }

    pub fn labels(&self) -> &[Label] {
        &self.labels
    }

    pub fn class(&self) -> ClassId {
        ClassId(self.key[self.key.len() - 1].0)
    }

    /// Of its frames and its class.
    pub(super) fn name_ids(&self) -> impl Iterator<Item = u32> {
        self.stack().iter().map(|id| id.0).chain([self.class().0])
    }

    fn is_coarse(&self) -> bool {
        self.stack().last() == Some(&OVERFLOW_FRAME)
    }

    fn memory_bytes(&self) -> usize {
        ENTRY_BYTES
            + size_of::<Self>()
            + size_of_val(&*self.key)
            + size_of_val(&*self.labels)
            + self.totals.lock().memory_bytes()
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

/// Makes a stack into a key.
#[inline(always)]
fn complete_key(stack: &mut Vec<FrameId>, class: ClassId, labels: &[Label]) {
    for address in labels.iter().map(|label| label.address() as u64) {
        stack.extend([(address >> 32) as u32 | LABEL_BIT, address as u32].map(FrameId));
    }
    stack.push(FrameId(class.0));
}

fn key_of(stack: impl IntoIterator<Item = FrameId>, class: ClassId, labels: &[Label]) -> Vec<FrameId> {
    let mut key = Vec::from_iter(stack);
    complete_key(&mut key, class, labels);
    key
}

pub struct Sites {
    table: DashMap<Entry, (), RandomState>,
    symbols: Arc<Symbols>,
    room: Arc<Room>,
    coarsened_samples: AtomicU64,
    unattributed_samples: AtomicU64,
    /// What a site has in place of labels that there was no room for, and how often that was.
    unknown_label: Label,
    unlabelled_sites: AtomicU64,
}

impl Sites {
    pub fn new(symbols: Arc<Symbols>, room: Arc<Room>, unknown_label: Label) -> Self {
        let table = DashMap::with_hasher_and_shard_amount(RandomState::default(), 32);
        let (coarsened_samples, unattributed_samples, unlabelled_sites) = Default::default();
        Self { table, symbols, room, coarsened_samples, unattributed_samples, unknown_label, unlabelled_sites }
    }

    #[inline(always)]
    pub fn intern(&self, stack: &mut Vec<FrameId>, class: ClassId, labels: &[Label]) -> Arc<SiteRecord> {
        let depth = stack.len();
        complete_key(stack, class, labels);
        let whole = self.find_or_add(stack, labels, WHOLE_STACK_PERCENT);
        stack.truncate(depth);
        let site = whole.unwrap_or_else(|| self.lesser_site(stack, class, labels));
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
                let (class, labels) = (site.class(), site.labels());
                if coarse { self.class_site(class, labels) } else { self.coarse_site(site.stack(), class, labels) }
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
            self.find_or_add(&key_of(key.iter().copied(), class, site.labels()), site.labels(), WHOLE_STACK_PERCENT)
                .unwrap_or_else(|| self.coarse_site(&key, class, site.labels()))
        };
        for site in self.all().into_iter().filter(|site| site.name_ids().any(|id| ids.contains(&id))) {
            self.fold(&site, peak_sweep, heir);
        }
    }

    /// The site that takes the place of one with folded labels. It needs no room, since that one is about to go.
    pub fn with_current_labels(&self, site: &SiteRecord) -> Arc<SiteRecord> {
        let labels = Label::replace(site.labels(), Label::current);
        self.add(&key_of(site.stack().iter().copied(), site.class(), &labels), &labels)
    }

    /// Moves a site's totals to its heir, and drops it if the table and the caller have the only references to it.
    pub fn fold_into(&self, site: &SiteRecord, heir: &SiteRecord, peak_sweep: u32) {
        let is_removed = self.remove_if_idle(site);
        self.hand_over(site, is_removed, heir, peak_sweep);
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

    pub fn unlabelled_sites(&self) -> u64 {
        self.unlabelled_sites.load(Relaxed)
    }

    /// Does nothing unless the table and the caller have the only references to the site.
    fn fold(&self, site: &SiteRecord, peak_sweep: u32, heir: impl FnOnce(&SiteRecord) -> Arc<SiteRecord>) {
        if !self.remove_if_idle(site) {
            return;
        }
        if !site.lacks_names {
            self.coarsened_samples.fetch_add(site.totals.lock().allocated().samples, Relaxed);
        }
        self.hand_over(site, true, &heir(site), peak_sweep);
    }

    fn remove_if_idle(&self, site: &SiteRecord) -> bool {
        // A sampling thread takes its reference under the table's lock, so the count cannot rise meanwhile.
        self.table.remove_if(key_bytes(&site.key), |entry, ()| Arc::strong_count(&entry.0) == 2).is_some()
    }

    fn hand_over(&self, site: &SiteRecord, is_removed: bool, heir: &SiteRecord, peak_sweep: u32) {
        let totals = self.update(site, std::mem::take);
        self.room.sites.change(if is_removed { site.memory_bytes() } else { 0 }, 0);
        self.update(heir, |heir| heir.absorb(totals, peak_sweep, &self.room));
    }

    /// For a sample whose own site there is no room for. The passing values of an endless label go before its frames do.
    #[cold]
    fn lesser_site(&self, stack: &[FrameId], class: ClassId, labels: &[Label]) -> Arc<SiteRecord> {
        let settled = Label::replace(labels, Label::if_settled);
        if *settled == *labels {
            return self.coarse_site(stack, class, labels);
        }
        self.unlabelled_sites.fetch_add(1, Relaxed);
        self.find_or_add(&key_of(stack.iter().copied(), class, &settled), &settled, WHOLE_STACK_PERCENT)
            .unwrap_or_else(|| self.coarse_site(stack, class, &settled))
    }

    /// Keeps the frames as far out as the first that is not the JDK's, which is the line that reports name.
    fn coarse_site(&self, stack: &[FrameId], class: ClassId, labels: &[Label]) -> Arc<SiteRecord> {
        let jdk_frames = stack.iter().take(MAX_COARSE_FRAMES - 1).take_while(|&&id| self.symbols.frame(id).is_jdk());
        let kept = stack.iter().take(jdk_frames.count() + 1).take_while(|&&id| id != OVERFLOW_FRAME);
        let key = key_of(kept.copied().chain([OVERFLOW_FRAME]), class, labels);
        self.find_or_add(&key, labels, COARSE_STACK_PERCENT).unwrap_or_else(|| self.class_site(class, labels))
    }

    fn class_site(&self, class: ClassId, labels: &[Label]) -> Arc<SiteRecord> {
        let find = |class, percent| self.find_or_add(&key_of([OVERFLOW_FRAME], class, labels), labels, percent);
        find(class, CLASS_ONLY_PERCENT).or_else(|| find(OVERFLOW_CLASS, 100)).unwrap_or_else(|| {
            let unknown = &std::slice::from_ref(&self.unknown_label)[..labels.len().min(1)];
            self.unlabelled_sites.fetch_add(unknown.len() as u64, Relaxed);
            self.add(&key_of([OVERFLOW_FRAME], OVERFLOW_CLASS, unknown), unknown)
        })
    }

    #[inline]
    fn find_or_add(&self, key: &[FrameId], labels: &[Label], limit_percent: usize) -> Option<Arc<SiteRecord>> {
        let known = self.table.get(key_bytes(key)).map(|entry| entry.key().0.clone());
        known.or_else(|| self.room.fits(size_of_val(key), limit_percent).then(|| self.add(key, labels)))
    }

    fn add(&self, key: &[FrameId], labels: &[Label]) -> Arc<SiteRecord> {
        let mut site =
            SiteRecord { key: key.into(), labels: labels.into(), lacks_names: false, totals: Mutex::default() };
        site.lacks_names = site.stack().contains(&OVERFLOW_FRAME) || site.class() == OVERFLOW_CLASS;
        let bytes = site.memory_bytes();
        self.table.entry(Entry(Arc::new(site))).or_insert_with(|| self.room.sites.change(0, bytes)).key().0.clone()
    }
}
