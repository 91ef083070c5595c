//! The section on leaks: the verdicts of `heapmon leaks`, for the heap and for native memory.

use heapmon_model::names::simple_method_name;
use heapmon_model::profile::{Profile, View};
use heapmon_model::units::human_bytes;
use serde::Serialize;

use super::sites::place;
use crate::leaks::{Finding, Leaks};
use crate::report::notes;

/// Of the heap, and of native memory. Suspects come first, and then the largest.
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
    pub fn of(profile: &'a Profile, native_first: bool) -> Option<Self> {
        let has_ages =
            |native| profile.sites.iter().any(|site| site.is_native() == native && !site.survivors.is_empty());
        let judged =
            [has_ages(false).then(|| Leaks::of_heap(profile)), has_ages(true).then(|| Leaks::of_native(profile))];
        let mut judged: Vec<Leaks> = judged.into_iter().flatten().filter(|leaks| !leaks.findings.is_empty()).collect();
        judged.sort_by_key(|leaks| leaks.view.is_native() != native_first);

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
        let memory = if leaks.view.is_native() { "of native memory in use" } else { "in use" };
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
