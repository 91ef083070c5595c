//! What has changed since the baseline.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::report::{NativeReport, Totals};
use super::rss::{Area, RssBreakdown};
use super::usage::{Change, Usage, minus};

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
        Some(Difference {
            elapsed_millis: now.millis.saturating_sub(then.millis),
            notes: self.caveats(),
            total: Change::between(&then.usage(), &now.usage()),
            categories: ranked(categories).map(|(name, change)| CategoryChange { name: name.into(), change }).collect(),
            ledger: then.ledger.as_ref().zip(now.ledger.as_ref()).map(|(then, now)| RssChange::between(then, now)),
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
