//! The largest sites of one view.

use std::io::{self, Write};
use std::ops::{AddAssign, Deref};

use heapmon_model::native::{MappedFile, Unit};
use heapmon_model::profile::{Estimate, Profile, View};
use heapmon_model::units::{human_bytes, human_count, human_millis};

use super::garbage::{self, unproved_bytes, unproved_share};
use super::group::{Amount, Part, gather, total};
use super::group_table::group_table;
use super::json::{self, Figures, Streamed};
use super::mapped_files::{files_table, shown_files};
use super::operations::{mean_bytes, operations};
use super::unattributed::Unattributed;
use super::{Align, Cell, Colour, Group, Grouping, Query, Tone, describe_view, heading_with_notes, notes};

/// An estimate, and how much of it may be garbage.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Held {
    pub estimate: Estimate,
    pub unproved_bytes: f64,
}

impl Deref for Held {
    type Target = Estimate;

    fn deref(&self) -> &Estimate {
        &self.estimate
    }
}

impl AddAssign for Held {
    fn add_assign(&mut self, other: Self) {
        self.estimate += other.estimate;
        self.unproved_bytes += other.unproved_bytes;
    }
}

impl Amount for Held {
    fn plain_bytes(&self) -> Option<f64> {
        Some(self.bytes)
    }

    fn rank(&self) -> f64 {
        self.bytes
    }
}

pub struct Top<'a> {
    profile: &'a Profile,
    pub view: View,
    by: Grouping,
    /// Of the whole view, whatever the filters.
    pub total: Estimate,
    bias_bytes: f64,
    /// Largest first, up to the query's limit.
    pub groups: Vec<Group<'a, Held>>,
    /// The groups past the limit.
    pub rest: Vec<Group<'a, Held>>,
    pub unattributed: Unattributed,
    is_filtered: bool,
    min_age_millis: Option<u64>,
}

impl<'a> Top<'a> {
    pub fn of(profile: &'a Profile, view: Option<View>, query: &Query) -> Self {
        let view = profile.view_or_in_use(view);
        let parts = profile.sites.iter().flat_map(|site| {
            let rows = site.rows.iter().filter(move |row| row.view == view && !row.estimate.is_empty());
            let share = unproved_share(&profile.meta, view, site);
            rows.map(move |row| {
                let amount = Held { estimate: row.estimate, unproved_bytes: row.estimate.bytes * share };
                Part { stack: &site.stack, class: &site.class, thread: &row.thread, labels: &site.labels, amount }
            })
        });
        let (groups, rest, unattributed) = gather(&profile.frames, &profile.meta.own_code, parts, query);
        Self {
            profile,
            view,
            by: query.by,
            total: profile.total(view),
            bias_bytes: profile.bias_bytes(view),
            groups,
            rest,
            unattributed,
            is_filtered: query.is_filtered(),
            min_age_millis: query.min_age_millis,
        }
    }

    pub fn text(&self, colour: Colour) -> String {
        let heading = heading_with_notes(&self.title(), self.profile, self.view, &self.notes(), colour);
        let files = files_table(&self.mapped_files(), "Mapped file", Unit::Auto, colour);
        Vec::from_iter([heading, self.table(colour)].into_iter().chain(files)).join("\n")
    }

    /// The program's own, beside the whole of the view `native`.
    fn mapped_files(&self) -> Vec<&'a MappedFile> {
        let is_shown = self.view == View::Native && !self.is_filtered;
        self.profile.meta.ledger().filter(|_| is_shown).map(|ledger| shown_files(ledger, false)).unwrap_or_default()
    }

    /// [`Self::text`] without its heading.
    pub fn table(&self, colour: Colour) -> String {
        if self.groups.is_empty() && self.rest.is_empty() {
            return format!("{}\n", self.why_empty());
        }
        // Where nothing is proved, the column would only repeat the first.
        let has_garbage = self.garbage_note().is_some() && self.profile.meta.whole_heap_millis.is_some();
        let items = self.view.kind().items().to_uppercase();
        let titles = ["BYTES", "±95%", "SHARE", &items].into_iter().chain(has_garbage.then_some("MAY BE GARBAGE"));
        let operations = operations(&self.profile.meta, self.view);
        let columns: Vec<_> =
            operations.map(|_| "PER OP").into_iter().chain(titles).map(|title| (title, Align::Right)).collect();
        let (names, shown) = ((&*self.profile.frames, self.by, self.view.kind()), self.shown().bytes);
        let figures = |held: &Held| {
            let unproved = if held.unproved_bytes < 0.5 { String::new() } else { human_bytes(held.unproved_bytes) };
            let each = operations.map(|count| Tone::Strong.cell(mean_bytes(held.bytes / count)));
            each.into_iter()
                .chain(self.figures(held.estimate, shown))
                .chain(has_garbage.then(|| Tone::Warning.cell(unproved)))
        };
        group_table(&columns, names, (&self.groups, &self.rest), figures).render(colour)
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let is_split = garbage::is_known(&self.profile.meta, self.view);
        let figures = |held: Held| {
            Figures::new(held.estimate, self.unseen_bytes())
                .with_bias(self.bias_bytes)
                .with_unproved(is_split.then_some(held.unproved_bytes))
        };
        let site = |group| json::Site::new(group, &self.profile.frames, self.by, figures(group.amount));
        let report = json::Report {
            view: self.view.name(),
            by: self.by.name(),
            notes: self.notes(),
            run: (&self.profile.meta).into(),
            total: figures(Held { estimate: self.total, unproved_bytes: unproved_bytes(self.profile, self.view) }),
            matching: self.is_filtered.then(|| figures(self.held())),
            omissions: json::Omissions::new(self.rest.len(), &self.unattributed),
            mapped_files: self.mapped_files(),
            sites: Streamed(self.groups.iter().map(site)),
        };
        json::write(&report, out)
    }

    pub fn title(&self) -> String {
        let shown = self.shown();
        let mut title = format!("{}: {}", describe_view(self.profile, self.view), self.bytes_and_margin(shown));
        if shown.objects != 0.0 {
            title += &format!(" in {}", self.view.kind().counted(shown.objects));
        }
        if let Some(millis) = self.min_age_millis {
            title += &format!(" at least {} old", human_millis(millis));
        }
        if self.is_filtered {
            let which = if self.by == Grouping::Caller { "beneath these callers" } else { "pass the filter" };
            title += &format!(" {which}, of {}", human_bytes(self.total.bytes));
        }
        if let Some(exact) = self.profile.meta.stats.coverage.allocated_bytes.filter(|_| self.view == View::Alloc) {
            title += &format!(". The JVM counts {} in all", human_bytes(exact as f64));
            if let Some(count) = operations(&self.profile.meta, self.view) {
                title +=
                    &format!(", or {} in each of {} operations", mean_bytes(exact as f64 / count), human_count(count));
            }
        }
        title
    }

    /// All that passes the filters.
    pub fn shown(&self) -> Estimate {
        if self.is_filtered { self.held().estimate } else { self.total }
    }

    fn held(&self) -> Held {
        total(self.groups.iter().chain(&self.rest))
    }

    fn garbage_note(&self) -> Option<String> {
        let held = self.held();
        let note = garbage::note(&self.profile.meta, held.unproved_bytes, held.bytes)?;
        Some(note + " The gc option asks for such a collection.")
    }

    fn unseen_bytes(&self) -> f64 {
        self.profile.meta.unseen_bytes(self.view)
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = notes(self.profile, self.view);
        notes.extend(self.garbage_note());
        if self.view == View::Peak && !self.total.is_empty() && !garbage::is_peak_proved(self.profile) {
            notes.push("The peak may include garbage: no collection of the whole heap has left so much.".to_owned());
        }
        let meta = &self.profile.meta;
        let is_just_collected = meta.whole_heap_millis.is_some_and(|at| at >= meta.duration_millis / 10 * 9);
        if matches!(self.view, View::Classes | View::Direct) && !self.total.is_empty() && !is_just_collected {
            let dead = self.view.kind().noun();
            notes.push(format!("Dead {dead} count until a collection frees them. The gc option asks for one."));
        }
        notes.extend(self.unattributed.note());
        if self.view.is_native() && self.by == Grouping::Thread {
            notes.push("Native memory is not kept by thread.".to_owned());
        }
        if matches!(self.view, View::Classes | View::Direct) && self.by == Grouping::Thread {
            notes.push(format!("The view {} is not kept by thread.", self.view));
        }
        notes
    }

    fn bytes_and_margin(&self, estimate: Estimate) -> String {
        let bytes = human_bytes(estimate.bytes);
        // "± 0 B" after no sample at all would claim a certainty that there is not.
        if self.profile.meta.foreign || estimate.is_empty() {
            bytes
        } else {
            format!("{bytes} ± {}", human_bytes(estimate.bytes_margin_with(self.unseen_bytes() + self.bias_bytes)))
        }
    }

    fn figures(&self, estimate: Estimate, shown_bytes: f64) -> [Cell; 4] {
        let margin = if self.profile.meta.foreign {
            "?".to_owned()
        } else {
            human_bytes(estimate.bytes_margin_with(self.unseen_bytes() + self.bias_bytes))
        };
        let share = if shown_bytes > 0.0 { percent(estimate.bytes / shown_bytes) } else { String::new() };
        [
            Tone::Strong.cell(human_bytes(estimate.bytes)),
            Tone::Faint.cell(margin),
            share.into(),
            human_count(estimate.objects).into(),
        ]
    }

    fn why_empty(&self) -> &'static str {
        let meta = &self.profile.meta;
        match self.view {
            _ if self.by == Grouping::Caller && !self.total.is_empty() => "No stack has such a caller.",
            View::Native | View::NativeAlloc if !self.total.is_empty() => {
                "Nothing passes the filter. Native memory has frames and kinds of call to match, but no threads."
            }
            _ if !self.total.is_empty() => "Nothing passes the filter.",
            View::Native if self.min_age_millis.is_some() && meta.native.is_some() => "No sampled block is that old.",
            View::Native | View::NativeAlloc => "No native memory was sampled. The option native=detail turns that on.",
            _ if self.min_age_millis.is_some() => "No sampled object is that old.",
            _ if self.view.kind().is_resource() => "None was found.",
            _ if meta.foreign => "The profile has nothing in this view. Try the view alloc.",
            _ if meta.stats.samples == 0 => "Nothing has been sampled yet. Wait, or choose a smaller interval.",
            _ => "No sampled object is in this view. Try the view alloc, or a smaller interval.",
        }
    }
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}
