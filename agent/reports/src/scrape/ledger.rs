//! The totals that scrapes have given so far, and the next scrape.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use heapmon_model::native::NativeReport;
use heapmon_model::profile::{Estimate, Frame, FrameId, Labels, Meta, Profile, Site};
use serde::{Deserialize, Serialize};

use super::entries::{Amount, Entry, Frames, Key, Memory};
use super::increments::Seen;
use super::labels::{is_folded, shortened};
use super::roster::Roster;
use super::table::{OTHER_STACKS, Table};

/// Requests overtake each other, so a run that one scrape lacks may still be in the next.
const FORGET_RUN_MILLIS: u64 = 600_000;
const MAX_NOTES: usize = 20;

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    pub memory: Memory,
    pub max_label_sets: usize,
}

/// For one kind of memory in one set of JVMs. Its totals go on when sampling starts afresh or a JVM leaves the set.
#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    frames: Vec<Frame>,
    /// In the order in which they found room.
    totals: Vec<(Key, Amount)>,
    is_worn: bool,
    roster: Roster,
    runs: HashMap<RunId, Run>,
}

/// The pid, the start, the random id, and the start of native tracking.
type RunId = (u32, u64, u64, u64);

#[derive(Default, Serialize, Deserialize)]
struct Run {
    seen: Seen,
    duration_millis: u64,
    scraped_unix_millis: u64,
}

impl Ledger {
    /// For one that was read from a file.
    pub fn is_sound(&self) -> bool {
        let is_known = |id: &FrameId| id.index() < self.frames.len();
        self.totals.iter().all(|(key, _)| !key.stack.is_empty() && key.stack.iter().all(is_known))
    }

    /// Whether it has seen any of these runs.
    pub fn knows_any(&self, profiles: &[Arc<Profile>], memory: Memory) -> bool {
        profiles.iter().any(|profile| self.runs.contains_key(&run_id(&profile.meta, memory)))
    }

    /// Takes in the latest profile of each JVM. The scrape has only the views of what was allocated and is in use.
    pub fn scrape(&mut self, profiles: &[Arc<Profile>], settings: Settings, unix_millis: u64) -> Profile {
        self.scrape_since(profiles, &[], settings, unix_millis)
    }

    /// What was allocated between two profiles of each JVM, and the change in what is in use.
    pub fn change(earlier: &[Arc<Profile>], later: &[Arc<Profile>], settings: Settings) -> Profile {
        let mut ledger = Self::default();
        let frames = &mut Frames::default();
        for profile in earlier {
            let [totals] = frames.entries(profile, [settings.memory.allocated()]);
            ledger.runs.entry(run_id(&profile.meta, settings.memory)).or_default().seen.advance(totals, frames);
        }
        ledger.scrape_since(later, earlier, settings, 0)
    }

    /// `earlier` is empty, or has for each profile the one whose memory in use is to be subtracted.
    fn scrape_since(
        &mut self,
        profiles: &[Arc<Profile>],
        earlier: &[Arc<Profile>],
        settings: Settings,
        now: u64,
    ) -> Profile {
        let Settings { memory, max_label_sets } = settings;
        // Other programs have other stacks. A scraper loses one interval to a reset, and counts nothing twice.
        if self.is_worn && !self.knows_any(profiles, memory) {
            *self = Self::default();
        }
        let mut frames = Frames::default();
        let own_ids: Vec<FrameId> = self.frames.iter().map(|frame| frames.intern(frame)).collect();
        let (mut increments, mut in_use, mut weights) = (Vec::new(), Vec::new(), HashMap::<Labels, f64>::default());
        for (index, profile) in profiles.iter().enumerate() {
            let [totals, held] = frames.entries(profile, [memory.allocated(), memory.in_use(profile)]);
            totals.iter().for_each(|entry| *weights.entry(entry.key.labels.clone()).or_default() += entry.weight);
            let run = self.runs.entry(run_id(&profile.meta, memory)).or_default();
            if profile.meta.duration_millis >= run.duration_millis {
                (run.duration_millis, run.scraped_unix_millis) = (profile.meta.duration_millis, now);
                increments.extend(run.seen.advance(totals, &frames));
            }
            if memory.is_followed(profile) {
                let before = earlier.get(index).map(|earlier| frames.entries(earlier, [memory.in_use(earlier)]));
                let before = before.into_iter().flatten().flatten();
                in_use.extend(before.map(|entry| Entry { amount: -entry.amount, ..entry }).chain(held));
            }
        }
        self.runs.retain(|_, run| now.saturating_sub(run.scraped_unix_millis) < FORGET_RUN_MILLIS);

        let total_weight = weights.values().sum::<f64>().max(1.0);
        let in_use_weight = in_use.iter().map(|entry| entry.weight).sum::<f64>().max(1.0);
        let mut shares: HashMap<_, _> =
            weights.into_iter().map(|(set, weight)| (set, weight / total_weight / 2.0)).collect();
        in_use.iter().for_each(|entry| {
            *shares.entry(entry.key.labels.clone()).or_default() += entry.weight / in_use_weight / 2.0
        });
        let assigned = self.roster.assign(shares, max_label_sets, now);
        for entry in increments.iter_mut().chain(&mut in_use) {
            entry.key.labels = assigned[&entry.key.labels].clone();
        }

        let mut meta = meta(profiles, memory);
        let mut table = Table::new(&mut frames, &meta.own_code);
        for (key, amount) in std::mem::take(&mut self.totals) {
            table.restore(Key { stack: key.stack.iter().map(|id| own_ids[id.index()]).collect(), ..key }, amount);
        }
        table.add_allocated(increments, total_weight);
        self.totals = table.samples.iter().map(|sample| (sample.key.clone(), sample.allocated)).collect();
        (self.frames, self.is_worn) = (table.frames.clone(), table.is_worn());
        table.add_in_use(in_use);

        if table.has_folded {
            meta.notes
                .push(format!("To fit a profile store, light stacks are under {OTHER_STACKS}. The totals are right."));
        }
        if table.samples.iter().any(|sample| is_folded(&sample.key.labels)) {
            meta.notes.push("Light values of labels are under [other], in part or in whole.".to_owned());
        }
        let mut scrape = Profile { meta, frames: table.frames, sites: Vec::new() };
        let (views, no_thread) = ([memory.allocated(), memory.in_use(&scrape)], Arc::default());
        for sample in table.samples {
            let mut site = Site { stack: sample.key.stack, labels: sample.key.labels, ..Site::default() };
            for (view, Amount { objects, bytes }) in views.into_iter().zip([sample.allocated, sample.in_use]) {
                site.add(view, &no_thread, Estimate { objects, bytes, ..Estimate::default() });
            }
            site.rows.retain(|row| !row.estimate.is_empty());
            scrape.sites.extend((!site.rows.is_empty()).then_some(site));
        }
        scrape
    }
}

fn run_id(meta: &Meta, memory: Memory) -> RunId {
    let native = meta.native.as_ref().filter(|_| memory == Memory::Native);
    (meta.pid, meta.started_unix_millis, meta.run_id, native.map_or(0, |native| native.started_millis))
}

fn meta(profiles: &[Arc<Profile>], memory: Memory) -> Meta {
    let mut meta = Meta::default();
    let mut notes = BTreeSet::new();
    for profile in profiles {
        let native = profile.meta.native.as_ref().filter(|_| memory == Memory::Native);
        let interval_bytes = native.map_or(profile.meta.stats.interval_bytes, |native| native.interval_bytes);
        meta.stats.interval_bytes = meta.stats.interval_bytes.max(interval_bytes);
        meta.own_code.extend(&profile.meta.own_code);
        notes.extend(native.map_or_else(|| profile.meta.notes.clone(), NativeReport::caveats));
        if !memory.is_followed(profile) {
            meta.notes = vec!["Where sampling has stopped, what is in use is not known, and is left out.".to_owned()];
        }
    }
    if let [first, others @ ..] = profiles
        && others.iter().all(|other| other.meta.program == first.meta.program)
    {
        meta.program = shortened(&first.meta.program);
    }
    let what = if memory == Memory::Heap { "the heap" } else { "native memory" };
    meta.notes.push(format!(
        "This is a scrape of {what}, with no classes, threads, ages or error bars. For those, add full=1 to its address."
    ));
    meta.notes.extend(notes.iter().take(MAX_NOTES).map(|note| shortened(note)));
    meta
}
