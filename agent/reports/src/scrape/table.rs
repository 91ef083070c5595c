//! The samples of one scrape, within what Pyroscope takes.
//!
//! What finds no room is counted under its line, or else under no frame at all, so the sums stay whole.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use heapmon_model::profile::markers::OTHER_LABEL;
use heapmon_model::profile::{Attribution, Frame, FrameId, Labels, OwnCode};
use prost::encoding::encoded_len_varint;

use super::entries::{Amount, Entry, Frames, Key, merged};
use super::labels::OTHER_KEYS;

/// Pyroscope takes 4 MiB in a profile, but its rate limit refuses more than 2 MiB at once. The rest is for comments.
const MAX_BYTES: usize = (2 << 20) - (64 << 10);
/// Pyroscope takes 16,000.
const MAX_SAMPLES: usize = 15_900;
/// Ends the stack of what was folded to fit.
pub const OTHER_STACKS: &str = "[other stacks]";

// Upper bounds on what the writer spends, without the texts themselves.
const SAMPLE_BYTES: usize = 46;
const LABEL_BYTES: usize = 10;
const LOCATION_BYTES: usize = 32;
const FUNCTION_BYTES: usize = 14;
const STRING_BYTES: usize = 4;

#[derive(Clone, Copy)]
enum Tier {
    Stack,
    Line,
    Bare,
}

/// For each tier, the percentages of the scrape that totals may take: any of them, and only those that earn it.
/// They keep their room for good, so the rest is for what is in use: a leak that begins late needs its stack.
const ALLOCATED_PERCENT: [(usize, usize); 3] = [(30, 58), (5, 11), (2, 3)];
/// For each tier, how full the scrape may be when a sample is added only for what it has in use.
const IN_USE_PERCENT: [usize; 3] = [90, 97, 100];

/// Whether something may take `cost` of the room that is `left`, for its `share` of the whole.
///
/// The bar rises as the room shrinks, so that there is some left for a heavy newcomer however long the server runs.
pub fn earns(cost: usize, left: usize, share: f64) -> bool {
    cost as f64 <= left as f64 * (4.0 * share).min(1.0)
}

pub struct Sample {
    /// Its frames are those of [`Table::frames`].
    pub key: Key,
    pub allocated: Amount,
    pub in_use: Amount,
}

pub struct Table<'a> {
    /// Those that the samples have, in order of first use.
    pub frames: Vec<Frame>,
    pub samples: Vec<Sample>,
    /// Whether anything found no room.
    pub has_folded: bool,
    source: &'a Frames,
    attribution: Attribution,
    marker: FrameId,
    /// For each of the source's frames.
    own_ids: Vec<Option<FrameId>>,
    places: HashMap<Key, usize>,
    texts: HashSet<Text>,
    /// By tier.
    spent_bytes: [usize; 3],
}

/// What is written once, however many samples have it.
#[derive(PartialEq, Eq, Hash)]
enum Text {
    Function(Arc<str>, Arc<str>),
    File(String, Arc<str>),
    Label(String),
}

impl<'a> Table<'a> {
    pub fn new(source: &'a mut Frames, own_code: &OwnCode) -> Self {
        let marker = source.intern(&Frame::marker(OTHER_STACKS));
        let (attribution, own_ids) = (Attribution::new(&source.list, own_code), vec![None; source.list.len()]);
        let (frames, samples, places, texts, spent_bytes) = Default::default();
        Self { frames, samples, has_folded: false, source, attribution, marker, own_ids, places, texts, spent_bytes }
    }

    /// For the totals of the scrape before, which fitted then.
    pub fn restore(&mut self, key: Key, allocated: Amount) {
        let place = self.place(&key, |_, _| true).expect("it is not refused");
        self.has_folded |= key.stack.last() == Some(&self.marker);
        self.samples[place].allocated += allocated;
    }

    /// Whether hardly any new stack's total can find room.
    pub fn is_worn(&self) -> bool {
        self.spent_bytes[Tier::Stack as usize] > percent(ALLOCATED_PERCENT[Tier::Stack as usize].1) / 10 * 9
    }

    /// `total_weight` is what the entries' weights are a share of.
    pub fn add_allocated(&mut self, entries: Vec<Entry>, total_weight: f64) {
        let admits = |spent: [usize; 3], tier: Tier, cost, weight: f64| {
            let (spent, (open, limit)) = (spent[tier as usize], ALLOCATED_PERCENT[tier as usize]);
            spent + cost <= percent(open) || earns(cost, percent(limit).saturating_sub(spent), weight / total_weight)
        };
        self.add(entries, admits, |sample| &mut sample.allocated);
    }

    pub fn add_in_use(&mut self, entries: Vec<Entry>) {
        let admits = |spent: [usize; 3], tier: Tier, cost, _| {
            spent.iter().sum::<usize>() + cost <= percent(IN_USE_PERCENT[tier as usize])
        };
        self.add(entries, admits, |sample| &mut sample.in_use);
    }

    fn add(
        &mut self,
        mut entries: Vec<Entry>,
        admits: impl Fn([usize; 3], Tier, usize, f64) -> bool,
        column: fn(&mut Sample) -> &mut Amount,
    ) {
        let last_resort = Key { stack: vec![self.marker], labels: Labels::from_iter([(OTHER_KEYS, OTHER_LABEL)]) };
        while !entries.is_empty() {
            let mut refused = Vec::new();
            for entry in merged(entries) {
                let (spent, key) = (self.spent_bytes, &entry.key);
                let is_last_resort = key.stack == last_resort.stack && (key.labels.is_empty() || *key == last_resort);
                if let Some(place) =
                    self.place(key, |tier, cost| is_last_resort || admits(spent, tier, cost, entry.weight))
                {
                    *column(&mut self.samples[place]) += entry.amount;
                    continue;
                }
                let with_stack = |stack| Key { stack, labels: key.labels.clone() };
                let key = match self.tier(key) {
                    Tier::Stack => with_stack(vec![key.stack[self.attribution.line(&key.stack)], self.marker]),
                    Tier::Line => with_stack(vec![self.marker]),
                    Tier::Bare => last_resort.clone(),
                };
                refused.push(Entry { key, ..entry });
            }
            self.has_folded |= !refused.is_empty();
            entries = refused;
        }
    }

    fn tier(&self, key: &Key) -> Tier {
        match key.stack[..] {
            [only] if only == self.marker => Tier::Bare,
            [_, last] if last == self.marker => Tier::Line,
            _ => Tier::Stack,
        }
    }

    /// Finds the key's sample, or adds it if `admits` agrees to its tier and its cost in bytes.
    fn place(&mut self, key: &Key, admits: impl FnOnce(Tier, usize) -> bool) -> Option<usize> {
        if let Some(&place) = self.places.get(key) {
            return Some(place);
        }
        let new_frames: HashSet<_> = key.stack.iter().filter(|id| self.own_ids[id.index()].is_none()).collect();
        let of_frames = new_frames.iter().map(|&&id| self.source.get(id)).flat_map(|frame| {
            let Frame { function, file, .. } = frame.clone();
            [Text::Function(function, file.clone()), Text::File(frame.class().to_owned(), file)]
        });
        let of_labels = key.labels.iter().flat_map(|(name, value)| [name, value]).map(|text| Text::Label(text.into()));
        let new_texts: HashSet<_> = of_frames.chain(of_labels).filter(|text| !self.texts.contains(text)).collect();

        let last_id = self.frames.len() + new_frames.len();
        let id_bytes =
            |id: &FrameId| encoded_len_varint(self.own_ids[id.index()].map_or(last_id, |own| own.index() + 1) as u64);
        let own_bytes =
            SAMPLE_BYTES + key.stack.iter().map(id_bytes).sum::<usize>() + LABEL_BYTES * key.labels.iter().count();
        let shared_bytes = LOCATION_BYTES * new_frames.len() + new_texts.iter().map(Text::bytes).sum::<usize>();
        // With a least cost, the bound on bytes bounds the samples too.
        let (tier, cost) = (self.tier(key), (own_bytes + shared_bytes).max(MAX_BYTES.div_ceil(MAX_SAMPLES)));
        if !admits(tier, cost) {
            return None;
        }
        self.spent_bytes[tier as usize] += cost;
        self.texts.extend(new_texts);
        let key_here = Key { stack: key.stack.iter().map(|&id| self.own_id(id)).collect(), labels: key.labels.clone() };
        self.samples.push(Sample { key: key_here, allocated: Amount::default(), in_use: Amount::default() });
        self.places.insert(key.clone(), self.samples.len() - 1);
        Some(self.samples.len() - 1)
    }

    fn own_id(&mut self, id: FrameId) -> FrameId {
        *self.own_ids[id.index()].get_or_insert_with(|| {
            self.frames.push(self.source.get(id).clone());
            FrameId(self.frames.len() as u32 - 1)
        })
    }
}

impl Text {
    fn bytes(&self) -> usize {
        STRING_BYTES
            + match self {
                Self::Function(name, _) => FUNCTION_BYTES + name.len(),
                // Its path has the package, which is shorter than the class's name.
                Self::File(class, name) => class.len() + name.len(),
                Self::Label(text) => text.len(),
            }
    }
}

fn percent(share: usize) -> usize {
    MAX_BYTES / 100 * share
}
