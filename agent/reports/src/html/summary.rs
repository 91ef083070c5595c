//! The top of the page: what was profiled, the notes, the headline figures and the heap over time.

use std::time::{Duration, UNIX_EPOCH};

use heapmon_model::native::NativeReport;
use heapmon_model::profile::{JVM_EXITED, Meta, Profile, Site, View};
use heapmon_model::units::{human_bytes, human_count, human_millis};
use serde::Serialize;

use crate::report::garbage::{self, is_notable, unproved_bytes};
use crate::report::{Change, Diff, describe_run, notes};

/// The last date that can be written with a year of four digits.
const MAX_UNIX_MILLIS: u64 = 253_402_300_799_000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    title: String,
    facts: Vec<String>,
    notes: Vec<String>,
    headlines: Vec<Headline>,
    timeline: Vec<(u64, u64, u64, bool)>,
    errors_known: bool,
    /// Whether a collection of the whole heap would change the figures.
    needs_collection: bool,
    /// Of a JVM that may still be running.
    pid: Option<u32>,
}

#[derive(Default, Serialize)]
struct Headline {
    label: &'static str,
    figure: String,
    margin: String,
    remark: String,
    /// A class in the style sheet.
    tone: &'static str,
}

impl Summary {
    pub fn of(profile: &Profile, lead: View) -> Self {
        let meta = &profile.meta;
        let in_use = profile.in_use_view();
        let garbage = garbage::note(meta, unproved_bytes(profile, in_use), profile.total(in_use).bytes);
        let gaps = meta.tracking(lead).into_iter().flat_map(|tracking| tracking.gaps.clone());
        let points = meta.timeline.iter();
        Self {
            title: title(meta),
            facts: vec![facts(meta)],
            needs_collection: garbage.is_some() || (meta.last_collection_millis.is_none() && meta.pid != 0),
            pid: (meta.pid != 0 && meta.stats.stop_reason != JVM_EXITED && meta.death_note().is_none())
                .then_some(meta.pid),
            notes: caveats(profile).into_iter().chain(garbage).chain(gaps).collect(),
            headlines: headlines(profile, lead),
            timeline: points.map(|at| (at.millis, at.in_use_bytes, at.allocated_bytes, at.whole_heap)).collect(),
            errors_known: !meta.foreign,
        }
    }

    /// The first of `diffs` is of what is in use.
    pub fn of_diff(before: &Profile, after: &Profile, diffs: &[Diff], lead: View) -> Self {
        let [notes_before, notes_after] = [before, after].map(caveats);
        let mut all_notes: Vec<_> = notes_before.iter().filter(|note| notes_after.contains(note)).cloned().collect();
        let mut all_facts = Vec::new();
        for (side, profile, notes) in [("Before", before, notes_before), ("After", after, notes_after)] {
            let own: Vec<_> = notes.into_iter().filter(|note| !all_notes.contains(note)).collect();
            all_notes.extend(own.iter().map(|note| format!("{side}: {note}")));
            let facts = facts(&profile.meta);
            all_facts.extend((!facts.is_empty()).then(|| format!("{side}: {facts}")));
        }
        all_notes.extend(diffs[0].notes(before, after));
        let total_of = |view| diffs.iter().find(|diff| diff.after_view == view).map(Diff::total);
        let mut headlines = vec![in_use(before, "In use before"), in_use(after, "In use after")];
        if diffs[0].has_garbage() {
            let total = diffs[0].total();
            let figure = signed(total.unproved_bytes());
            let remark = "the rest of the change".to_owned();
            let unproved = Headline { label: "May be garbage", figure, remark, ..Headline::default() };
            headlines.extend([change("Proved change", total), unproved]);
        } else {
            headlines.push(change("Change in use", diffs[0].total()));
        }
        if let Some(native) = total_of(View::Native) {
            headlines
                .insert(if lead.is_native() { 0 } else { headlines.len() }, change("Change in native memory", native));
        }
        if let Some(((_, _, label, _), total)) = resource_labels(lead).zip(total_of(lead)) {
            headlines.insert(0, change(label, total));
        }
        headlines.push(change("Change in allocated", total_of(View::Alloc).unwrap_or_default()));
        let [from, to] = [before, after].map(|profile| title(&profile.meta));
        Self {
            title: if from == to { format!("Changes in {to}") } else { format!("{from} → {to}") },
            facts: all_facts,
            notes: all_notes,
            headlines,
            timeline: Vec::new(),
            errors_known: !before.meta.foreign && !after.meta.foreign,
            needs_collection: false,
            pid: None,
        }
    }
}

/// The page shows every view, so it needs the notes on all of them.
fn caveats(profile: &Profile) -> Vec<String> {
    let mut all = notes(profile, profile.in_use_view());
    let native = profile.meta.native.iter().flat_map(NativeReport::caveats);
    all.extend(native.filter(|note| !profile.meta.notes.contains(note)));
    all
}

fn title(meta: &Meta) -> String {
    if meta.program.is_empty() { "Heap profile".to_owned() } else { meta.program.clone() }
}

fn facts(meta: &Meta) -> String {
    let run = describe_run(&Meta { program: String::new(), ..meta.clone() });
    let taken_millis = meta.started_unix_millis.saturating_add(meta.duration_millis);
    let taken = (meta.started_unix_millis > 0 && taken_millis <= MAX_UNIX_MILLIS).then(|| {
        let moment = humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(taken_millis));
        moment.to_string().replace('T', " ").replace('Z', " UTC")
    });
    (!run.is_empty()).then_some(run).into_iter().chain(taken).collect::<Vec<_>>().join(" · ")
}

fn headlines(profile: &Profile, lead: View) -> Vec<Headline> {
    let meta = &profile.meta;
    let rate = match meta.duration_millis {
        0 => String::new(),
        millis => format!("{}/s", human_bytes(profile.total(View::Alloc).bytes * 1000.0 / millis as f64)),
    };
    let exact =
        meta.stats.coverage.allocated_bytes.map(|bytes| format!("; the JVM counts {}", human_bytes(bytes as f64)));
    let has_native = profile.sites.iter().any(Site::is_native);
    let mut headlines =
        vec![in_use(profile, if has_native || lead.kind().is_resource() { "Heap in use" } else { "In use" })];
    headlines.extend(proved_alive(profile));
    if has_native {
        let native = total(profile, "Native memory in use", View::Native, "malloc and mappings".to_owned());
        headlines.insert(if lead.is_native() { 0 } else { headlines.len() }, native);
    }
    if let Some((_, label, _, measure)) = resource_labels(lead) {
        let count = lead.kind().counted(profile.total(lead).objects);
        headlines.insert(0, total(profile, label, lead, format!("the {measure} of {count}")));
    }
    headlines.push(total(profile, "Allocated", View::Alloc, rate + &exact.unwrap_or_default()));
    if let Some(millis) = meta.peak_millis {
        let doubt = if garbage::is_peak_proved(profile) { "" } else { "; may include garbage" };
        headlines.push(total(profile, "Peak", View::Peak, format!("{} into the run{doubt}", human_millis(millis))));
    }
    if !meta.foreign {
        headlines.push(Headline {
            label: "Samples",
            figure: human_count(meta.stats.samples as f64),
            remark: match meta.stats.collections {
                1 => "over 1 collection".to_owned(),
                count => format!("over {count} collections"),
            },
            ..Headline::default()
        });
    }
    headlines
}

/// The view, its headline, that of its change, and what its bytes are.
fn resource_labels(view: View) -> Option<(View, &'static str, &'static str, &'static str)> {
    let all = [
        (View::Classes, "Classes", "Change in classes", "metadata"),
        (View::Threads, "Threads", "Change in threads", "stacks"),
        (View::Direct, "Direct buffers", "Change in direct buffers", "capacity"),
    ];
    all.into_iter().find(|labels| labels.0 == view)
}

fn in_use(profile: &Profile, label: &'static str) -> Headline {
    let view = profile.in_use_view();
    let (bytes, unproved) = (profile.total(view).bytes, unproved_bytes(profile, view));
    let remark = match view {
        View::Cached if is_notable(unproved, bytes) => format!("of which {} may be garbage", human_bytes(unproved)),
        _ => collection_age(&profile.meta),
    };
    total(profile, label, view, remark)
}

/// Only where that is not all that is in use.
fn proved_alive(profile: &Profile) -> Option<Headline> {
    let (meta, view) = (&profile.meta, profile.in_use_view());
    let (bytes, unproved) = (profile.total(view).bytes, unproved_bytes(profile, view));
    let age = human_millis(meta.duration_millis.saturating_sub(meta.whole_heap_millis?));
    is_notable(unproved, bytes).then(|| Headline {
        label: "Proved alive",
        figure: human_bytes(bytes - unproved),
        remark: format!("as of {age} earlier"),
        ..Headline::default()
    })
}

fn total(profile: &Profile, label: &'static str, view: View, remark: String) -> Headline {
    let total = profile.total(view);
    Headline {
        label,
        figure: human_bytes(total.bytes),
        margin: margin(total.bytes_margin_with(profile.meta.unseen_bytes(view) + profile.bias_bytes(view))),
        remark,
        tone: "",
    }
}

fn change(label: &'static str, change: Change) -> Headline {
    let (bytes, reach, is_noise) = (change.proved_bytes(), change.bytes_margin(), change.is_noise());
    Headline {
        label,
        figure: signed(bytes),
        margin: margin(reach),
        remark: if is_noise && reach > 0.0 { "within sampling noise".to_owned() } else { String::new() },
        tone: if is_noise {
            ""
        } else if bytes > 0.0 {
            "grew"
        } else {
            "shrank"
        },
    }
}

fn signed(bytes: f64) -> String {
    format!("{}{}", if bytes > 0.0 { "+" } else { "" }, human_bytes(bytes))
}

fn margin(bytes: f64) -> String {
    if bytes > 0.0 { format!("± {}", human_bytes(bytes)) } else { String::new() }
}

fn collection_age(meta: &Meta) -> String {
    match meta.last_collection_millis {
        Some(millis) => {
            format!("as of a collection {} earlier", human_millis(meta.duration_millis.saturating_sub(millis)))
        }
        None if meta.foreign => "as the other tool counts it".to_owned(),
        None => "no collection yet: garbage included".to_owned(),
    }
}
