//! The section on leaks: the verdicts of `heapmon leaks`, for each kind of memory.

use heapmon_model::names::simple_method_name;
use heapmon_model::profile::{Kind, Profile, View};
use heapmon_model::units::human_bytes;
use serde::Serialize;

use super::sites::place;
use crate::leaks::{Finding, Leaks, Survey};
use crate::report::notes;

/// Of each kind. Suspects come first, and then the largest.
const MAX_FINDINGS: usize = 30;

#[derive(Serialize)]
pub struct LeakData<'a> {
    summary: String,
    /// Those that the top of the page does not have.
    notes: Vec<String>,
    findings: Vec<FindingData<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FindingData<'a> {
    verdict: &'static str,
    suspect: bool,
    detail: String,
    method: &'a str,
    place: String,
    class_name: &'a str,
    view: View,
    remark: String,
    trend: Vec<(u64, u64)>,
}

impl<'a> LeakData<'a> {
    /// `None` if nothing holds memory, or the profile has no ages to judge by.
    pub fn of(profile: &'a Profile, survey: &Survey<'a>) -> Option<Self> {
        let has_ages = |kind| profile.sites.iter().any(|site| site.kind() == kind && !site.survivors.is_empty());
        // Every program has classes and threads, so they get a word only if they deserve one.
        let is_news =
            |leaks: &Leaks| !leaks.view.kind().is_resource() || leaks.has_suspects() || leaks.view == survey.lead();
        let judged = survey.all.iter().filter(|it| has_ages(it.view.kind()) && !it.findings.is_empty() && is_news(it));
        let judged: Vec<&Leaks> = judged.collect();

        let mut data = Self { summary: String::new(), notes: Vec::new(), findings: Vec::new() };
        for leaks in &judged {
            data.summary += &format!("{}. ", leaks.summary());
            let known = [notes(profile, leaks.view), data.notes.clone()].concat();
            data.notes.extend(leaks.notes().into_iter().filter(|note| !known.contains(note)));
            let first = leaks.findings.iter().take(MAX_FINDINGS);
            data.findings.extend(first.map(|finding| FindingData::of(profile, leaks, finding)));
        }
        data.findings.sort_by_key(|finding| (finding.verdict != "growing", !finding.suspect));
        (!judged.is_empty()).then_some(data)
    }
}

impl<'a> FindingData<'a> {
    fn of(profile: &'a Profile, leaks: &Leaks<'a>, finding: &Finding<'a>) -> Self {
        let line = leaks.line(finding);
        let memory = match leaks.view.kind() {
            Kind::Heap => "in use".to_owned(),
            Kind::Native => "of native memory in use".to_owned(),
            kind => format!("in {}", kind.counted(finding.in_use.objects)),
        };
        let caller = finding.caller.map(|id| format!(", called from {}", profile.frame(id))).unwrap_or_default();
        let via = finding
            .via
            .map(|via| format!(", via {}", simple_method_name(&profile.frame(via).function)))
            .unwrap_or_default();
        let whose = if finding.owners.is_empty() { String::new() } else { format!(", for {}", finding.owners.text()) };
        let [bytes, margin] = [finding.in_use.bytes, finding.in_use.bytes_margin()].map(human_bytes);
        Self {
            verdict: finding.verdict.name(),
            suspect: finding.verdict.is_suspect(),
            detail: finding.verdict.detail(),
            method: line.map_or("[no stack]", |frame| &frame.function),
            place: line.map(place).unwrap_or_default(),
            class_name: finding.class,
            view: leaks.view,
            remark: format!("{bytes} ± {margin} {memory}{whose}{via}{caller}"),
            trend: finding.trend.iter().map(|point| (point.millis, point.bytes)).collect(),
        }
    }
}
