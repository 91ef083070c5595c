//! The changes for people: in a terminal, or in a pull request.

use heapmon_model::profile::View;
use heapmon_model::units::{human_bytes, human_count};

use super::Changes;
use crate::report::garbage::is_notable;
use crate::report::gate::{CULPRITS_NAMED, Gate, Outcome};
use crate::report::group_table::{NO_LABEL, group_table};
use crate::report::heading::describe_sampling;
use crate::report::markdown::{code_span, folded_block};
use crate::report::operations::{mean_bytes, mean_count};
use crate::report::{Align, Cell, Change, Colour, Group, Grouping, Table, Tone, describe_view};

const LEGEND: &str = "marks a change that is within sampling noise.";

impl Changes<'_> {
    pub fn text(&self, colour: Colour) -> String {
        let verdict = self.verdict(colour).map(|verdict| verdict + "\n").unwrap_or_default();
        let parts = self.parts().into_iter().map(|(part, has_table)| {
            let title = Tone::Strong.paint(&part.title(), colour);
            if !has_table {
                return title + "\n";
            }
            let legend = part.has_error_bars().then(|| Tone::Faint.paint(&format!("~ {LEGEND}"), colour) + "\n");
            let table =
                part.table().map_or_else(str::to_owned, |table| table.render(colour) + &legend.unwrap_or_default());
            format!("{title}\n{}\n\n{table}", part.details(colour))
        });
        verdict + &parts.collect::<Vec<_>>().join("\n")
    }

    pub fn markdown(&self) -> String {
        let verdict = self.gate.as_ref().map(|gate| {
            let lines = self.reasons(gate, code_span).into_iter().map(|line| format!("- {line}\n"));
            format!("**{}**\n\n{}", self.gate_title(gate), lines.collect::<String>())
        });
        let parts = self.parts().into_iter().map(|(part, has_table)| {
            if !has_table {
                return part.title() + "\n";
            }
            let legend = part.has_error_bars().then(|| format!("\n`~` {LEGEND}\n"));
            let table = part.table().map_or_else(str::to_owned, |table| table.markdown() + &legend.unwrap_or_default());
            let summary = if part.notes().is_empty() { "The runs" } else { "The runs, and notes on them" };
            format!("{}\n\n{table}\n{}", part.title(), folded_block(summary, &part.details(Colour::Off)))
        });
        verdict.into_iter().chain(parts).collect::<Vec<_>>().join("\n")
    }

    /// Whole lines on the gate, if there is one.
    pub fn verdict(&self, colour: Colour) -> Option<String> {
        let gate = self.gate.as_ref()?;
        let reasons = self.reasons(gate, str::to_owned).into_iter();
        let reasons = reasons.map(|line| format!("  {}\n", Tone::Plain.paint(&line, colour)));
        Some(format!("{}\n{}", gate.outcome.tone().paint(&self.gate_title(gate), colour), reasons.collect::<String>()))
    }

    fn gate_title(&self, gate: &Gate) -> String {
        let total = self.shown();
        let subject = match self.diff.after_view {
            View::Alloc => "allocation".to_owned(),
            View::Cached | View::Live => "memory in use".to_owned(),
            view => format!("the view {view}"),
        };
        let mut change = self.signed_bytes(total.bytes());
        if self.has_error_bars() && !self.is_exact() {
            change += &format!(" ± {}", self.bytes(total.bytes_margin()));
        }
        if total.before.bytes > 0.0 {
            change += &format!(" ({:+.1}%)", total.bytes() / total.before.bytes * 100.0);
        }
        let relation = match gate.outcome {
            Outcome::Passed => "within",
            Outcome::Failed => "over",
            Outcome::Undecided => "which may be on either side of",
        };
        let (outcome, unit) = (gate.outcome.title(), self.unit());
        format!("{outcome}: {subject}{unit} changed by {change}, {relation} the limit of {}.", gate.limit)
    }

    /// What grew, and what would decide. `quote` is for a user's text.
    fn reasons(&self, gate: &Gate, quote: fn(&str) -> String) -> Vec<String> {
        let all = self.groups.iter().chain(&self.rest).filter(|_| gate.outcome != Outcome::Passed);
        let grown = all.take_while(|group| group.amount.proved_bytes() > 0.0 && !group.amount.is_noise());
        let name = |group: &Group<Change>| {
            let name = match self.by {
                Grouping::Thread => group.thread.to_owned(),
                Grouping::Label if group.labels.is_empty() => NO_LABEL.to_owned(),
                Grouping::Label => group.labels.to_string(),
                by => group.frame_names(&self.diff.frames, by).next().unwrap_or_else(|| group.class.to_owned()),
            };
            format!("{} at {}", self.signed_bytes(group.amount.proved_bytes()), quote(&name))
        };
        let mut reasons: Vec<String> = grown.take(CULPRITS_NAMED).map(name).collect();
        if reasons.is_empty() && gate.outcome == Outcome::Failed {
            reasons.push(
                "No row has grown beyond its noise. The likeliest are first, and a smaller interval would tell.".into(),
            );
        }
        reasons.extend(gate.remedy.iter().map(|remedy| remedy.advice.clone()));
        reasons
    }

    /// In order, each with whether its table is worth showing.
    fn parts(&self) -> Vec<(&Self, bool)> {
        match self.native.as_deref() {
            None => vec![(self, true)],
            Some(native) if native.is_all_noise() => vec![(self, true), (native, false)],
            Some(native) if self.gate.is_none() && native.shown().outgrows(&self.shown()) => {
                vec![(native, true), (self, true)]
            }
            Some(native) => vec![(self, true), (native, true)],
        }
    }

    fn is_all_noise(&self) -> bool {
        let mut changes = self.groups.iter().chain(&self.rest).map(|group| group.amount).chain([self.shown()]);
        self.has_error_bars() && changes.all(|change| change.is_noise())
    }

    fn title(&self) -> String {
        let total = self.shown();
        let subject = if self.diff.after_view == View::Native { "Change in native memory" } else { "Change" };
        let subject = subject.to_owned() + self.unit();
        let mut proved = self.signed_bytes(total.proved_bytes());
        if self.is_exact() {
            return format!("{subject}: {proved}, by the JVM's exact count");
        }
        if self.has_error_bars() {
            proved += &format!(" ± {}", self.bytes(total.bytes_margin()));
        }
        let unproved = self.signed_bytes(total.unproved_bytes());
        let mut title = match (self.diff.has_garbage(), self.has_error_bars() && total.is_noise()) {
            (true, _) if self.is_all_noise() => {
                format!("{subject}: none proved beyond sampling noise, and {unproved} that may be garbage")
            }
            (true, _) => format!("{subject}: {proved} proved, and {unproved} that may be garbage"),
            (false, true) => format!("{subject}: {proved}, within sampling noise"),
            (false, false) => format!("{subject}: {proved}"),
        };
        if self.is_filtered {
            let all = self.signed_bytes(self.total().proved_bytes());
            title += &format!(", in what passes the filter; {all} in all");
        }
        title
    }

    /// The two runs and the notes, with no final newline.
    fn details(&self, colour: Colour) -> String {
        let total = self.shown();
        let mut lines = Vec::new();
        for (name, profile, view, bytes, unproved) in [
            ("Before:", self.before, self.diff.before_view, total.before.bytes, total.unproved_before.bytes),
            ("After: ", self.after, self.diff.after_view, total.after.bytes, total.unproved_after.bytes),
        ] {
            let mut line = format!("{name} {}: {}", describe_view(profile, view), self.bytes(bytes));
            if let Some(count) = profile.meta.operations.filter(|_| self.operations.is_some()) {
                line += &format!(" in each of {} operations", human_count(count as f64));
            }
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

    /// Or a line on why there is none.
    fn table(&self) -> Result<Table, &'static str> {
        if self.groups.is_empty() && self.rest.is_empty() {
            return Err(if self.diff.sites.is_empty() {
                "Neither profile has anything to show in this view.\n"
            } else {
                "Nothing passes the filter.\n"
            });
        }
        let has_garbage = self.diff.has_garbage();
        let titles = ["CHANGE", "", "±95%", "MAY BE GARBAGE", "BEFORE", "AFTER", "OBJECTS"];
        let columns = with_garbage_column(titles.map(|title| (title, Align::Right)), has_garbage);
        let (names, groups) =
            ((&*self.diff.frames, self.by, self.diff.after_view.kind()), (&*self.groups, &*self.rest));
        let figures = |&change: &Change| with_garbage_column(self.figures(change), has_garbage);
        Ok(group_table(&columns, names, groups, figures))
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
            tone.cell(self.signed_bytes(change.proved_bytes())),
            tone.cell(if is_noise { "~" } else { "" }),
            Tone::Faint.cell(if self.has_error_bars() { self.bytes(change.bytes_margin()) } else { "?".to_owned() }),
            Tone::Warning.cell(if unproved.abs() < 0.5 { String::new() } else { self.signed_bytes(unproved) }),
            self.bytes(change.before.bytes).into(),
            self.bytes(change.after.bytes).into(),
            signed(change.proved_objects(), if self.operations.is_some() { mean_count } else { human_count }).into(),
        ]
    }

    fn unit(&self) -> &'static str {
        if self.operations.is_some() { " per operation" } else { "" }
    }

    fn bytes(&self, bytes: f64) -> String {
        if self.operations.is_some() { mean_bytes(bytes) } else { human_bytes(bytes) }
    }

    fn signed_bytes(&self, bytes: f64) -> String {
        signed(bytes, |bytes| self.bytes(bytes))
    }
}

fn with_garbage_column<T>(row: [T; 7], is_shown: bool) -> Vec<T> {
    const GARBAGE_COLUMN: usize = 3;
    let mut row = Vec::from(row);
    if !is_shown {
        row.remove(GARBAGE_COLUMN);
    }
    row
}

/// What is written as zero has no sign.
fn signed(figure: f64, in_units: impl Fn(f64) -> String) -> String {
    let size = in_units(figure.abs());
    let sign = if figure > 0.0 { "+" } else { "-" };
    if size.contains(|c| matches!(c, '1'..='9')) { format!("{sign}{size}") } else { size }
}
