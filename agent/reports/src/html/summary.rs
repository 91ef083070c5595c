//! The top of the page: what was profiled, the notes, the headline figures and the heap over time.

use std::time::{Duration, UNIX_EPOCH};

use heapmon_model::native::NativeReport;
use heapmon_model::profile::{Meta, Profile, View};
use heapmon_model::units::{human_bytes, human_count, human_millis};
use serde::Serialize;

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
    pub fn of(profile: &Profile) -> Self {
        let meta = &profile.meta;
        let points = meta.timeline.iter();
        Self {
            title: title(meta),
            facts: vec![facts(meta)],
            notes: caveats(profile),
            headlines: headlines(profile),
            timeline: points.map(|at| (at.millis, at.in_use_bytes, at.allocated_bytes, at.whole_heap)).collect(),
            errors_known: !meta.foreign,
        }
    }

    /// The first of `diffs` is of what is in use.
    pub fn of_diff(before: &Profile, after: &Profile, diffs: &[Diff]) -> Self {
        let [notes_before, notes_after] = [before, after].map(caveats);
        let mut all_notes: Vec<_> = notes_before.iter().filter(|note| notes_after.contains(note)).cloned().collect();
        let mut all_facts = Vec::new();
        for (side, profile, notes) in [("Before", before, notes_before), ("After", after, notes_after)] {
            let own: Vec<_> = notes.into_iter().filter(|note| !all_notes.contains(note)).collect();
            all_notes.extend(own.iter().map(|note| format!("{side}: {note}")));
            let facts = facts(&profile.meta);
            all_facts.extend((!facts.is_empty()).then(|| format!("{side}: {facts}")));
        }
        let side_headlines = [("In use before", before), ("In use after", after)]
            .map(|(label, profile)| total(profile, label, profile.in_use_view(), collection_age(&profile.meta)));
        let allocated = diffs.iter().find(|diff| diff.after_view == View::Alloc).map(Diff::total).unwrap_or_default();
        let changes = [change("Change in use", diffs[0].total()), change("Change in allocated", allocated)];
        let [from, to] = [before, after].map(|profile| title(&profile.meta));
        Self {
            title: if from == to { format!("Changes in {to}") } else { format!("{from} → {to}") },
            facts: all_facts,
            notes: all_notes,
            headlines: side_headlines.into_iter().chain(changes).collect(),
            timeline: Vec::new(),
            errors_known: !before.meta.foreign && !after.meta.foreign,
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

fn headlines(profile: &Profile) -> Vec<Headline> {
    let meta = &profile.meta;
    let rate = match meta.duration_millis {
        0 => String::new(),
        millis => format!("{}/s", human_bytes(profile.total(View::Alloc).bytes * 1000.0 / millis as f64)),
    };
    let exact =
        meta.stats.coverage.allocated_bytes.map(|bytes| format!("; the JVM counts {}", human_bytes(bytes as f64)));
    let mut headlines = vec![
        total(profile, "In use", profile.in_use_view(), collection_age(meta)),
        total(profile, "Allocated", View::Alloc, rate + &exact.unwrap_or_default()),
    ];
    if let Some(millis) = meta.peak_millis {
        headlines.push(total(profile, "Peak", View::Peak, format!("{} into the run", human_millis(millis))));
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

fn total(profile: &Profile, label: &'static str, view: View, remark: String) -> Headline {
    let total = profile.total(view);
    Headline {
        label,
        figure: human_bytes(total.bytes),
        margin: margin(total.bytes_margin_with(profile.meta.unseen_bytes(view))),
        remark,
        tone: "",
    }
}

fn change(label: &'static str, change: Change) -> Headline {
    let (bytes, reach, is_noise) = (change.bytes(), change.bytes_margin(), change.is_noise());
    Headline {
        label,
        figure: format!("{}{}", if bytes > 0.0 { "+" } else { "" }, human_bytes(bytes)),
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
