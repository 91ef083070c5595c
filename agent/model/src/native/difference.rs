//! What has changed since the baseline.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::report::{NativeReport, Totals};
use super::rss::{Area, RssBreakdown};
use super::usage::{Change, Usage, minus};
use crate::units::human_millis;

/// Everything here is now minus then, largest change first, with what has not changed left out.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Difference {
    pub elapsed_millis: u64,
    pub notes: Vec<String>,
    pub total: Change,
    pub categories: Vec<CategoryChange>,
    pub ledger: Option<RssChange>,
    pub sites: Vec<SiteChange>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CategoryChange {
    pub name: String,
    #[serde(flatten)]
    pub change: Change,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SiteChange {
    pub category: String,
    #[serde(rename = "class")]
    pub call: String,
    pub frames: Vec<String>,
    #[serde(flatten, serialize_with = "super::json::site_change")]
    pub change: Change,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RssChange {
    pub resident_bytes: i64,
    pub lines: Vec<LineChange>,
    pub unexplained_bytes: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct LineChange {
    pub area: Area,
    pub name: String,
    pub bytes: i64,
}

impl NativeReport {
    /// `None` if no baseline has been set.
    pub fn difference(&self) -> Option<Difference> {
        let (now, then) = (&self.now, self.baseline.as_ref()?);
        let usage = |totals: &Totals, name| totals.category(name).map(|category| category.usage).unwrap_or_default();
        let names: BTreeSet<_> = now.categories.iter().chain(&then.categories).map(|category| &category.name).collect();
        let categories = names.into_iter().map(|name| (name.as_str(), usage(now, name), usage(then, name)));
        let sites = self.sites.iter().map(|site| (site, site.usage, site.baseline.unwrap_or_default()));
        // A ledger that was slow to draw up is reused for a while.
        let ledgers = then.ledger.as_ref().zip(now.ledger.as_ref());
        let is_reused = ledgers.is_some_and(|(early, late)| early.millis < then.millis || late.millis < now.millis);
        let note = ledgers.filter(|_| is_reused).map(|(early, late)| match late.millis.saturating_sub(early.millis) {
            0 => "No change in resident memory is shown, since the ledger is slow to draw up here. Ask again later."
                .into(),
            span => format!(
                "The change in resident memory is of the {} that ended {} ago.",
                human_millis(span),
                human_millis(now.millis.saturating_sub(late.millis))
            ),
        });
        let ledgers = ledgers.filter(|(early, late)| !is_reused || early.millis < late.millis);
        Some(Difference {
            elapsed_millis: now.millis.saturating_sub(then.millis),
            notes: self.caveats().into_iter().chain(note).collect(),
            total: Change::between(&then.usage(), &now.usage()),
            categories: ranked(categories).map(|(name, change)| CategoryChange { name: name.into(), change }).collect(),
            ledger: ledgers.map(|(then, now)| RssChange::between(then, now)),
            sites: ranked(sites)
                .map(|(site, change)| {
                    let (category, call, frames) = (site.category.clone(), site.call.clone(), site.frames.clone());
                    SiteChange { category, call, frames, change }
                })
                .collect(),
        })
    }
}

impl RssChange {
    pub fn between(then: &RssBreakdown, now: &RssBreakdown) -> Self {
        let mut sides = BTreeMap::<_, [u64; 2]>::new();
        for (side, ledger) in [then, now].into_iter().enumerate() {
            ledger.lines.iter().for_each(|line| sides.entry((line.area, &line.name)).or_default()[side] = line.bytes);
        }
        let mut lines: Vec<_> = (sides.into_iter())
            .map(|((area, name), [then, now])| LineChange { area, name: name.clone(), bytes: minus(now, then) })
            .filter(|line| line.bytes != 0)
            .collect();
        lines.sort_by_key(|line| Reverse(line.bytes.unsigned_abs()));
        Self {
            resident_bytes: minus(now.resident_bytes, then.resident_bytes),
            lines,
            unexplained_bytes: minus(now.unexplained_bytes, then.unexplained_bytes),
        }
    }
}

fn ranked<T>(items: impl Iterator<Item = (T, Usage, Usage)>) -> impl Iterator<Item = (T, Change)> {
    let mut changed: Vec<_> = items.filter(|(_, now, then)| now.distance(then) > (0, 0)).collect();
    changed.sort_by_key(|(_, now, then)| Reverse(now.distance(then)));
    changed.into_iter().map(|(item, now, then)| (item, Change::between(&then, &now)))
}

#[test]
fn a_ledger_that_was_reused_shows_no_change_of_its_own_time() {
    let totals = |millis, drawn| {
        let ledger = Some(RssBreakdown { millis: drawn, ..RssBreakdown::default() });
        Totals { millis, ledger, ..Totals::default() }
    };
    let since_baseline = |now| {
        let difference =
            NativeReport { now, baseline: Some(totals(1000, 1000)), ..NativeReport::default() }.difference().unwrap();
        (difference.ledger.is_some(), difference.notes.iter().any(|note| note.contains("in resident memory")))
    };
    let found = [totals(9000, 9000), totals(9000, 5000), totals(9000, 1000)].map(since_baseline);
    assert_eq!(found, [(true, false), (true, true), (false, true)]);
}
