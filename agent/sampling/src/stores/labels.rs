//! Interned labels, under a cap that one key with endless values cannot take from the others.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use foldhash::HashMap;
use heapmon_model::profile::Labels;
use heapmon_model::profile::markers::OTHER_LABEL;
use parking_lot::RwLock;

use super::room::Room;

const MAX_KEYS: usize = 32;
/// The label, its slot in the table and the slack, the counts of two `Arc`s, and the allocator's headers.
const ENTRY_BYTES: usize = 208;

/// A key and one of its values. Equal ones are one allocation, so they are compared by address.
#[derive(Debug, Clone)]
pub struct Label(Arc<Entry>);

#[derive(Debug)]
struct Entry {
    key: Arc<str>,
    value: Arc<str>,
    /// What it is folded into. That has none itself.
    other: Option<Label>,
    is_folded: AtomicBool,
    /// Its key has lost values since it came, or never has.
    is_settled: AtomicBool,
    /// Sampled, on the heap and off it: in all, and by the time that its key last lost values.
    bytes: AtomicU64,
    earlier_bytes: AtomicU64,
}

impl Label {
    fn new(key: Arc<str>, value: &str, other: Option<Self>, is_settled: bool) -> Self {
        let (is_folded, bytes, earlier_bytes) = Default::default();
        let (value, is_settled) = (value.into(), is_settled.into());
        Self(Arc::new(Entry { key, value, other, is_folded, is_settled, bytes, earlier_bytes }))
    }

    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub fn is_folded(&self) -> bool {
        self.0.is_folded.load(Relaxed)
    }

    /// Itself, or what it has been folded into.
    pub fn current(&self) -> &Self {
        if self.is_folded() { self.other() } else { self }
    }

    /// Its key with the value `[other]`.
    pub fn other(&self) -> &Self {
        self.0.other.as_ref().unwrap_or(self)
    }

    /// For a table that is short of room: itself only if it is known to be no passing value of an endless key.
    pub fn if_settled(&self) -> &Self {
        if self.0.is_settled.load(Relaxed) { self.current() } else { self.other() }
    }

    /// Its key, and its value as of now.
    pub fn pair(&self) -> (Arc<str>, Arc<str>) {
        (self.0.key.clone(), self.current().0.value.clone())
    }

    pub fn memory_bytes(&self) -> usize {
        ENTRY_BYTES + self.0.value.len()
    }

    /// Each of `labels` changed for another, in the order that [`LabelTable::intern`] would give.
    pub fn replace(labels: &[Self], replacement: fn(&Self) -> &Self) -> Vec<Self> {
        let mut replaced: Vec<Self> = labels.iter().map(replacement).cloned().collect();
        replaced.sort_unstable();
        replaced
    }

    /// As a profile has them.
    pub fn resolve(labels: &[Self]) -> Labels {
        labels.iter().map(Self::pair).collect()
    }
}

impl PartialEq for Label {
    fn eq(&self, other: &Self) -> bool {
        self.address() == other.address()
    }
}

impl Eq for Label {}

impl Hash for Label {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address().hash(state);
    }
}

impl Ord for Label {
    fn cmp(&self, other: &Self) -> Ordering {
        self.address().cmp(&other.address())
    }
}

impl PartialOrd for Label {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A key's values.
struct Values {
    labels: HashMap<Arc<str>, Label>,
    other: Label,
    bytes: usize,
    has_lost_values: bool,
}

#[derive(Default)]
struct Keys {
    values: HashMap<Arc<str>, Values>,
    bytes: usize,
}

impl Keys {
    /// A key may take as much as all leave free, so each leaves half of what it found to those that come later.
    fn room_of(&self, values: &Values, cap_bytes: usize) -> usize {
        cap_bytes.saturating_sub(self.bytes - values.bytes) / 2
    }
}

pub struct LabelTable {
    keys: RwLock<Keys>,
    /// Stands for labels whose keys there was no room for.
    unknown: Label,
    room: Arc<Room>,
    cap_bytes: usize,
    folded: AtomicU64,
}

impl LabelTable {
    pub(super) fn new(room: Arc<Room>, cap_bytes: usize) -> Self {
        let unknown = Label::new(OTHER_LABEL.into(), OTHER_LABEL, None, true);
        Self { keys: RwLock::default(), unknown, room, cap_bytes, folded: AtomicU64::new(0) }
    }

    /// Makes `labels` those of a sample that stands for `bytes`.
    ///
    /// `scopes` are outermost first: the last value of a key counts, and an empty one hides those before it.
    pub fn intern<'a>(
        &self,
        scopes: impl Iterator<Item = (&'a str, &'a str)> + Clone,
        bytes: u64,
        labels: &mut Vec<Label>,
    ) {
        labels.clear();
        let mut later = scopes;
        while let Some((key, value)) = later.next() {
            if !value.is_empty() && later.clone().all(|(other, _)| other != key) {
                let label = self.find(key, value).unwrap_or_else(|| self.add(key, value));
                label.0.bytes.fetch_add(bytes, Relaxed);
                labels.push(label);
            }
        }
        labels.sort_unstable();
        labels.dedup();
    }

    pub fn unknown(&self) -> &Label {
        &self.unknown
    }

    /// How often a value has been folded, or found no room.
    pub fn folded(&self) -> u64 {
        self.folded.load(Relaxed)
    }

    /// The key with the most values, if it has over `most` or has used half of its room.
    pub(super) fn fullest_key(&self, most: usize) -> Option<Arc<str>> {
        let keys = self.keys.read();
        let is_full = |values: &Values| {
            values.labels.len() > most
                || values.labels.len() > 1 && values.bytes > keys.room_of(values, self.cap_bytes) / 2
        };
        let full = keys.values.iter().filter(|(_, values)| is_full(values));
        full.max_by_key(|(_, values)| values.labels.len()).map(|(key, _)| key.clone())
    }

    /// Folds half of a key's values: those with the least share in what was allocated, what lately was, and what is held.
    pub(super) fn fold_lighter_half(&self, key: &str, held_bytes: impl Fn(&Label) -> f64) {
        let Some(labels) =
            self.keys.read().values.get(key).map(|values| Vec::from_iter(values.labels.values().cloned()))
        else {
            return;
        };
        let figures = |label: &Label| {
            let bytes = label.0.bytes.load(Relaxed);
            let recent_bytes = bytes - label.0.earlier_bytes.swap(bytes, Relaxed);
            [bytes as f64, recent_bytes as f64, held_bytes(label)]
        };
        let mut ranked: Vec<_> = labels.into_iter().map(|label| (figures(&label), label)).collect();
        let totals = [0, 1, 2].map(|index| ranked.iter().map(|(figures, _)| figures[index]).sum::<f64>().max(1.0));
        let worth = |figures: &[f64; 3]| figures.iter().zip(totals).map(|(part, total)| part / total).sum::<f64>();
        ranked.sort_unstable_by(|(a, _), (b, _)| worth(a).total_cmp(&worth(b)));
        let (light, heavy) = ranked.split_at(ranked.len() / 2);

        let Keys { values, bytes } = &mut *self.keys.write();
        let Some(values) = values.get_mut(key) else { return };
        let freed_bytes: usize = light.iter().map(|(_, label)| label.memory_bytes()).sum();
        heavy.iter().for_each(|(_, label)| label.0.is_settled.store(true, Relaxed));
        light.iter().for_each(|(_, label)| label.0.is_folded.store(true, Relaxed));
        values.labels.retain(|_, label| !label.is_folded());
        (values.has_lost_values, values.bytes, *bytes) = (true, values.bytes - freed_bytes, *bytes - freed_bytes);
        self.room.sites.change(freed_bytes, 0);
        self.folded.fetch_add(light.len() as u64, Relaxed);
    }

    fn find(&self, key: &str, value: &str) -> Option<Label> {
        self.keys.read().values.get(key)?.labels.get(value).cloned()
    }

    fn add(&self, key: &str, value: &str) -> Label {
        let keys = &mut *self.keys.write();
        if !keys.values.contains_key(key) && keys.values.len() < MAX_KEYS && key != OTHER_LABEL {
            let other = Label::new(key.into(), OTHER_LABEL, None, true);
            self.room.sites.change(0, other.memory_bytes() + key.len());
            let values = Values { labels: HashMap::default(), other, bytes: 0, has_lost_values: false };
            keys.values.insert(values.other.0.key.clone(), values);
        }
        let room_bytes = keys.values.get(key).map_or(0, |values| keys.room_of(values, self.cap_bytes));
        let refuse = |label: &Label| {
            self.folded.fetch_add(1, Relaxed);
            label.clone()
        };
        let Some(values) = keys.values.get_mut(key) else { return refuse(&self.unknown) };
        if let Some(known) = values.labels.get(value) {
            return known.clone();
        }
        if values.bytes >= room_bytes || value == OTHER_LABEL {
            return refuse(&values.other);
        }
        let label = Label::new(values.other.0.key.clone(), value, Some(values.other.clone()), !values.has_lost_values);
        values.labels.insert(label.0.value.clone(), label.clone());
        (values.bytes, keys.bytes) = (values.bytes + label.memory_bytes(), keys.bytes + label.memory_bytes());
        self.room.sites.change(0, label.memory_bytes());
        label
    }
}
