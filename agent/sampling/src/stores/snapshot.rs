//! Copies the stores out into a profile.

use std::sync::Arc;

use foldhash::HashMap;
use heapmon_model::profile::{
    Estimate, Extent, Frame, FrameId, HistoryPoint, Labels, Meta, Profile, Row, Site, Survivor, TimelinePoint, View,
};

use super::labels::Label;
use super::rows::row_key;
use super::selection::Selection;
use super::sites::SiteRecord;
use super::store_set::Stores;
use super::sweep_state::SweepState;
use crate::symbols::Symbols;

impl<H> Stores<H> {
    /// Every view, as of the last sweep. Sampling goes on meanwhile.
    pub fn snapshot(&self) -> Profile {
        self.snapshot_of(Extent::Whole)
    }

    pub fn snapshot_of(&self, extent: Extent) -> Profile {
        let state = self.state.lock();
        let (selection, mut seen, mut left_out_bytes) = (Selection::of(self, extent), 0usize, 0.0);
        let mut builder = Builder::new(&self.symbols, state.peak_sweep);
        self.for_each_tracked(|entry| {
            let (trace, estimate) = (&entry.trace, entry.trace.estimate());
            if !selection.has(&trace.site) {
                left_out_bytes += if entry.cached_since_sweep != 0 { estimate.bytes } else { 0.0 };
                return;
            }
            let (site, born_millis) = (builder.site(&trace.site), trace.born_millis);
            let survivor = Survivor { born_millis, bytes: estimate.bytes.round() as u64 };
            seen += 1;
            Extent::list(&mut builder.profile.sites[site].survivors, survivor, seen.is_multiple_of(selection.stride));
            let views = [
                (View::Live, true),
                (View::Cached, entry.cached_since_sweep != 0),
                (View::Peak, state.was_at_peak(entry)),
            ];
            for (view, _) in views.into_iter().filter(|&(_, holds)| holds) {
                builder.add(site, view, &trace.thread_name, estimate);
            }
        });
        let garbage = &state.garbage;
        let recent = garbage.ring.iter().map(|trace| (View::Garbage, trace, 1.0));
        let frequent = garbage.reservoir.iter().map(|trace| (View::Frequent, trace, garbage.reservoir_scale()));
        for (view, trace, scale) in recent.chain(frequent).filter(|(_, trace, _)| selection.has(&trace.site)) {
            let site = builder.site(&trace.site);
            builder.add(site, view, &trace.thread_name, Estimate::of_sample(trace.size_bytes, trace.weight * scale));
        }
        for record in self.sites.all().into_iter().filter(|record| selection.has(record)) {
            let (site, per_byte) = (builder.site(&record), record.totals.lock().survival.variance_per_byte());
            for row in builder.profile.sites[site].rows.iter_mut().filter(|row| row.view != View::Alloc) {
                row.estimate.variance = row.estimate.variance.max(row.estimate.bytes * per_byte);
            }
        }

        let mut profile = builder.profile;
        profile.sites.retain(|site| !site.rows.is_empty());
        profile.sites.iter_mut().for_each(|site| site.survivors.sort_by_key(|survivor| survivor.born_millis));
        profile.meta = self.meta(&state);
        profile.meta.notes.extend(selection.note);
        if state.epoch.cycles > 0 {
            self.end_histories(&mut profile, &state, left_out_bytes);
        }
        profile
    }

    fn meta(&self, state: &SweepState) -> Meta {
        let stats = self.stats_by(state);
        Meta {
            last_collection_millis: (state.epoch.cycles > 0).then_some(state.epoch.millis),
            whole_heap_millis: state.epoch.whole_heap_millis,
            whole_heap_twice_millis: Some(state.whole_heap_twice_millis),
            traffic: state.traffic.points.clone(),
            peak_millis: (state.peak_sweep != 0).then_some(state.peak_millis),
            timeline: state.timeline.points().to_vec(),
            notes: self.notes(&stats),
            stats,
            ..Meta::default()
        }
    }

    /// The timeline passes over collections that follow each other closely, but a profile should end at the last.
    fn end_histories(&self, profile: &mut Profile, state: &SweepState, left_out_bytes: f64) {
        let end = self.timeline_point(&state.epoch, profile.total(View::Cached).bytes + left_out_bytes);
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
}

struct Builder<'a> {
    symbols: &'a Symbols,
    peak_sweep: u32,
    profile: Profile,
    /// Records are folded away only under the sweep state's lock, so their addresses are stable here.
    site_indexes: HashMap<*const SiteRecord, usize>,
    frame_ids: HashMap<FrameId, FrameId>,
    labels: HashMap<Box<[Label]>, Labels>,
    /// By site and [`row_key`], for the views that traces add to.
    row_indexes: HashMap<(usize, usize), usize>,
}

impl<'a> Builder<'a> {
    fn new(symbols: &'a Symbols, peak_sweep: u32) -> Self {
        let (site_indexes, frame_ids, labels, row_indexes) = Default::default();
        Self { symbols, peak_sweep, profile: Profile::default(), site_indexes, frame_ids, labels, row_indexes }
    }

    fn add(&mut self, site: usize, view: View, thread: &Arc<str>, estimate: Estimate) {
        let rows = &mut self.profile.sites[site].rows;
        let index = *self.row_indexes.entry((site, row_key(view, thread))).or_insert_with(|| {
            rows.push(Row { view, thread: thread.clone(), estimate: Estimate::default() });
            rows.len() - 1
        });
        rows[index].estimate += estimate;
    }

    /// Returns the site's index in the profile.
    fn site(&mut self, record: &Arc<SiteRecord>) -> usize {
        let Self { symbols, peak_sweep, profile, site_indexes, frame_ids, labels, row_indexes } = self;
        *site_indexes.entry(Arc::as_ptr(record)).or_insert_with(|| {
            let own_id =
                |&id: &FrameId| *frame_ids.entry(id).or_insert_with(|| push(&mut profile.frames, symbols.frame(id)));
            let stack = record.stack().iter().map(own_id).collect();
            let totals = record.totals.lock();
            let is_current = |row: &&Row| row.view != View::Peak || totals.peak_sweep == *peak_sweep;
            let rows: Vec<Row> = totals.rows.all().iter().filter(is_current).cloned().collect();
            for (index, row) in rows.iter().enumerate().filter(|(_, row)| row.view == View::Peak) {
                row_indexes.insert((profile.sites.len(), row_key(row.view, &row.thread)), index);
            }
            profile.sites.push(Site {
                stack,
                class: symbols.class(record.class()),
                labels: labels.entry(record.labels().into()).or_insert_with_key(|all| Label::resolve(all)).clone(),
                rows,
                survivors: Vec::new(),
                history: totals.history.clone(),
                record_sizes: totals.record_sizes.clone(),
                lifetimes: totals.lifetimes.clone(),
            });
            profile.sites.len() - 1
        })
    }
}

fn push(frames: &mut Vec<Frame>, frame: Frame) -> FrameId {
    frames.push(frame);
    FrameId(frames.len() as u32 - 1)
}
