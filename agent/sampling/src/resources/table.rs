//! The samples that are alive and their sites, under a cap.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;
use heapmon_model::profile::{Estimate, FrameId, HistoryPoint, Row, Site, Survivor, Tracking, View};

use super::deaths::{Deaths, Moment};
use crate::stores::Label;

/// A sample in a table that has just doubled, and its handle.
const SAMPLE_BYTES: usize = 192;
/// The same for a family, and for a site without its stack, its name and its deaths.
const FAMILY_BYTES: usize = 96;
const SITE_BYTES: usize = 192;

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub stack: Box<[FrameId]>,
    pub class: Arc<str>,
    pub labels: Vec<Label>,
}

/// A thing that has been chosen as a sample.
#[derive(Debug, Clone, Copy)]
pub struct Pick {
    pub(super) size_bytes: u64,
    /// Between 0 and 1. It is a sample for as long as this is below its probability.
    pub(super) draw: f64,
    probability: f64,
}

impl Pick {
    #[inline]
    pub fn new(size_bytes: u64, draw: f64, interval_bytes: u64) -> Option<Self> {
        Self { size_bytes, draw, probability: 1.0 }.thinned(interval_bytes)
    }

    #[inline]
    fn thinned(self, interval_bytes: u64) -> Option<Self> {
        let probability = self.probability.min(self.size_bytes as f64 / interval_bytes.max(1) as f64);
        (self.draw < probability).then_some(Self { probability, ..self })
    }

    pub fn estimate(self) -> Estimate {
        Estimate::of_sample(self.size_bytes, 1.0 / self.probability)
    }
}

pub struct Birth<H> {
    pub key: u64,
    pub pick: Pick,
    pub moment: Moment,
    pub place: Place,
    /// All of a family have the place and the moment of its first, as the classes of one loader do.
    pub family: Option<u32>,
    /// For a thing whose end is not announced.
    pub handle: Option<H>,
}

struct Sample<H> {
    pick: Pick,
    born: Moment,
    place: Arc<Place>,
    family: Option<u32>,
    handle: Option<H>,
}

struct Family {
    place: Arc<Place>,
    born: Moment,
    members: usize,
}

pub struct Table<H> {
    samples: HashMap<u64, Sample<H>>,
    /// A place that only this refers to holds nothing.
    sites: HashMap<Arc<Place>, Deaths>,
    families: HashMap<u32, Family>,
    site_bytes: usize,
    /// The handles of samples that have left, for their owner to release.
    pub spent: Vec<H>,
}

impl<H> Default for Table<H> {
    fn default() -> Self {
        let (samples, sites, families) = Default::default();
        Self { samples, sites, families, site_bytes: 0, spent: Vec::new() }
    }
}

impl<H> Table<H> {
    pub fn len(&self) -> usize {
        self.samples.len()
    }

    pub fn contains(&self, key: u64) -> bool {
        self.samples.contains_key(&key)
    }

    pub fn has_family(&self, family: u32) -> bool {
        self.families.contains_key(&family)
    }

    pub fn memory_bytes(&self) -> usize {
        self.samples.len() * SAMPLE_BYTES + self.families.len() * FAMILY_BYTES + self.site_bytes
    }

    /// The key must not be there.
    pub fn add(&mut self, Birth { key, pick, moment, place, family, handle }: Birth<H>) {
        let (place, born) = match family.and_then(|family| self.families.get(&family)) {
            Some(family) => (family.place.clone(), family.born),
            None => (self.intern(place), moment),
        };
        if let Some(family) = family {
            self.families.entry(family).or_insert_with(|| Family { place: place.clone(), born, members: 0 }).members +=
                1;
        }
        self.samples.insert(key, Sample { pick, born, place, family, handle });
    }

    /// With no `death` it leaves no trace. Returns whether it was there.
    pub fn remove(&mut self, key: u64, death: Option<Moment>) -> bool {
        let Some(sample) = self.samples.remove(&key) else { return false };
        if let Some((died, deaths)) = death.zip(self.sites.get_mut(&sample.place)) {
            deaths.record(sample.pick.estimate().bytes, sample.born, died);
        }
        if let Some(Entry::Occupied(mut family)) = sample.family.map(|family| self.families.entry(family)) {
            family.get_mut().members -= 1;
            if family.get().members == 0 {
                family.remove();
            }
        }
        self.spent.extend(sample.handle);
        true
    }

    /// Lowers each sample's probability to what that interval gives. Returns the keys of those that must go.
    pub fn thin(&mut self, interval_bytes: u64) -> Vec<u64> {
        let must_go = |(&key, sample): (&u64, &mut Sample<H>)| {
            sample.pick.thinned(interval_bytes).map(|pick| sample.pick = pick).is_none().then_some(key)
        };
        self.samples.iter_mut().filter_map(must_go).collect()
    }

    pub fn drop_empty_sites(&mut self) {
        self.sites.retain(|place, _| Arc::strong_count(place) > 1);
        self.site_bytes = self.sites.keys().map(|place| site_bytes(place)).sum();
        self.sites.shrink_to_fit();
        self.samples.shrink_to_fit();
        self.families.shrink_to_fit();
    }

    pub fn handles(&self) -> impl Iterator<Item = (u64, &H)> {
        self.samples.iter().filter_map(|(&key, sample)| Some((key, sample.handle.as_ref()?)))
    }

    pub fn give_up_handles(&mut self) {
        self.spent.extend(self.samples.values_mut().filter_map(|sample| sample.handle.take()));
    }

    pub fn frames(&self) -> impl Iterator<Item = FrameId> {
        self.sites.keys().flat_map(|place| place.stack.iter().copied())
    }

    /// As of `end_millis`. Their stacks are in the ids that the places were given.
    pub fn sites(&self, view: View, end_millis: u64) -> Vec<Site> {
        let mut members: HashMap<*const Place, Vec<&Sample<H>>> = HashMap::default();
        for sample in self.samples.values() {
            members.entry(Arc::as_ptr(&sample.place)).or_default().push(sample);
        }
        let site = |(place, deaths): (&Arc<Place>, &Deaths)| {
            let members = members.remove(&Arc::as_ptr(place)).unwrap_or_default();
            let survivor = |sample: &&Sample<H>| Survivor {
                born_millis: sample.born.millis.min(end_millis),
                bytes: sample.pick.estimate().bytes.round() as u64,
            };
            let mut survivors: Vec<_> = members.iter().map(survivor).collect();
            survivors.sort_by_key(|survivor| survivor.born_millis);
            let thread = if view == View::Threads { place.class.clone() } else { "".into() };
            Site {
                stack: place.stack.to_vec(),
                class: place.class.clone(),
                labels: Label::resolve(&place.labels),
                rows: vec![Row { view, thread, estimate: members.iter().map(|sample| sample.pick.estimate()).sum() }],
                history: history(&survivors, deaths, end_millis),
                lifetimes: deaths.lifetimes.clone(),
                survivors,
                ..Site::default()
            }
        };
        self.sites.iter().map(site).collect()
    }

    fn intern(&mut self, place: Place) -> Arc<Place> {
        if let Some((known, _)) = self.sites.get_key_value(&place) {
            return known.clone();
        }
        let place = Arc::new(place);
        self.site_bytes += site_bytes(&place);
        self.sites.insert(place.clone(), Deaths::default());
        place
    }
}

fn site_bytes(place: &Place) -> usize {
    let label_bytes: usize = place.labels.iter().map(Label::memory_bytes).sum();
    SITE_BYTES + label_bytes + Deaths::MAX_BYTES + size_of_val(&*place.stack) + place.class.len()
}

fn history(survivors: &[Survivor], deaths: &Deaths, end_millis: u64) -> Vec<HistoryPoint> {
    let (mut unborn, mut born_bytes, mut last_bytes) = (survivors.iter().peekable(), 0, 0);
    let change = |millis: u64| {
        while let Some(survivor) = unborn.next_if(|survivor| survivor.born_millis <= millis) {
            born_bytes += survivor.bytes;
        }
        let bytes = born_bytes + if millis < end_millis { deaths.departed_since(millis).round() as u64 } else { 0 };
        (std::mem::replace(&mut last_bytes, bytes) != bytes).then_some(HistoryPoint { millis, bytes })
    };
    Tracking::history_times(end_millis).filter_map(change).collect()
}
