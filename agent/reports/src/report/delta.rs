//! What happened between two profiles of one JVM, as a profile.

use heapmon_model::profile::{Estimate, Lifetimes, Meta, Profile, Row, Site, View};
use heapmon_model::units::human_millis;

use super::diff::{Side, changes, folded_between, is_same_run, pair_up};
use super::garbage::unproved_bytes;
use super::{Change, add_lifetimes};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("sampling was started afresh between the two profiles; try again")]
pub struct OtherRun;

/// `later` minus `earlier`, as Go's `seconds=` gives it: the in-use views hold changes, which may be negative.
///
/// It has no `garbage`, `frequent` or `peak`, and no survivors or histories, since those do not subtract.
pub fn delta(earlier: &Profile, later: &Profile) -> Result<Profile, OtherRun> {
    if !is_same_run(&earlier.meta, &later.meta) || earlier.meta.duration_millis > later.meta.duration_millis {
        return Err(OtherRun);
    }
    let (frames, pairs) = pair_up(earlier, later);
    let mut sites = Vec::new();
    for pair in pairs {
        let mut rows = Vec::new();
        for view in View::ALL.into_iter().filter(|view| !matches!(view, View::Garbage | View::Frequent | View::Peak)) {
            // Before the first collection, what is in use is all that is live.
            let earlier_view = if view == View::Cached { earlier.in_use_view() } else { view };
            let sides = [Side::new(earlier, earlier_view, &pair.before), Side::new(later, view, &pair.after)];
            let changed = changes(&sides).into_iter().filter(|(_, change)| change.bytes().abs() >= 0.5);
            rows.extend(changed.map(|(thread, change)| Row { view, thread, estimate: estimate(change) }));
        }
        rows.retain(|row| row.view != View::Cached || later.in_use_view() == View::Cached);
        let lifetimes = deaths_between(&pair.before, &pair.after);
        if !rows.is_empty() {
            sites.push(Site { rows, lifetimes, ..pair.site });
        }
    }
    let mut meta = meta(&earlier.meta, &later.meta);
    meta.unproved_bytes =
        Some(unproved_bytes(earlier, earlier.in_use_view()).max(unproved_bytes(later, later.in_use_view())) as u64);
    Ok(Profile { meta, frames, sites })
}

fn estimate(change: Change) -> Estimate {
    let samples = change.after.samples.abs_diff(change.before.samples);
    Estimate { objects: change.objects(), bytes: change.bytes(), variance: change.variance(), samples }
}

fn deaths_between(before: &[&Site], after: &[&Site]) -> Option<Box<Lifetimes>> {
    let [before, after] = [before, after].map(|sites| {
        let mut total = None;
        sites.iter().for_each(|site| add_lifetimes(&mut total, site));
        total
    });
    let (before, mut after) = (before.unwrap_or_default(), after?);
    let counts = after.bytes_by_collections.iter_mut().chain(&mut after.bytes_by_time);
    for (count, earlier) in counts.zip(before.bytes_by_collections.iter().chain(&before.bytes_by_time)) {
        *count = (*count - earlier).max(0.0);
    }
    Some(after)
}

fn meta(earlier: &Meta, later: &Meta) -> Meta {
    let since = |millis: u64| millis.saturating_sub(earlier.duration_millis);
    let duration_millis = since(later.duration_millis);
    let mut meta = Meta {
        // A pid and a start would make this look like a snapshot of a run.
        pid: 0,
        started_unix_millis: later.started_unix_millis.saturating_add(earlier.duration_millis),
        duration_millis,
        last_collection_millis: later.last_collection_millis.map(since),
        whole_heap_millis: None,
        whole_heap_twice_millis: None,
        peak_millis: None,
        traffic: Vec::new(),
        timeline: Vec::new(),
        ..later.clone()
    };
    meta.stats.coverage = later.stats.coverage.combine(earlier.stats.coverage, u64::saturating_sub);
    meta.notes.push(format!(
        "This covers only the last {}: \"in use\" is the change in that time, and the views garbage, frequent and \
         peak are left out.",
        human_millis(duration_millis)
    ));
    meta.notes.extend(folded_between(earlier, later));
    meta
}
