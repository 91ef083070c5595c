//! Adding up the profiles of many JVMs.

use std::collections::{BTreeMap, BTreeSet};

use heapmon_model::native::NativeReport;
use heapmon_model::profile::{
    JVM_EXITED, Meta, NativeLosses, OwnCode, Profile, Row, Site, StackStats, State, Stats, Tracking, View,
};

use super::garbage::unproved_bytes;
use super::{SiteIndex, add_lifetimes, add_up, is_same_run};

/// Takes profiles one at a time, and keeps no stack twice.
///
/// A later profile of a run holds all that an earlier one does, so only the latest of each run counts.
///
/// The sum has no survivors, histories or timeline: each JVM has its own clock, so together they would show trends
/// that none of them has.
#[derive(Default)]
pub struct Merger {
    index: SiteIndex,
    /// By place; their stacks and classes are still in the index.
    sites: Vec<Site>,
    metas: Vec<Meta>,
    /// These stay out of the sum until the end, since a later profile may replace them.
    runs: Vec<Addend>,
    replaced: usize,
}

/// What a profile adds to the sum.
struct Addend {
    meta: Meta,
    /// Each has its place, and only rows and lifetimes.
    sites: Vec<(usize, Site)>,
}

impl Merger {
    pub fn add(&mut self, profile: Profile) {
        let same_run = self.runs.iter().position(|run| is_same_run(&run.meta, &profile.meta));
        self.replaced += usize::from(same_run.is_some());
        if same_run.is_some_and(|at| self.runs[at].meta.duration_millis > profile.meta.duration_millis) {
            return;
        }
        let addend = self.addend(profile);
        match same_run {
            Some(at) => self.runs[at] = addend,
            None if addend.meta.pid == 0 => self.add_to_sum(addend),
            None => self.runs.push(addend),
        }
    }

    fn addend(&mut self, profile: Profile) -> Addend {
        let places = self.index.place(&profile.frames, &profile.sites);
        let in_use = profile.in_use_view();
        let unproved_bytes = profile.meta.unproved_bytes.or_else(|| Some(unproved_bytes(&profile, in_use) as u64));
        let figures = profile.sites.into_iter().map(|site| {
            // The sum's `cached` is what each profile has in use, whether it has seen a collection or not.
            let in_use_rows = site.rows.iter().filter(|row| row.view == in_use);
            let mut rows: Vec<_> = in_use_rows.map(|row| Row { view: View::Cached, ..row.clone() }).collect();
            rows.extend(site.rows.into_iter().filter(|row| row.view != View::Cached));
            Site { rows, lifetimes: site.lifetimes, ..Site::default() }
        });
        let sites = places.into_iter().zip(figures).collect();
        Addend { meta: Meta { timeline: Vec::new(), unproved_bytes, ..profile.meta }, sites }
    }

    fn add_to_sum(&mut self, addend: Addend) {
        for (place, site) in addend.sites {
            self.sites.resize_with(self.sites.len().max(place + 1), Site::default);
            let sum = &mut self.sites[place];
            add_lifetimes(&mut sum.lifetimes, &site);
            sum.rows.extend(site.rows);
            add_up(&mut sum.rows);
        }
        self.metas.push(addend.meta);
    }

    pub fn finish(mut self) -> Profile {
        std::mem::take(&mut self.runs).into_iter().for_each(|run| self.add_to_sum(run));
        let site_count = self.sites.iter().filter(|site| !site.rows.is_empty()).count();
        let meta = meta(&self.metas, self.replaced, site_count);
        let (frames, mut sites) = self.index.into_empty_sites();
        for (site, sum) in sites.iter_mut().zip(self.sites) {
            (site.rows, site.lifetimes) = (sum.rows, sum.lifetimes);
            site.rows.retain(|row| row.view != View::Cached || meta.last_collection_millis.is_some());
        }
        sites.retain(|site| !site.rows.is_empty());
        Profile { meta, frames, sites }
    }
}

fn meta(metas: &[Meta], replaced: usize, sites: usize) -> Meta {
    let common = |field: fn(&Meta) -> &String| match metas {
        [first, others @ ..] if others.iter().all(|other| field(other) == field(first)) => field(first).clone(),
        _ => String::new(),
    };
    let duration_millis = metas.iter().map(|meta| meta.duration_millis).max().unwrap_or(0);
    let collection_ages =
        metas.iter().filter_map(|meta| Some(meta.duration_millis.saturating_sub(meta.last_collection_millis?)));
    let is_shared = |&(key, value): &(&str, &str)| metas.iter().all(|meta| meta.labels.value(key) == value);
    let mut own_code = OwnCode::default();
    metas.iter().for_each(|meta| own_code.extend(&meta.own_code));
    let unreleased: BTreeSet<_> = metas.iter().flat_map(|meta| meta.unreleased_buffers.clone()).collect();
    Meta {
        own_code,
        labels: metas.iter().take(1).flat_map(|first| first.labels.iter()).filter(is_shared).collect(),
        unreleased_buffers: Vec::from_iter(unreleased),
        program: common(|meta| &meta.program),
        jvm: common(|meta| &meta.jvm),
        collector: common(|meta| &meta.collector),
        started_unix_millis: metas.iter().map(|meta| meta.started_unix_millis).min().unwrap_or(0),
        duration_millis,
        operations: metas.iter().map(|meta| meta.operations).reduce(|a, b| Some(a?.saturating_add(b?))).flatten(),
        last_collection_millis: collection_ages.max().map(|oldest| duration_millis - oldest),
        late_start: metas.iter().any(|meta| meta.late_start),
        foreign: metas.iter().any(|meta| meta.foreign),
        unproved_bytes: Some(metas.iter().filter_map(|meta| meta.unproved_bytes).fold(0, u64::saturating_add)),
        resources: resources(metas),
        notes: notes(metas, replaced),
        stats: stats(metas, sites),
        ..Meta::default()
    }
}

/// Each view's largest interval, and all of its gaps.
fn resources(metas: &[Meta]) -> Vec<Tracking> {
    let of_view = |view: View| {
        let all: Vec<_> = metas.iter().filter_map(|meta| meta.tracking(view)).collect();
        let mut gaps: BTreeSet<String> = all.iter().flat_map(|tracking| tracking.gaps.clone()).collect();
        if all.len() < metas.len() {
            gaps.insert(format!("{} of the profiles do not have this view.", metas.len() - all.len()));
        }
        let interval_bytes = all.iter().map(|tracking| tracking.interval_bytes).max()?;
        Some(Tracking { view: view.name().to_owned(), interval_bytes, gaps: Vec::from_iter(gaps) })
    };
    View::ALL.into_iter().filter_map(of_view).collect()
}

fn notes(metas: &[Meta], replaced: usize) -> Vec<String> {
    let profiles = |count: usize| if count == 1 { "1 profile".to_owned() } else { format!("{count} profiles") };
    let mut notes = vec![format!(
        "This is the sum of {}. It has no history, its peak adds up their peaks, and the collection is the \
         oldest of theirs.",
        profiles(metas.len())
    )];
    let uncollected = metas.iter().filter(|meta| meta.last_collection_millis.is_none() && !meta.foreign).count();
    if (1..metas.len()).contains(&uncollected) {
        notes.push(format!("{uncollected} of them had seen no collection, so their garbage counts as in use."));
    }
    if replaced > 0 {
        notes.push(format!("Only the latest profile of each run counts, which leaves out {}.", profiles(replaced)));
    }
    if metas.windows(2).any(|pair| pair[0].stats.interval_bytes != pair[1].stats.interval_bytes) {
        notes.push("They were sampled at different intervals, of which the largest is shown.".to_owned());
    }
    let has_stopped = |meta: &&Meta| !["", JVM_EXITED].contains(&&*meta.stats.stop_reason);
    if let stopped @ [first, ..] = &metas.iter().filter(has_stopped).collect::<Vec<_>>()[..] {
        let reason = first.stats.stop_reason.trim_end_matches('.');
        notes.push(format!("Sampling had stopped in {} of them, whose figures end there: {reason}.", stopped.len()));
    }
    let native_caveats = metas.iter().filter_map(|meta| meta.native.as_ref()).flat_map(NativeReport::caveats);
    for note in metas.iter().flat_map(|meta| meta.notes.clone()).chain(native_caveats) {
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
    notes
}

/// Counts are added up, and means are weighted by the samples behind them.
fn stats(metas: &[Meta], sites: usize) -> Stats {
    let all = || metas.iter().map(|meta| &meta.stats);
    let sum = |field: fn(&Stats) -> u64| all().map(field).fold(0, u64::saturating_add);
    let samples = sum(|stats| stats.samples);
    let mean = |field: fn(&Stats) -> f64| {
        all().map(|stats| field(stats) * (stats.samples as f64 / samples.max(1) as f64)).sum::<f64>()
    };
    let paths: BTreeSet<&str> = all().map(|stats| &*stats.stacks.path).filter(|path| !path.is_empty()).collect();
    let mut fallbacks = BTreeMap::<String, u64>::new();
    for (cause, count) in all().flat_map(|stats| &stats.stacks.fallbacks) {
        let total = fallbacks.entry(cause.clone()).or_default();
        *total = total.saturating_add(*count);
    }
    Stats {
        state: State::Stopped,
        interval_bytes: all().map(|stats| stats.interval_bytes).max().unwrap_or(0),
        jvm_interval_bytes: all().map(|stats| stats.jvm_interval_bytes).max().unwrap_or(0),
        coverage: all()
            .map(|stats| stats.coverage)
            .reduce(|a, b| a.combine(b, u64::saturating_add))
            .unwrap_or_default(),
        samples,
        live_samples: sum(|stats| stats.live_samples),
        collected_samples: sum(|stats| stats.collected_samples),
        dropped_samples: sum(|stats| stats.dropped_samples),
        coarsened_samples: sum(|stats| stats.coarsened_samples),
        unfollowed_samples: sum(|stats| stats.unfollowed_samples),
        unattributed_samples: sum(|stats| stats.unattributed_samples),
        folded_labels: sum(|stats| stats.folded_labels),
        refused_names: sum(|stats| stats.refused_names),
        lost_history_points: sum(|stats| stats.lost_history_points),
        undelivered_samples: sum(|stats| stats.undelivered_samples),
        mean_interval_bytes: mean(|stats| stats.mean_interval_bytes),
        mean_stack_depth: mean(|stats| stats.mean_stack_depth),
        sites: sites as u64,
        collections: sum(|stats| stats.collections),
        sweeps: sum(|stats| stats.sweeps),
        memory_bytes: sum(|stats| stats.memory_bytes),
        memory_cap_bytes: sum(|stats| stats.memory_cap_bytes),
        sampling_nanos: sum(|stats| stats.sampling_nanos),
        sweeping_nanos: sum(|stats| stats.sweeping_nanos),
        native_losses: all().filter_map(|stats| stats.native_losses).reduce(|a, b| NativeLosses {
            thinned_samples: a.thinned_samples.saturating_add(b.thinned_samples),
            shortened_stacks: a.shortened_stacks.saturating_add(b.shortened_stacks),
            retired_sites: a.retired_sites.saturating_add(b.retired_sites),
            merged_mappings: a.merged_mappings.saturating_add(b.merged_mappings),
        }),
        plain_jvmti: all().flat_map(|stats| stats.plain_jvmti.clone()).collect(),
        stacks: StackStats {
            path: Vec::from_iter(paths).join(" and "),
            walked: sum(|stats| stats.stacks.walked),
            fallbacks,
            verified: sum(|stats| stats.stacks.verified),
            mismatches: sum(|stats| stats.stacks.mismatches),
            ..StackStats::default()
        },
        ..Stats::default()
    }
}
