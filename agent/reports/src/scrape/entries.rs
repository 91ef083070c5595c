//! A profile's figures by stack and labels, with no classes and no threads.

use std::hash::Hasher;
use std::ops::{AddAssign, Neg};

use fnv::FnvHasher;
use foldhash::HashMap;
use heapmon_model::profile::markers::TRUNCATED;
use heapmon_model::profile::{Frame, FrameId, Labels, Profile, State, View};
use serde::{Deserialize, Serialize};

use super::labels::{shortened, storable};
use crate::formats::frame_address;

/// Of a deeper stack Pyroscope keeps the outer frames, and so loses the line.
const MAX_DEPTH: usize = 1000;
const NO_FRAMES: &str = "[no frames]";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Memory {
    Heap,
    Native,
}

impl Memory {
    pub fn allocated(self) -> View {
        if self == Self::Heap { View::Alloc } else { View::NativeAlloc }
    }

    pub fn in_use(self, profile: &Profile) -> View {
        if self == Self::Heap { profile.in_use_view() } else { View::Native }
    }

    /// After a stop, nothing notices that memory is freed.
    pub fn is_followed(self, profile: &Profile) -> bool {
        let has_native_stopped = profile.meta.native.as_ref().is_some_and(|native| !native.stop_reason.is_empty());
        profile.meta.stats.state != State::Stopped && !(self == Self::Native && has_native_stopped)
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Amount {
    pub objects: f64,
    pub bytes: f64,
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.objects += other.objects;
        self.bytes += other.bytes;
    }
}

impl Neg for Amount {
    type Output = Self;

    fn neg(self) -> Self {
        Self { objects: -self.objects, bytes: -self.bytes }
    }
}

/// What a scraper knows a sample by.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    /// Innermost first, and never empty.
    pub stack: Vec<FrameId>,
    pub labels: Labels,
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub key: Key,
    pub amount: Amount,
    /// Its claim to room: the bytes that it has come to in all, where `amount` may be only the latest.
    pub weight: f64,
}

/// One entry for each key, heaviest first.
pub fn merged(entries: impl IntoIterator<Item = Entry>) -> Vec<Entry> {
    let mut sums = HashMap::<Key, (Amount, f64)>::default();
    for Entry { key, amount, weight } in entries {
        let sum = sums.entry(key).or_default();
        sum.0 += amount;
        sum.1 += weight;
    }
    let mut entries: Vec<_> = sums.into_iter().map(|(key, (amount, weight))| Entry { key, amount, weight }).collect();
    entries.sort_unstable_by(|a, b| b.weight.total_cmp(&a.weight).then_with(|| a.key.cmp(&b.key)));
    entries
}

/// The frames of all that goes into one scrape.
#[derive(Default)]
pub struct Frames {
    pub list: Vec<Frame>,
    addresses: Vec<u64>,
    ids: HashMap<u64, FrameId>,
}

impl Frames {
    pub fn intern(&mut self, frame: &Frame) -> FrameId {
        let frame =
            Frame { function: shortened(&frame.function).into(), file: shortened(&frame.file).into(), ..*frame };
        *self.ids.entry(frame_address(&frame)).or_insert_with_key(|&address| {
            self.list.push(frame);
            self.addresses.push(address);
            FrameId(self.list.len() as u32 - 1)
        })
    }

    pub fn get(&self, id: FrameId) -> &Frame {
        &self.list[id.index()]
    }

    /// The same in every scrape and every process.
    pub fn fingerprint(&self, stack: &[FrameId]) -> u64 {
        let mut hasher = FnvHasher::default();
        stack.iter().for_each(|id| hasher.write_u64(self.addresses[id.index()]));
        hasher.finish()
    }

    pub fn entries<const N: usize>(&mut self, profile: &Profile, views: [View; N]) -> [Vec<Entry>; N] {
        let ids: Vec<FrameId> = profile.frames.iter().map(|frame| self.intern(frame)).collect();
        let [truncated, no_frames] = [TRUNCATED, NO_FRAMES].map(|text| self.intern(&Frame::marker(text)));
        let mut label_sets = HashMap::default();
        views.map(|view| {
            let sites = profile.sites.iter().map(|site| (site, site.total(view)));
            merged(sites.filter(|(_, total)| !total.is_empty()).map(|(site, total)| {
                let mut stack: Vec<_> = site.stack.iter().map(|id| ids[id.index()]).collect();
                if stack.len() > MAX_DEPTH {
                    stack.splice(MAX_DEPTH - 1.., [truncated]);
                }
                stack.extend(stack.is_empty().then_some(no_frames));
                let labels =
                    label_sets.entry(&site.labels).or_insert_with(|| storable(&site.labels, &profile.meta.labels));
                let amount = Amount { objects: total.objects, bytes: total.bytes };
                Entry { key: Key { stack, labels: labels.clone() }, amount, weight: total.bytes.abs() }
            }))
        })
    }
}
