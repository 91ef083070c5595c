//! The verdicts on every kind of memory that a profile has, and which is the worst.

use std::collections::BTreeMap;
use std::io::{self, Write};

use heapmon_model::profile::{Kind, Profile, View};
use heapmon_model::units::human_bytes;
use serde::Serialize;

use super::analysis::Leaks;
use super::gate::LeakGate;
use super::json::LeakReport;
use crate::report::{Colour, Query, Tone, json};

/// How many bytes that stay put weigh as much as one at a site that seems to grow.
const SUSPECT_WEIGHT: f64 = 20.0;
/// About this much of a thread's stack is ever touched.
const STACK_SHARE: f64 = 0.1;

pub struct Survey<'a> {
    /// One for each kind, worst first. It is never empty.
    pub all: Vec<Leaks<'a>>,
}

impl<'a> Survey<'a> {
    pub fn of(profile: &'a Profile, query: &Query) -> Self {
        let has_failed = |kind| kind == Kind::Native && profile.meta.blindness(View::Native).is_some();
        let kinds =
            Kind::ALL.into_iter().filter(|&kind| kind == Kind::Heap || profile.has_sites(kind) || has_failed(kind));
        let judged = kinds.map(|kind| Leaks::of(profile, profile.held_view(kind), query));
        let (resources, mut all): (Vec<_>, Vec<_>) = judged.partition(|leaks| leaks.view.kind().is_resource());
        // Size alone would hide a young leak, and verdicts alone would put a little growth in the JVM's own memory first.
        all.sort_by(|a, b| concern(b).total_cmp(&concern(a)));
        // These have limits of their own, so they count by their growth alone.
        for leaks in resources {
            let growth = |leaks: &Leaks| {
                (
                    leaks.has_growth(),
                    leaks.growing_bytes() * if leaks.view == View::Threads { STACK_SHARE } else { 1.0 },
                )
            };
            let place = all.iter().position(|other| growth(other) < growth(&leaks));
            all.insert(place.unwrap_or(all.len()), leaks);
        }
        all.sort_by_key(|leaks| leaks.view.name() != profile.meta.ran_out);
        Self { all }
    }

    pub fn of_kind(profile: &'a Profile, kind: Kind, query: &Query) -> Self {
        Self { all: vec![Leaks::of(profile, profile.held_view(kind), query)] }
    }

    /// The view of the worst.
    pub fn lead(&self) -> View {
        self.all[0].view
    }

    /// Whether growth is confirmed in any kind.
    pub fn is_growing(&self) -> bool {
        self.all.iter().any(Leaks::has_growth)
    }

    /// Whether anything passes the test for growth, but may be garbage.
    pub fn has_unconfirmed(&self) -> bool {
        self.all.iter().flat_map(|leaks| &leaks.findings).any(|finding| finding.verdict.unconfirmed_rate().is_some())
    }

    /// The heap in full, the suspects of the other kinds, and a line for each kind that has none.
    pub fn text(&self, limit: Option<usize>, colour: Colour) -> String {
        let is_main = |leaks: &Leaks| leaks.view == self.main().view;
        let (shown, quiet): (Vec<_>, Vec<_>) = self.all.iter().partition(|it| is_main(it) || it.has_suspects());
        let mut known_notes = shown[0].notes();
        let limit_of = |leaks: &Leaks| if is_main(leaks) { limit } else { Some(0) };
        let mut parts = vec![shown[0].text(limit_of(shown[0]), colour)];
        for leaks in &shown[1..] {
            let mut heading = Tone::Strong.paint(&leaks.summary(), colour) + "\n";
            for note in leaks.notes() {
                if !known_notes.contains(&note) {
                    heading += &(Tone::Warning.paint(&format!("Note: {note}"), colour) + "\n");
                    known_notes.push(note);
                }
            }
            parts.push(leaks.text_under(heading, limit_of(leaks), colour));
        }
        let lines = quiet.iter().filter(|leaks| !leaks.findings.is_empty()).map(|leaks| quiet_line(leaks) + "\n");
        parts.extend(Some(lines.collect::<String>()).filter(|lines| !lines.is_empty()));
        parts.join("\n")
    }

    /// The report on the heap, or on the only kind, with the others inside it under the names of their views.
    pub fn write_json(&self, limit: Option<usize>, gate: Option<&LeakGate>, out: &mut dyn Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Report<'a> {
            #[serde(skip_serializing_if = "Option::is_none")]
            gate: Option<&'a LeakGate>,
            growing: Vec<&'static str>,
            #[serde(flatten)]
            main: LeakReport<'a>,
            #[serde(flatten)]
            others: BTreeMap<&'static str, LeakReport<'a>>,
        }
        let others = self.all.iter().filter(|leaks| leaks.view != self.main().view);
        let report = Report {
            gate,
            growing: self.all.iter().filter(|leaks| leaks.has_growth()).map(|leaks| leaks.view.name()).collect(),
            main: self.main().json(limit),
            others: others.map(|leaks| (leaks.view.name(), leaks.json(limit))).collect(),
        };
        json::write(&report, out)
    }

    /// The heap, or else the only kind.
    pub fn main(&self) -> &Leaks<'a> {
        self.all.iter().find(|leaks| leaks.view.kind() == Kind::Heap).unwrap_or(&self.all[0])
    }
}

fn concern(leaks: &Leaks) -> f64 {
    let suspects = leaks.findings.iter().filter(|finding| finding.verdict.is_suspect());
    leaks.profile.total(leaks.view).bytes + SUSPECT_WEIGHT * suspects.map(|finding| finding.in_use.bytes).sum::<f64>()
}

fn quiet_line(leaks: &Leaks) -> String {
    let (kind, held) = (leaks.view.kind(), leaks.matching().unwrap_or_else(|| leaks.profile.total(leaks.view)));
    let verdict = if leaks.blind_spot().is_some() { "No growth found in" } else { "Too soon to judge" };
    let what = if kind.is_resource() { kind.counted(held.objects) } else { kind.noun().to_owned() };
    format!("{verdict} {what} ({}).", human_bytes(held.bytes))
}
