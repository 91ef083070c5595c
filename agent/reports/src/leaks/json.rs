//! The verdicts as JSON.

use std::io::{self, Write};

use heapmon_model::profile::Labels;
use heapmon_model::roots::Holders;
use serde::Serialize;

use super::analysis::Leaks;
use super::findings::{FALSE_ALARM_RATE, Finding};
use super::owners::Owners;
use super::verdict::Verdict;
use crate::report::Unattributed;
use crate::report::json::{self, Figures, Omissions, Report, whole};

#[derive(Serialize)]
pub(super) struct LeakReport<'a> {
    false_alarm_rate: f64,
    missable_bytes: Option<f64>,
    missable_bytes_per_second: Option<f64>,
    #[serde(flatten)]
    report: Report<'a, Vec<Site<'a>>>,
}

#[derive(Serialize)]
struct Site<'a> {
    frames: Vec<String>,
    line: Option<String>,
    class: &'a str,
    #[serde(skip_serializing_if = "Labels::is_empty")]
    labels: &'a Labels,
    #[serde(skip_serializing_if = "Owners::is_empty")]
    growing_labels: &'a Owners<'a>,
    #[serde(flatten)]
    in_use: Figures,
    verdict: &'static str,
    detail: String,
    bytes_per_second: Option<f64>,
    bytes_per_second_margin: Option<f64>,
    unconfirmed_bytes_per_second: Option<f64>,
    level_since_millis: Option<u64>,
    watch_more_millis: Option<u64>,
    /// Pairs of milliseconds and bytes.
    trend: Vec<[u64; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    roots: Option<&'a Holders>,
}

impl Leaks<'_> {
    /// The limit keeps the most urgent sites. Like all lists of sites, they are written largest first.
    pub(super) fn json(&self, limit: Option<usize>) -> LeakReport<'_> {
        let mut findings: Vec<&Finding> = self.findings.iter().take(limit.unwrap_or(usize::MAX)).collect();
        findings.sort_by_key(|finding| std::cmp::Reverse(whole(finding.shown.bytes)));
        let report = Report {
            view: self.view.name(),
            by: self.query.by.name(),
            notes: self.notes(),
            run: (&self.profile.meta).into(),
            total: self.profile.total(self.view).into(),
            matching: self.matching().map(Figures::from),
            omissions: Omissions::new(self.findings.len() - findings.len(), &Unattributed::default()),
            mapped_files: Vec::new(),
            sites: findings.into_iter().map(|finding| self.site(finding)).collect(),
        };
        let missable_bytes = self.blind_spot().map(|it| it.bytes.round());
        let missable_bytes_per_second = self.blind_spot().map(|it| it.bytes_per_second);
        LeakReport { false_alarm_rate: FALSE_ALARM_RATE, missable_bytes, missable_bytes_per_second, report }
    }

    pub fn write_json(&self, limit: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
        json::write(&self.json(limit), out)
    }

    fn site<'a>(&self, finding: &'a Finding) -> Site<'a> {
        let (rate, level_since_millis) = match finding.verdict {
            Verdict::Growing(rate) => (Some(rate), None),
            Verdict::Level { since_millis } => (None, Some(since_millis)),
            _ => (None, None),
        };
        Site {
            frames: finding.stack.iter().map(|&id| self.profile.frame(id).to_string()).collect(),
            line: self.line(finding).map(ToString::to_string),
            class: finding.class,
            labels: &finding.labels,
            growing_labels: &finding.owners,
            in_use: finding.shown.into(),
            verdict: finding.verdict.name(),
            detail: finding.verdict.detail(),
            bytes_per_second: rate.map(|rate| rate.bytes_per_second),
            bytes_per_second_margin: rate.map(|rate| rate.margin),
            unconfirmed_bytes_per_second: finding.verdict.unconfirmed_rate().map(|rate| rate.bytes_per_second),
            level_since_millis,
            watch_more_millis: finding.verdict.more_millis(),
            trend: finding.trend.iter().map(|point| [point.millis, point.bytes]).collect(),
            roots: finding.holders.as_ref(),
        }
    }
}
