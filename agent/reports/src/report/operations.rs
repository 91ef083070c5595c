//! Figures per operation, and the profiles that know how many operations they cover.

use heapmon_model::profile::{Meta, Profile, View};
use heapmon_model::units::{human_bytes, human_count};

use super::delta::{OtherRun, delta};
use super::merge::Merger;

/// What the figures of `view` are to be divided by. Only what adds up over a run has a cost per operation.
pub fn operations(meta: &Meta, view: View) -> Option<f64> {
    meta.operations.filter(|&count| count > 0 && view.is_cumulative()).map(|count| count as f64)
}

/// As `human_bytes`, for an average, which has fractions of a byte.
pub fn mean_bytes(bytes: f64) -> String {
    if bytes.abs() < 99.95 { format!("{} B", mean_count(bytes)) } else { human_bytes(bytes) }
}

pub fn mean_count(count: f64) -> String {
    match count.abs() {
        0.0 => "0".to_owned(),
        ..0.9995 => format!("{count:.3}"),
        ..9.995 => format!("{count:.2}"),
        ..99.95 => format!("{count:.1}"),
        _ => human_count(count),
    }
}

/// Makes `profile` look as if it had done as many operations as `other`, for a report that has no units of its own.
pub fn scale_to(profile: &mut Profile, other: &Meta) {
    let (Some(own), Some(wanted)) = (operations(&profile.meta, View::Alloc), operations(other, View::Alloc)) else {
        return;
    };
    let rows = profile.sites.iter_mut().flat_map(|site| &mut site.rows).filter(|row| row.view.is_cumulative());
    rows.for_each(|row| row.estimate = row.estimate.scaled(wanted / own));
    let (own, wanted) = (human_count(own), human_count(wanted));
    profile.meta.notes.push(format!("Allocation is scaled from {own} operations to the other profile's {wanted}."));
    // Scaled samples no longer cancel with those of the same run.
    (profile.meta.pid, profile.meta.operations) = (0, other.operations);
}

/// What was allocated between two profiles of one run, in that many operations.
pub fn stretch(earlier: &Profile, later: &Profile, operations: u64) -> Result<Profile, OtherRun> {
    let mut profile = delta(earlier, later)?;
    for site in &mut profile.sites {
        site.rows.retain(|row| matches!(row.view, View::Alloc | View::NativeAlloc));
        site.lifetimes = None;
    }
    profile.sites.retain(|site| !site.rows.is_empty());
    let meta = &mut profile.meta;
    meta.stats.samples = later.meta.stats.samples.saturating_sub(earlier.meta.stats.samples);
    (meta.operations, meta.notes) = (Some(operations), later.meta.notes.clone());
    // Objects from before the stretch are not its subject.
    (meta.late_start, meta.unproved_bytes) = (false, None);
    Ok(profile)
}

/// Two stretches as one, whichever JVMs they were in.
pub fn join_stretches(first: Profile, second: Profile) -> Profile {
    let duration_millis = first.meta.duration_millis.saturating_add(second.meta.duration_millis);
    let mut notes = first.meta.notes.clone();
    notes.extend(second.meta.notes.iter().filter(|note| !first.meta.notes.contains(note)).cloned());
    let mut merger = Merger::default();
    [first, second].into_iter().for_each(|profile| merger.add(profile));
    let sum = merger.finish();
    Profile { meta: Meta { duration_millis, notes, ..sum.meta }, ..sum }
}
