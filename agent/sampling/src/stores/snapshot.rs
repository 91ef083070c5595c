//! Copies the stores out into a profile.

use std::sync::Arc;

use foldhash::HashMap;
use heapmon_model::profile::{
    Estimate, Frame, FrameId, HistoryPoint, Meta, Profile, Site, Stats, Survivor, TimelinePoint, View,
};

use super::sites::SiteRecord;
use super::store_set::Stores;
use super::sweep_state::SweepState;
use super::thread_names::OTHER_THREADS;
use super::trace::Trace;
use crate::symbols::Symbols;

impl<H> Stores<H> {
    /// Every view, as of the last sweep. Sampling goes on meanwhile.
    pub fn snapshot(&self) -> Profile {
        let state = self.state.lock();
        let mut builder = Builder::new(&self.symbols, state.peak_sweep);
        self.for_each_tracked(|entry| {
            let Trace { site, thread_name, born_millis, .. } = &entry.trace;
            let (site, estimate) = (builder.site(site), entry.trace.estimate());
            site.survivors.push(Survivor { born_millis: *born_millis, bytes: estimate.bytes.round() as u64 });
            let views = [
                (View::Live, true),
                (View::Cached, entry.cached_since_sweep != 0),
                (View::Peak, state.was_at_peak(entry)),
            ];
            views.into_iter().filter(|&(_, holds)| holds).for_each(|(view, _)| add(site, view, thread_name, estimate));
        });
        for trace in &state.garbage.ring {
            add(builder.site(&trace.site), View::Garbage, &trace.thread_name, trace.estimate());
        }
        for trace in &state.garbage.reservoir {
            let estimate = Estimate::of_sample(trace.size_bytes, trace.weight * state.garbage.reservoir_scale());
            add(builder.site(&trace.site), View::Frequent, &trace.thread_name, estimate);
        }
        for record in self.sites.all() {
            builder.site(&record);
        }

        let mut profile = builder.profile;
        profile.sites.retain(|site| !site.rows.is_empty());
        profile.sites.iter_mut().for_each(|site| site.survivors.sort_by_key(|survivor| survivor.born_millis));
        profile.meta = self.meta(&state);
        if state.epoch.cycles > 0 {
            self.end_histories(&mut profile, &state);
        }
        profile
    }

    fn meta(&self, state: &SweepState) -> Meta {
        let stats = self.stats_by(state);
        Meta {
            last_collection_millis: (state.epoch.cycles > 0).then_some(state.epoch.millis),
            whole_heap_millis: state.epoch.whole_heap_millis,
            peak_millis: (state.peak_sweep != 0).then_some(state.peak_millis),
            timeline: state.timeline.points().to_vec(),
            notes: self.notes(&stats),
            stats,
            ..Meta::default()
        }
    }

    /// The timeline passes over collections that follow each other closely, but a profile should end at the last.
    fn end_histories(&self, profile: &mut Profile, state: &SweepState) {
        let end = self.timeline_point(&state.epoch, profile.total(View::Cached).bytes);
        let same_collection = profile.meta.timeline.pop_if(|last| last.millis == end.millis);
        let allocated_bytes = same_collection.unwrap_or(end).allocated_bytes;
        profile.meta.timeline.push(TimelinePoint { allocated_bytes, ..end });
        for site in &mut profile.sites {
            let bytes = site.total(View::Cached).bytes.round() as u64;
            site.history.pop_if(|last| last.millis == end.millis);
            if site.history.last().map_or(0, |last| last.bytes) != bytes {
                site.history.push(HistoryPoint { millis: end.millis, bytes });
            }
        }
    }

    fn notes(&self, stats: &Stats) -> Vec<String> {
        let mut notes = Vec::new();
        if stats.dropped_samples > 0 && self.retention.is_none() {
            notes.push(format!(
                "{} of {} samples were thinned out at the memory cap. Totals stay unbiased, and error bars are wider.",
                stats.dropped_samples, stats.samples
            ));
        }
        if stats.coarsened_samples > 0 {
            notes.push(format!(
                "{} of {} samples had their stacks shortened at the memory cap. Raise `memory` to keep them whole.",
                stats.coarsened_samples, stats.samples
            ));
        }
        if self.symbols.refusals() > 0 {
            notes.push("Some frames or classes have no name, because of the memory cap. Raise `memory`.".to_owned());
        }
        let (asked, held) = (self.limits.garbage_capacity, self.limits.affordable_garbage());
        if held < asked {
            notes.push(format!("Each garbage store holds {held} traces, not {asked}, because of the memory cap."));
        }
        notes
    }
}

/// Keeps a site to a bounded number of rows, however many threads have traces there.
fn add(site: &mut Site, view: View, thread: &Arc<str>, estimate: Estimate) {
    const MAX_ROWS: usize = 1024;
    let is_known = || site.rows.iter().any(|row| row.view == view && row.thread == *thread);
    let has_room = site.rows.len() < MAX_ROWS || is_known();
    site.add(view, if has_room { thread } else { &OTHER_THREADS }, estimate);
}

struct Builder<'a> {
    symbols: &'a Symbols,
    peak_sweep: u32,
    profile: Profile,
    /// Records are folded away only under the sweep state's lock, so their addresses are stable here.
    site_indexes: HashMap<*const SiteRecord, usize>,
    frame_ids: HashMap<FrameId, FrameId>,
}

impl<'a> Builder<'a> {
    fn new(symbols: &'a Symbols, peak_sweep: u32) -> Self {
        let (site_indexes, frame_ids) = Default::default();
        Self { symbols, peak_sweep, profile: Profile::default(), site_indexes, frame_ids }
    }

    fn site(&mut self, record: &Arc<SiteRecord>) -> &mut Site {
        let Self { symbols, peak_sweep, profile, site_indexes, frame_ids } = self;
        let index = *site_indexes.entry(Arc::as_ptr(record)).or_insert_with(|| {
            let own_id =
                |&id: &FrameId| *frame_ids.entry(id).or_insert_with(|| push(&mut profile.frames, symbols.frame(id)));
            let stack = record.stack().iter().map(own_id).collect();
            let mut totals = record.totals.lock();
            totals.follow_peak(*peak_sweep);
            profile.sites.push(Site {
                stack,
                class: symbols.class(record.class()),
                rows: totals.rows.clone(),
                survivors: Vec::new(),
                history: totals.history.clone(),
                lifetimes: totals.lifetimes.clone(),
            });
            profile.sites.len() - 1
        });
        &mut profile.sites[index]
    }
}

fn push(frames: &mut Vec<Frame>, frame: Frame) -> FrameId {
    frames.push(frame);
    FrameId(frames.len() as u32 - 1)
}
