//! The report on a [`Diff`].

use std::io::{self, Write};

use heapmon_model::profile::{Profile, View};
use heapmon_model::units::{human_bytes, human_count};
use serde::Serialize;

use super::garbage::{self, is_notable};
use super::group::{self, Part, gather};
use super::group_table::group_table;
use super::heading::describe_sampling;
use super::json::{self, Figures, Run, Streamed, whole};
use super::unattributed::Unattributed;
use super::{Align, Cell, Change, Colour, Diff, Group, Grouping, Query, Tone, describe_view, notes};

pub struct Changes<'a> {
    before: &'a Profile,
    after: &'a Profile,
    diff: &'a Diff,
    by: Grouping,
    /// Largest first, whatever the sign, with proved changes before the others, up to the query's limit.
    pub groups: Vec<Group<'a, Change>>,
    /// The groups past the limit.
    pub rest: Vec<Group<'a, Change>>,
    pub unattributed: Unattributed,
    is_filtered: bool,
    native: Option<Box<Changes<'a>>>,
}

impl<'a> Changes<'a> {
    /// `diff` is that of `before` and `after`.
    pub fn of(before: &'a Profile, after: &'a Profile, diff: &'a Diff, query: &Query) -> Self {
        let parts = diff.sites.iter().flat_map(|site| {
            let part = |(thread, change): &'a (_, Change)| Part {
                stack: &site.stack,
                class: &site.class,
                thread: std::sync::Arc::as_ref(thread),
                labels: &site.labels,
                amount: *change,
            };
            site.threads.iter().map(part)
        });
        let mut own_code = after.meta.own_code.clone();
        own_code.extend(&before.meta.own_code);
        let all_rows = Query { limit: None, ..query.clone() };
        let (mut groups, _, unattributed) = gather(&diff.frames, &own_code, parts, &all_rows);
        if diff.has_garbage() {
            let proved = |change: &Change| if change.is_noise() { 0.0 } else { change.proved_bytes().abs() };
            groups.sort_by(|a, b| proved(&b.amount).total_cmp(&proved(&a.amount)));
        }
        let rest = groups.split_off(query.limit.unwrap_or(usize::MAX).min(groups.len()));
        let is_filtered = query.is_filtered();
        Self { before, after, diff, by: query.by, groups, rest, unattributed, is_filtered, native: None }
    }

    /// Adds a second table, from the diff of the same profiles in the view `native`.
    pub fn with_native(self, diff: &'a Diff, query: &Query) -> Self {
        Self { native: Some(Box::new(Self::of(self.before, self.after, diff, query))), ..self }
    }

    pub fn text(&self, colour: Colour) -> String {
        let own = self.heading(colour) + "\n\n" + &self.table(colour);
        let Some(native) = &self.native else { return own };
        if native.is_all_noise() {
            return format!("{own}\n{}\n", Tone::Strong.paint(&native.title(), colour));
        }
        let mut parts = [own, native.text(colour)];
        if native.shown().outgrows(&self.shown()) {
            parts.reverse();
        }
        parts.join("\n")
    }

    fn is_all_noise(&self) -> bool {
        let mut changes = self.groups.iter().chain(&self.rest).map(|group| group.amount).chain([self.shown()]);
        self.has_error_bars() && changes.all(|change| change.is_noise())
    }

    fn title(&self) -> String {
        let total = self.shown();
        let subject = if self.diff.after_view == View::Native { "Change in native memory" } else { "Change" };
        let mut proved = signed(total.proved_bytes(), human_bytes);
        if self.has_error_bars() {
            proved += &format!(" ± {}", human_bytes(total.bytes_margin()));
        }
        let unproved = signed(total.unproved_bytes(), human_bytes);
        let mut title = match (self.diff.has_garbage(), self.has_error_bars() && total.is_noise()) {
            (true, _) if self.is_all_noise() => {
                format!("{subject}: none proved beyond sampling noise, and {unproved} that may be garbage")
            }
            (true, _) => format!("{subject}: {proved} proved, and {unproved} that may be garbage"),
            (false, true) => format!("{subject}: {proved}, within sampling noise"),
            (false, false) => format!("{subject}: {proved}"),
        };
        if self.is_filtered {
            let all = signed(self.diff.total().proved_bytes(), human_bytes);
            title += &format!(", in what passes the filter; {all} in all");
        }
        title
    }

    fn heading(&self, colour: Colour) -> String {
        let total = self.shown();
        let mut lines = vec![Tone::Strong.paint(&self.title(), colour)];
        for (name, profile, view, bytes, unproved) in [
            ("Before:", self.before, self.diff.before_view, total.before.bytes, total.unproved_before.bytes),
            ("After: ", self.after, self.diff.after_view, total.after.bytes, total.unproved_after.bytes),
        ] {
            let mut line = format!("{name} {}: {}", describe_view(profile, view), human_bytes(bytes));
            if is_notable(unproved, bytes) {
                line += &format!(", of which {} may be garbage", human_bytes(unproved));
            }
            lines.push(Tone::Plain.paint(&line, colour));
            let run = describe_sampling(&profile.meta, view);
            lines.extend((!run.is_empty()).then(|| Tone::Faint.paint(&format!("        {run}"), colour)));
        }
        lines.extend(self.notes().iter().map(|note| Tone::Warning.paint(&format!("Note: {note}"), colour)));
        lines.join("\n")
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Report<'a, L> {
            by: &'static str,
            before: Run<'a>,
            after: Run<'a>,
            #[serde(flatten)]
            list: L,
            #[serde(skip_serializing_if = "Option::is_none")]
            native: Option<L>,
        }
        let report = Report {
            by: self.by.name(),
            before: (&self.before.meta).into(),
            after: (&self.after.meta).into(),
            list: self.json_list(),
            native: self.native.as_deref().map(Self::json_list),
        };
        json::write(&report, out)
    }

    fn json_list(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct List<S> {
            view: &'static str,
            notes: Vec<String>,
            total: ChangeFigures,
            #[serde(skip_serializing_if = "Option::is_none")]
            matching: Option<ChangeFigures>,
            #[serde(flatten)]
            omissions: json::Omissions,
            sites: S,
        }
        let site = |group| json::Site::new(group, &self.diff.frames, self.by, self.json_figures(group.amount));
        List {
            view: self.diff.after_view.name(),
            notes: self.notes(),
            total: self.json_figures(self.diff.total()),
            matching: self.is_filtered.then(|| self.json_figures(self.shown())),
            omissions: json::Omissions::new(self.rest.len(), &self.unattributed),
            sites: Streamed(self.groups.iter().map(site)),
        }
    }

    /// The change in all that passes the filters.
    fn shown(&self) -> Change {
        group::total(self.groups.iter().chain(&self.rest))
    }

    fn has_error_bars(&self) -> bool {
        !self.before.meta.foreign && !self.after.meta.foreign
    }

    fn notes(&self) -> Vec<String> {
        let (before, after) = (notes(self.before, self.diff.before_view), notes(self.after, self.diff.after_view));
        let both = before.iter().filter(|note| after.contains(note)).cloned();
        let only = |side: &str, own: &[String], other: &[String]| -> Vec<String> {
            own.iter().filter(|note| !other.contains(note)).map(|note| format!("({side}) {note}")).collect()
        };
        let own = self.unattributed.note().into_iter().chain(self.diff.notes(self.before, self.after));
        both.chain(only("before", &before, &after)).chain(only("after", &after, &before)).chain(own).collect()
    }

    fn table(&self, colour: Colour) -> String {
        if self.groups.is_empty() && self.rest.is_empty() {
            let is_empty = self.diff.sites.is_empty();
            let why = if is_empty {
                "Neither profile has anything to show in this view"
            } else {
                "Nothing passes the filter"
            };
            return format!("{why}.\n");
        }
        let has_garbage = self.diff.has_garbage();
        let titles = ["CHANGE", "", "±95%", "MAY BE GARBAGE", "BEFORE", "AFTER", "OBJECTS"];
        let columns = with_garbage_column(titles.map(|title| (title, Align::Right)), has_garbage);
        let (names, groups) = ((&*self.diff.frames, self.by), (&*self.groups, &*self.rest));
        let figures = |&change: &Change| with_garbage_column(self.figures(change), has_garbage);
        let mut text = group_table(&columns, names, groups, figures).render(colour);
        if self.has_error_bars() {
            text += &(Tone::Faint.paint("~ marks a change that is within sampling noise.", colour) + "\n");
        }
        text
    }

    fn figures(&self, change: Change) -> [Cell; 7] {
        let is_noise = self.has_error_bars() && change.is_noise();
        let unproved = change.unproved_bytes();
        let tone = match change.proved_bytes() {
            _ if is_noise => Tone::Faint,
            ..0.0 => Tone::Good,
            _ => Tone::Bad,
        };
        [
            tone.cell(signed(change.proved_bytes(), human_bytes)),
            tone.cell(if is_noise { "~" } else { "" }),
            Tone::Faint.cell(if self.has_error_bars() { human_bytes(change.bytes_margin()) } else { "?".to_owned() }),
            Tone::Warning.cell(if unproved.abs() < 0.5 { String::new() } else { signed(unproved, human_bytes) }),
            human_bytes(change.before.bytes).into(),
            human_bytes(change.after.bytes).into(),
            signed(change.proved_objects(), human_count).into(),
        ]
    }

    fn json_figures(&self, change: Change) -> ChangeFigures {
        let side = |profile: &Profile, view, estimate, unproved_bytes| {
            Figures::new(estimate, 0.0).with_unproved(garbage::is_known(&profile.meta, view).then_some(unproved_bytes))
        };
        ChangeFigures {
            bytes: whole(change.proved_bytes()),
            objects: whole(change.proved_objects()),
            unproved_bytes: whole(change.unproved_bytes()),
            bytes_low: whole(change.proved_bytes() - change.bytes_margin()),
            bytes_high: whole(change.proved_bytes() + change.bytes_margin()),
            noise: self.has_error_bars().then(|| change.is_noise()),
            before: side(self.before, self.diff.before_view, change.before, change.unproved_before.bytes),
            after: side(self.after, self.diff.after_view, change.after, change.unproved_after.bytes),
        }
    }
}

#[derive(Serialize)]
struct ChangeFigures {
    bytes: i64,
    objects: i64,
    /// The rest of after minus before.
    unproved_bytes: i64,
    bytes_low: i64,
    bytes_high: i64,
    /// Unknown if either profile is another tool's.
    noise: Option<bool>,
    before: Figures,
    after: Figures,
}

fn with_garbage_column<T>(row: [T; 7], is_shown: bool) -> Vec<T> {
    const GARBAGE_COLUMN: usize = 3;
    let mut row = Vec::from(row);
    if !is_shown {
        row.remove(GARBAGE_COLUMN);
    }
    row
}

fn signed(figure: f64, in_units: fn(f64) -> String) -> String {
    let sign = match figure {
        0.5.. => "+",
        ..=-0.5 => "-",
        _ => "",
    };
    format!("{sign}{}", in_units(figure.abs()))
}
