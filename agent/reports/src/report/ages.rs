//! How long each site's objects live.

use std::io::{self, Write};
use std::ops::AddAssign;

use foldhash::HashSet;
use heapmon_model::profile::{Estimate, Lifetimes, Profile, Site, View};
use heapmon_model::units::{human_bytes, human_millis};
use serde::Serialize;

use super::group::{Amount, Part, gather};
use super::group_table::group_table;
use super::json::{self, Figures, Streamed, whole};
use super::top::percent;
use super::unattributed::Unattributed;
use super::{Align, Cell, Colour, Group, Grouping, Query, Tone, bars, heading_with_notes, notes};

/// What became of the bytes that a site allocated.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Survival {
    /// In the view that ranks the report.
    pub ranked: Estimate,
    pub allocated_bytes: f64,
    pub medium_lived_bytes: f64,
    /// Survivors of the last collection.
    pub surviving_bytes: f64,
    pub deaths: Lifetimes,
}

impl Survival {
    fn of(site: &Site, ranking: View) -> Self {
        Self {
            ranked: site.total(ranking),
            allocated_bytes: site.total(View::Alloc).bytes,
            medium_lived_bytes: site.total(View::MediumLived).bytes,
            surviving_bytes: site.total(View::Cached).bytes.max(0.0),
            deaths: site.lifetimes.as_deref().cloned().unwrap_or_default(),
        }
    }

    /// Of the bytes that have met a collection, the share that died at their first. `None` if none have.
    pub fn died_young_share(&self) -> Option<f64> {
        let met_a_collection = self.deaths.dead_bytes() + self.surviving_bytes;
        (met_a_collection > 0.0).then(|| self.deaths.bytes_by_collections[0] / met_a_collection)
    }
}

impl AddAssign for Survival {
    fn add_assign(&mut self, other: Self) {
        self.ranked += other.ranked;
        self.allocated_bytes += other.allocated_bytes;
        self.medium_lived_bytes += other.medium_lived_bytes;
        self.surviving_bytes += other.surviving_bytes;
        self.deaths += &other.deaths;
    }
}

impl Amount for Survival {
    fn rank(&self) -> f64 {
        self.ranked.bytes
    }
}

pub struct Ages<'a> {
    profile: &'a Profile,
    view: View,
    by: Grouping,
    /// Largest first, up to the query's limit.
    pub groups: Vec<Group<'a, Survival>>,
    /// The groups past the limit.
    pub rest: Vec<Group<'a, Survival>>,
    pub unattributed: Unattributed,
    /// A filter matches the name of a thread.
    asks_for_threads: bool,
}

impl<'a> Ages<'a> {
    /// Ranks by `view`. Lifetimes are kept per site, so the query cannot group or filter by thread.
    pub fn of(profile: &'a Profile, view: View, query: &Query) -> Self {
        let parts = profile.sites.iter().filter(|site| site.kind() == view.kind()).map(|site| Part {
            stack: &site.stack,
            class: &site.class,
            thread: "",
            labels: &site.labels,
            amount: Survival::of(site, view),
        });
        let (groups, rest, unattributed) = gather(&profile.frames, &profile.meta.own_code, parts, query);
        let threads = profile.sites.iter().flat_map(|site| &site.rows).map(|row| &*row.thread);
        let threads: HashSet<&str> = threads.filter(|thread| query.is_filtered() && !thread.is_empty()).collect();
        let mut patterns = query.filters.iter().chain(&query.excludes);
        let asks_for_threads = patterns.any(|pattern| threads.iter().any(|thread| pattern.matches(thread)));
        Self { profile, view, by: query.by, groups, rest, unattributed, asks_for_threads }
    }

    pub fn text(&self, colour: Colour) -> String {
        let title = format!("Lifetimes, ranked by the view {}", self.view);
        let mut text = heading_with_notes(&title, self.profile, self.view, &self.notes(), colour) + "\n";
        let figures = ["ALLOCATED", "DIED YOUNG", "MEDIUM-LIVED", "IN USE"].map(|title| (title, Align::Right));
        let histograms = ["BY TIME", "BY GCS"].map(|title| (title, Align::Left));
        let (columns, names) =
            ([&figures[..], &histograms].concat(), (&*self.profile.frames, self.by, self.view.kind()));
        text += &group_table(&columns, names, (&self.groups, &self.rest), cells).render(colour);
        text.push('\n');
        for line in [
            "DIED YOUNG: of the bytes that have met a collection, the share that died at their first.".to_owned(),
            "MEDIUM-LIVED: bytes that survived a collection and then died.".to_owned(),
            format!("BY TIME: dead bytes by age: {}.", Lifetimes::TIME_LABELS.join(", ")),
            format!("BY GCS: dead bytes by collections survived: {}.", Lifetimes::COLLECTION_LABELS.join(", ")),
            self.resolution(),
        ] {
            text += &(Tone::Faint.paint(&line, colour) + "\n");
        }
        text
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let site = |group| json::Site::new(group, &self.profile.frames, self.by, SurvivalFigures::from(&group.amount));
        let mut notes = self.notes();
        notes.push(self.resolution());
        let report = json::Report {
            view: self.view.name(),
            by: self.by.name(),
            notes,
            run: (&self.profile.meta).into(),
            total: self.profile.total(self.view).into(),
            matching: None,
            omissions: json::Omissions::new(self.rest.len(), &self.unattributed),
            mapped_files: Vec::new(),
            sites: Streamed(self.groups.iter().map(site)),
        };
        json::write(&report, out)
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = notes(self.profile, self.view);
        notes.extend(self.unattributed.note());
        if self.asks_for_threads {
            notes.push("Lifetimes are not kept by thread, so only frames and classes were matched.".to_owned());
        }
        notes
    }

    fn resolution(&self) -> String {
        let meta = &self.profile.meta;
        let pace = match meta.duration_millis.checked_div(meta.stats.collections) {
            None => "There has been none yet.".to_owned(),
            // The collections of a sum or a difference of profiles do not belong to its duration.
            Some(_) if meta.pid == 0 => "Ages in time are upper bounds.".to_owned(),
            Some(gap) => format!("They came every {} on average, so ages in time are upper bounds.", human_millis(gap)),
        };
        format!("A death is seen only at a collection. {pace}")
    }
}

fn cells(survival: &Survival) -> [Cell; 6] {
    [
        Tone::Strong.cell(human_bytes(survival.allocated_bytes)),
        survival.died_young_share().map_or_else(|| "-".to_owned(), percent).into(),
        human_bytes(survival.medium_lived_bytes).into(),
        human_bytes(survival.surviving_bytes).into(),
        bars(&survival.deaths.bytes_by_time).into(),
        bars(&survival.deaths.bytes_by_collections).into(),
    ]
}

#[derive(Serialize)]
struct SurvivalFigures {
    #[serde(flatten)]
    ranked: Figures,
    allocated_bytes: i64,
    medium_lived_bytes: i64,
    in_use_bytes: i64,
    died_young_share: Option<f64>,
    dead_bytes_by_time: Vec<Bucket>,
    dead_bytes_by_collections: Vec<Bucket>,
}

#[derive(Serialize)]
struct Bucket {
    age: &'static str,
    bytes: i64,
}

impl From<&Survival> for SurvivalFigures {
    fn from(survival: &Survival) -> Self {
        let buckets = |labels: &[&'static str], bytes: &[f64]| {
            labels.iter().zip(bytes).map(|(age, &bytes)| Bucket { age, bytes: whole(bytes) }).collect()
        };
        Self {
            ranked: survival.ranked.into(),
            allocated_bytes: whole(survival.allocated_bytes),
            medium_lived_bytes: whole(survival.medium_lived_bytes),
            in_use_bytes: whole(survival.surviving_bytes),
            died_young_share: survival.died_young_share(),
            dead_bytes_by_time: buckets(&Lifetimes::TIME_LABELS, &survival.deaths.bytes_by_time),
            dead_bytes_by_collections: buckets(&Lifetimes::COLLECTION_LABELS, &survival.deaths.bytes_by_collections),
        }
    }
}
