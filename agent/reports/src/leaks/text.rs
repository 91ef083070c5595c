//! The verdicts as a table.

use heapmon_model::names::{simple_method_name, simple_name};
use heapmon_model::profile::bytes_at;
use heapmon_model::units::human_bytes;

use super::analysis::Leaks;
use super::findings::Finding;
use super::holders::holders_text;
use super::verdict::Verdict;
use crate::report::{Align, Cell, Colour, Grouping, NO_LABEL, Table, Tone, bars, heading_with_notes};

const TREND_WIDTH: u64 = 16;

impl Leaks<'_> {
    /// Every suspect is shown, whatever the limit.
    pub fn text(&self, limit: Option<usize>, colour: Colour) -> String {
        self.text_under(
            heading_with_notes(&self.summary(), self.profile, self.view, &self.notes(), colour),
            limit,
            colour,
        )
    }

    pub(super) fn text_under(&self, mut text: String, limit: Option<usize>, colour: Colour) -> String {
        if self.findings.is_empty() {
            return text;
        }
        let suspects = self.findings.iter().filter(|finding| finding.verdict.is_suspect()).count();
        let (shown, rest) = self.findings.split_at(limit.unwrap_or(usize::MAX).max(suspects).min(self.findings.len()));
        let mut table = self.table(shown);
        if !rest.is_empty() {
            // Rows by caller overlap, so they have no sum.
            let sum = (self.query.by != Grouping::Caller).then(|| rest.iter().map(|finding| finding.shown.bytes).sum());
            let bytes = sum.map(human_bytes).unwrap_or_default();
            table.row([format!("({} more)", rest.len()), String::new(), bytes].map(|text| Tone::Faint.cell(text)));
        }
        text += &format!("\n{}", table.render(colour));
        for (finding, holders) in self.findings.iter().filter_map(|finding| Some((finding, finding.holders.as_ref()?)))
        {
            let title = format!("What holds {} from {}:", finding.class, self.line_name(finding));
            text += &format!("\n{}\n{}", Tone::Strong.paint(&title, colour), holders_text(holders, colour));
        }
        text
    }

    /// The summary and the growing sites, if there are any.
    pub fn alarm(&self, colour: Colour) -> Option<String> {
        let growing = &self.findings[..self.findings.partition_point(|finding| finding.verdict.is_growing())];
        let text =
            || format!("{}\n\n{}", Tone::Strong.paint(&self.summary(), colour), self.table(growing).render(colour));
        (!growing.is_empty()).then(text)
    }

    fn table(&self, findings: &[Finding]) -> Table {
        // By class or label, a row still names its main line.
        let by =
            if matches!(self.query.by, Grouping::Class | Grouping::Label) { Grouping::Line } else { self.query.by };
        let place = by.name().to_uppercase();
        let has_labels = findings.iter().any(|finding| !self.whose(finding).is_empty());
        let has_via = findings.iter().any(|finding| finding.via.is_some());
        let titles = ["VERDICT", "", "IN USE", "TREND", self.view.kind().class_title(), &place];
        let titles = titles.into_iter().chain(has_labels.then_some("LABEL")).chain(has_via.then_some("VIA"));
        let columns = titles.map(|title| (title, if title == "IN USE" { Align::Right } else { Align::Left }));
        let mut table = Table::new(&columns.collect::<Vec<_>>());
        for finding in findings {
            let via = finding.via.map(|id| Tone::Faint.cell(simple_method_name(&self.profile.frame(id).function)));
            table.row(self.row(finding).into_iter().chain(has_labels.then(|| self.whose(finding).into())).chain(via));
            let callers = match self.query.by {
                Grouping::Stack => finding.stack.iter().skip(1).map(|&id| self.profile.frame(id).to_string()).collect(),
                _ => Vec::from_iter(finding.caller.map(|id| format!("from {}", self.profile.frame(id)))),
            };
            for caller in callers {
                table.row(std::iter::repeat_n(Cell::default(), 5).chain([Tone::Faint.cell(caller)]));
            }
        }
        table
    }

    fn row(&self, finding: &Finding) -> [Cell; 6] {
        let tone = match finding.verdict {
            Verdict::Growing(_) => Tone::Bad,
            verdict if verdict.is_suspect() => Tone::Warning,
            Verdict::Unclear(_) => Tone::Faint,
            _ => Tone::Plain,
        };
        [
            tone.cell(finding.verdict.name()),
            tone.cell(finding.verdict.detail()),
            Tone::Strong.cell(match self.view.kind().is_resource() {
                true => format!(
                    "{} in {}",
                    human_bytes(finding.shown.bytes),
                    self.view.kind().counted(finding.shown.objects)
                ),
                false => human_bytes(finding.shown.bytes),
            }),
            tone.cell(self.trend_line(finding)),
            match finding.other_classes {
                0 => simple_name(finding.class).into(),
                others => format!("{} +{others}", simple_name(finding.class)).into(),
            },
            self.line_name(finding).into(),
        ]
    }

    fn whose(&self, finding: &Finding) -> String {
        match self.query.by {
            Grouping::Label if finding.labels.is_empty() => NO_LABEL.to_owned(),
            Grouping::Label => finding.labels.to_string(),
            _ => finding.owners.text(),
        }
    }

    fn line_name(&self, finding: &Finding) -> String {
        let innermost = finding.stack.first().filter(|_| self.query.by == Grouping::Stack);
        match innermost.map(|&id| self.profile.frame(id)).or(self.line(finding)) {
            Some(frame) if self.query.by.is_by_method() => frame.function.to_string(),
            Some(frame) => frame.to_string(),
            None => "[unknown]".to_owned(),
        }
    }

    /// It is blank where nothing is known: before the first collection.
    fn trend_line(&self, finding: &Finding) -> String {
        let (start, end) = (self.period.start_millis, self.period.in_use_millis);
        let times = (1..=TREND_WIDTH).map(|step| end - (end - start) / TREND_WIDTH * (TREND_WIDTH - step));
        let known = times.filter(|&millis| finding.trend.first().is_some_and(|first| first.millis <= millis));
        let line = bars(&known.map(|millis| bytes_at(&finding.trend, millis) as f64).collect::<Vec<_>>());
        format!("{line:>width$}", width = TREND_WIDTH as usize)
    }
}
