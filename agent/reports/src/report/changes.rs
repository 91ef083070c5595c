//! The report on a [`Diff`].

use std::io::{self, Write};

use heapmon_model::profile::Profile;
use heapmon_model::units::{human_bytes, human_count};
use serde::Serialize;

use super::diff::folded_between;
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
    /// Largest first, whatever the sign, up to the query's limit.
    pub groups: Vec<Group<'a, Change>>,
    /// The groups past the limit.
    pub rest: Vec<Group<'a, Change>>,
    pub unattributed: Unattributed,
    is_filtered: bool,
}

impl<'a> Changes<'a> {
    /// `diff` is that of `before` and `after`.
    pub fn of(before: &'a Profile, after: &'a Profile, diff: &'a Diff, query: &Query) -> Self {
        let parts = diff.sites.iter().flat_map(|site| {
            let part = |(thread, change): &'a (_, Change)| Part {
                stack: &site.stack,
                class: &site.class,
                thread: std::sync::Arc::as_ref(thread),
                amount: *change,
            };
            site.threads.iter().map(part)
        });
        let mut own_code = after.meta.own_code.clone();
        own_code.extend(&before.meta.own_code);
        let (groups, rest, unattributed) = gather(&diff.frames, &own_code, parts, query);
        Self { before, after, diff, by: query.by, groups, rest, unattributed, is_filtered: query.is_filtered() }
    }

    pub fn text(&self, colour: Colour) -> String {
        let total = self.shown();
        let mut title = format!("Change: {}", signed(total.bytes(), human_bytes));
        if self.has_error_bars() {
            let verdict = if total.is_noise() { ", within sampling noise" } else { "" };
            title += &format!(" ± {}{verdict}", human_bytes(total.bytes_margin()));
        }
        if self.is_filtered {
            title += &format!(", in what passes the filter; {} in all", signed(self.diff.total().bytes(), human_bytes));
        }
        let mut lines = vec![Tone::Strong.paint(&title, colour)];
        for (name, profile, view, estimate) in [
            ("Before:", self.before, self.diff.before_view, total.before),
            ("After: ", self.after, self.diff.after_view, total.after),
        ] {
            let line = format!("{name} {}: {}", describe_view(profile, view), human_bytes(estimate.bytes));
            lines.push(Tone::Plain.paint(&line, colour));
            let run = describe_sampling(&profile.meta, view);
            lines.extend((!run.is_empty()).then(|| Tone::Faint.paint(&format!("        {run}"), colour)));
        }
        lines.extend(self.notes().iter().map(|note| Tone::Warning.paint(&format!("Note: {note}"), colour)));
        lines.join("\n") + "\n\n" + &self.table(colour)
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Report<'a, S> {
            view: &'static str,
            by: &'static str,
            notes: Vec<String>,
            before: Run<'a>,
            after: Run<'a>,
            total: ChangeFigures,
            #[serde(skip_serializing_if = "Option::is_none")]
            matching: Option<ChangeFigures>,
            #[serde(flatten)]
            omissions: json::Omissions,
            sites: S,
        }
        let site = |group| json::Site::new(group, &self.diff.frames, self.by, self.json_figures(group.amount));
        let report = Report {
            view: self.diff.after_view.name(),
            by: self.by.name(),
            notes: self.notes(),
            before: (&self.before.meta).into(),
            after: (&self.after.meta).into(),
            total: self.json_figures(self.diff.total()),
            matching: self.is_filtered.then(|| self.json_figures(self.shown())),
            omissions: json::Omissions::new(self.rest.len(), &self.unattributed),
            sites: Streamed(self.groups.iter().map(site)),
        };
        json::write(&report, out)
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
        let own = self.unattributed.note().into_iter().chain(folded_between(&self.before.meta, &self.after.meta));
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
        let columns = ["CHANGE", "", "±95%", "BEFORE", "AFTER", "OBJECTS"].map(|title| (title, Align::Right));
        let (names, groups) = ((&*self.diff.frames, self.by), (&*self.groups, &*self.rest));
        let mut text = group_table(&columns, names, groups, |&change| self.figures(change)).render(colour);
        if self.has_error_bars() {
            text += &(Tone::Faint.paint("~ marks a change that is within sampling noise.", colour) + "\n");
        }
        text
    }

    fn figures(&self, change: Change) -> [Cell; 6] {
        let is_noise = self.has_error_bars() && change.is_noise();
        let tone = match change.bytes() {
            _ if is_noise => Tone::Faint,
            ..0.0 => Tone::Good,
            _ => Tone::Bad,
        };
        [
            tone.cell(signed(change.bytes(), human_bytes)),
            tone.cell(if is_noise { "~" } else { "" }),
            Tone::Faint.cell(if self.has_error_bars() { human_bytes(change.bytes_margin()) } else { "?".to_owned() }),
            human_bytes(change.before.bytes).into(),
            human_bytes(change.after.bytes).into(),
            signed(change.objects(), human_count).into(),
        ]
    }

    fn json_figures(&self, change: Change) -> ChangeFigures {
        ChangeFigures {
            bytes: whole(change.bytes()),
            objects: whole(change.objects()),
            bytes_low: whole(change.bytes() - change.bytes_margin()),
            bytes_high: whole(change.bytes() + change.bytes_margin()),
            noise: self.has_error_bars().then(|| change.is_noise()),
            before: change.before.into(),
            after: change.after.into(),
        }
    }
}

#[derive(Serialize)]
struct ChangeFigures {
    bytes: i64,
    objects: i64,
    bytes_low: i64,
    bytes_high: i64,
    /// Unknown if either profile is another tool's.
    noise: Option<bool>,
    before: Figures,
    after: Figures,
}

fn signed(figure: f64, in_units: fn(f64) -> String) -> String {
    let sign = match figure {
        0.5.. => "+",
        ..=-0.5 => "-",
        _ => "",
    };
    format!("{sign}{}", in_units(figure.abs()))
}
