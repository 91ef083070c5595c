//! Sites with their frames named. Sites whose frames read the same become one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use heapmon_model::native::{NativeReport, SiteUsage, Usage};
use heapmon_model::profile::{Attribution, OwnCode, bytes_at};
use heapmon_model::profile::{Frame, FrameId, FrameKind, HistoryPoint, Labels, Profile, Site, Survivor, View};
use heapmon_sampling::stores::Label;
use heapmon_sampling::symbols::{OVERFLOW_FRAME, TRUNCATED_FRAME};

use super::snapshot::{TableSnapshot, Tally};
use super::symbolizer::Symbolizer;
use crate::host::Host;
use crate::tables::{Call, SiteKey};
use crate::{libraries, unwind};

/// The native report lists this many sites by size, and as many by change. The native views hold them all.
const REPORTED_SITES: usize = 50;
/// A listed site has at least this many of its frames, and goes on past the program's own line to its nearest callers.
const REPORTED_FRAMES: usize = 12;
const REPORTED_CALLERS: usize = 8;
const REPORTED_FILES: usize = 5;
const MAX_SURVIVORS: usize = 1024;

pub struct NamedSites<'a> {
    frames: FrameTable,
    groups: BTreeMap<Name, Vec<&'a Tally>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Name {
    library: String,
    is_own: bool,
    call: Call,
    stack: Vec<FrameId>,
}

#[derive(Default)]
struct FrameTable {
    frames: Vec<Frame>,
    ids: HashMap<Frame, FrameId>,
}

impl FrameTable {
    fn of(frames: Vec<Frame>) -> Self {
        Self { ids: frames.iter().cloned().zip((0..).map(FrameId)).collect(), frames }
    }

    fn intern(&mut self, frame: Frame) -> FrameId {
        *self.ids.entry(frame).or_insert_with_key(|frame| {
            self.frames.push(frame.clone());
            FrameId(self.frames.len() as u32 - 1)
        })
    }
}

impl<'a> NamedSites<'a> {
    /// The snapshot's parts must have been named.
    pub fn of(snapshot: &'a TableSnapshot, symbolizer: &Symbolizer, host: &dyn Host) -> Self {
        let mut named = NamedSites { frames: FrameTable::default(), groups: BTreeMap::new() };
        for tally in snapshot.tallies.iter().filter(|tally| !tally.is_stand_in) {
            let SiteKey { library, call, native, java, is_cut, is_summary, .. } = &*tally.site.key;
            let (native, is_cut) = if *is_summary { (&[][..], false) } else { (&native[..], *is_cut) };
            let library = libraries::get(*library);
            let in_library = || Frame { kind: FrameKind::Native, ..Frame::marker(&library.name) };
            let gap = (native.len() == unwind::MAX_FRAMES).then_some(&TRUNCATED_FRAME);
            let rest = gap.into_iter().chain(java).chain(is_cut.then_some(&OVERFLOW_FRAME));
            let frames = (native.is_empty().then(in_library).into_iter())
                .chain(native.iter().map(|address| symbolizer.frame(address)))
                .chain(rest.map(|&id| host.java_frame(id)));
            let stack = frames.map(|frame| named.frames.intern(frame)).collect();
            let name = Name { library: library.name.clone(), is_own: library.is_own, call: *call, stack };
            named.groups.entry(name).or_default().push(tally);
        }
        named
    }

    /// Leaves out heapmon's own sites, and the runtime's mappings: they would drown the rest, and grow by design.
    pub fn add_to(&self, profile: &mut Profile, host: &dyn Host, now_millis: u64) {
        let mut table = FrameTable::of(std::mem::take(&mut profile.frames));
        let any_thread = "".into();
        for (name, tallies) in &self.groups {
            let is_used = tallies.iter().any(|tally| !tally.record.allocated.is_empty());
            if !is_used || name.is_own || name.call.is_mapping() && host.is_runtime_library(&name.library) {
                continue;
            }
            let mut by_labels = BTreeMap::<Labels, Vec<&Tally>>::new();
            tallies
                .iter()
                .for_each(|tally| by_labels.entry(Label::resolve(&tally.site.key.labels)).or_default().push(tally));
            for (labels, tallies) in by_labels {
                let mut site = Site {
                    stack: name.stack.iter().map(|id| table.intern(self.frames.frames[id.index()].clone())).collect(),
                    class: name.call.name().into(),
                    labels,
                    survivors: survivors(&tallies),
                    history: history(&tallies, now_millis),
                    ..Site::default()
                };
                for tally in tallies {
                    site.add(View::NativeAlloc, &any_thread, tally.record.allocated);
                    if !tally.live.is_empty() {
                        site.add(View::Native, &any_thread, tally.live);
                    }
                }
                profile.sites.push(site);
            }
        }
        profile.frames = table.frames;
    }

    /// Lists the largest sites, and counts them all.
    pub fn list_in(&self, report: &mut NativeReport) {
        let has_baseline = report.baseline.is_some();
        let mut sites: Vec<(&Name, Usage, Usage)> = (self.groups.iter())
            .map(|(name, tallies)| {
                let baseline = tallies.iter().map(|tally| tally.record.baseline).sum();
                (name, tallies.iter().map(|tally| tally.usage()).sum(), baseline)
            })
            .filter(|(_, now, baseline): &(_, Usage, Usage)| now.size().max(baseline.size()) > (0, 0))
            .collect();
        report.live_site_count = sites.iter().filter(|(_, now, _)| now.size() > (0, 0)).count();
        if has_baseline {
            report.changed_site_count = sites.iter().filter(|(_, now, then)| now.distance(then) > (0, 0)).count();
        }
        sites.sort_by_key(|(_, now, _)| Reverse(now.size()));
        if let Some(rest) = sites.get_mut(REPORTED_SITES..) {
            rest.sort_by_key(|(_, now, baseline)| Reverse(now.distance(baseline)));
        }
        sites.truncate(if has_baseline { 2 * REPORTED_SITES } else { REPORTED_SITES });
        let attribution = Attribution::new(&self.frames.frames, &OwnCode::default());
        let describe = |(name, usage, baseline): (&Name, Usage, Usage)| {
            let frames = &self.frames.frames;
            let shown = REPORTED_FRAMES.max(attribution.line(&name.stack) + 1 + REPORTED_CALLERS);
            let named = name.stack.iter().take(shown).map(|id| frames[id.index()].to_string());
            let rest = (name.stack.len() > shown).then(|| format!("[{} more]", name.stack.len() - shown));
            SiteUsage {
                category: name.library.clone(),
                call: name.call.name().into(),
                frames: named.chain(rest).collect(),
                files: files(&self.groups[name]),
                usage,
                baseline: has_baseline.then_some(baseline),
            }
        };
        report.sites = sites.into_iter().map(describe).collect();
    }
}

fn files(tallies: &[&Tally]) -> Vec<String> {
    let mut resident = BTreeMap::<&str, u64>::new();
    tallies.iter().flat_map(|tally| &tally.files).for_each(|(path, bytes)| *resident.entry(path).or_default() += bytes);
    let mut paths = Vec::from_iter(resident);
    paths.sort_by_key(|&(_, bytes)| Reverse(bytes));
    paths.into_iter().take(REPORTED_FILES).map(|(path, _)| path.to_owned()).collect()
}

/// Past the limit, samples that were born one after another are listed as one.
fn survivors(tallies: &[&Tally]) -> Vec<Survivor> {
    let mut all: Vec<Survivor> = tallies.iter().flat_map(|tally| &tally.survivors).copied().collect();
    all.sort_unstable_by_key(|survivor| survivor.born_millis);
    let as_one = |run: &[Survivor]| Survivor { bytes: run.iter().map(|one| one.bytes).sum(), ..run[run.len() / 2] };
    all.chunks(all.len().div_ceil(MAX_SURVIVORS).max(1)).map(as_one).collect()
}

/// It ends with what is live now, however long ago the last point was recorded.
fn history(tallies: &[&Tally], now_millis: u64) -> Vec<HistoryPoint> {
    let moments: BTreeSet<u64> = tallies.iter().flat_map(|tally| &tally.history).map(|it| it.millis).collect();
    let in_use = |tally: &Tally, millis| bytes_at(&tally.history, millis);
    let sum_at = |millis| HistoryPoint { millis, bytes: tallies.iter().map(|tally| in_use(tally, millis)).sum() };
    let mut points: Vec<_> = moments.range(..now_millis).copied().map(sum_at).collect();
    let bytes = tallies.iter().flat_map(|tally| &tally.survivors).map(|survivor| survivor.bytes).sum();
    if bytes != bytes_at(&points, now_millis) {
        points.push(HistoryPoint { millis: now_millis, bytes });
    }
    points
}
