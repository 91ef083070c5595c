//! A native report as tables.

use heapmon_model::native::{Change, Difference, LIBJVM, NativeReport, RssBreakdown, Totals, Unit, Usage};
use heapmon_model::units::{human_count, human_millis};

use super::findings::{Finding, findings};
use super::ledger::{container_text, ledger_text};
use crate::report::{Align, Cell, Colour, Table, Tone, files_table, shown_files, visible};

const SHOWN_SITES: usize = 20;
const ALL_SITES: &str = "`heapmon top --view native` has all but the JVM's own mappings.\n";
const NO_SITES: &str = "Call sites are recorded only with native=detail.\n";

/// How to lay a native report out.
#[derive(Debug, Clone, Copy)]
pub struct NativeText {
    /// Whether to list call sites.
    pub detail: bool,
    pub unit: Unit,
    pub colour: Colour,
}

impl NativeText {
    pub fn report(&self, report: &NativeReport) -> String {
        let span = human_millis(report.now.millis.saturating_sub(report.started_millis));
        let mut parts =
            vec![self.lead(&format!("Native memory, tracked for {span}"), &report.method(), &report.caveats())];
        let Totals { ledger, jvm_parts, .. } = &report.now;
        parts.extend(ledger.iter().flat_map(|ledger| self.ledger(ledger, report.now.millis, !jvm_parts.is_empty())));

        let titles = ["Malloc", "±", "Blocks", "Peak", "Peak blocks", "Reserved", "Committed"];
        let mut table = table(&titles, "Category");
        let mut add_row = |usage: Usage, peak_bytes: u64, peak_blocks: u64, name: Cell| {
            let malloc = [self.bytes(usage.malloc_bytes), self.margin(usage.malloc_margin_bytes())];
            let counts = [count(usage.malloc_blocks), self.bytes(peak_bytes), count(peak_blocks)];
            let mapped = [self.bytes(usage.reserved_bytes), self.bytes(usage.committed_bytes), name];
            table.row(malloc.into_iter().chain(counts).chain(mapped));
        };
        for category in &report.now.categories {
            add_row(category.usage, category.malloc_peak_bytes, category.malloc_peak_blocks, (&category.name).into());
            for part in jvm_parts.iter().filter(|_| category.name == LIBJVM) {
                add_row(part.usage, 0, 0, Tone::Faint.cell(format!("  {}", part.name)));
            }
        }
        add_row(report.now.usage(), report.now.malloc_peak_bytes, 0, Tone::Strong.cell("Total"));
        parts.push(table.render(self.colour));

        let sites = report.sites.iter().filter(|site| site.usage.size() > (0, 0)).map(|site| {
            let Usage { malloc_bytes, reserved_bytes, committed_bytes, .. } = site.usage;
            let malloc = [self.bytes(malloc_bytes), self.margin(site.usage.malloc_margin_bytes())];
            let cells = [&malloc[..], &[self.bytes(reserved_bytes), self.bytes(committed_bytes)]].concat();
            let resident = self.unit.format(site.usage.mapped_in_use_bytes() as f64);
            let files = (!site.files.is_empty()).then(|| format!(", {resident} resident: {}", site.files.join(", ")));
            (cells, format!("{} in {}{}", site.call, site.category, files.unwrap_or_default()), &site.frames)
        });
        parts.extend(self.sites(report, report.live_site_count, sites));
        parts.extend(ledger.as_ref().map(|ledger| self.findings(ledger)));
        parts.join("\n")
    }

    pub fn difference(&self, report: &NativeReport, difference: &Difference) -> String {
        let title =
            format!("Change in native memory in the {} since the baseline", human_millis(difference.elapsed_millis));
        let mut parts = vec![self.lead(&title, &report.method(), &difference.notes)];

        let mut categories = table(&["Malloc", "±", "Blocks", "Reserved", "Committed"], "Category");
        let rows = difference.categories.iter().map(|category| (category.change, (&category.name).into()));
        for (change, name) in rows.chain([(difference.total, Tone::Strong.cell("Total"))]) {
            let mut cells = self.change(&change);
            cells.insert(2, signed(change.malloc_blocks, human_count));
            categories.row(cells.into_iter().chain([name]));
        }
        parts.push(categories.render(self.colour));

        if let Some(ledger) = &difference.ledger {
            let mut lines = table(&["Resident"], "Where");
            for line in &ledger.lines {
                lines.row([self.signed_bytes(line.bytes), line.area.label(&line.name).into()]);
            }
            lines.row([self.signed_bytes(ledger.unexplained_bytes), "Unexplained".into()]);
            lines.row([self.signed_bytes(ledger.resident_bytes), Tone::Strong.cell("Total")]);
            parts.push(lines.render(self.colour));
        }
        let sites = difference
            .sites
            .iter()
            .map(|site| (self.change(&site.change), format!("{} in {}", site.call, site.category), &site.frames));
        parts.extend(self.sites(report, report.changed_site_count, sites));
        parts.join("\n")
    }

    /// For a process whose native memory is not tracked.
    pub fn rss_alone(&self, rss: &RssBreakdown) -> String {
        let heading =
            self.lead("Resident memory (RSS)", "From the kernel's figures and the JVM's counters.", &rss.notes);
        [vec![heading], self.ledger(rss, rss.millis, false), vec![self.findings(rss)]].concat().join("\n")
    }

    fn lead(&self, title: &str, method: &str, notes: &[String]) -> String {
        let mut lines = vec![Tone::Strong.paint(title, self.colour), Tone::Faint.paint(method, self.colour)];
        lines.extend(notes.iter().map(|note| Tone::Warning.paint(&format!("Note: {note}"), self.colour)));
        lines.join("\n") + "\n"
    }

    /// From the container inwards.
    fn ledger(&self, ledger: &RssBreakdown, now_millis: u64, has_parts: bool) -> Vec<String> {
        let Self { unit, colour, .. } = *self;
        let container = ledger.container.as_ref().map(|container| container_text(container, unit, colour));
        let files = shown_files(ledger, true);
        let files =
            files_table(&files, &format!("Mapped file ({} of {})", files.len(), ledger.file_count), unit, colour);
        container.into_iter().chain([ledger_text(ledger, now_millis, has_parts, unit, colour)]).chain(files).collect()
    }

    fn findings(&self, ledger: &RssBreakdown) -> String {
        let paragraph = |Finding { finding, remedy, .. }| {
            let remedy = if remedy.is_empty() { remedy } else { format!("  {}\n", visible(&remedy)) };
            format!("{}\n{remedy}", Tone::Strong.paint(&finding, self.colour))
        };
        findings(ledger, self.unit).into_iter().map(paragraph).collect()
    }

    fn sites<'a>(
        &self,
        report: &NativeReport,
        site_count: usize,
        sites: impl Iterator<Item = (Vec<Cell>, String, &'a Vec<String>)>,
    ) -> Option<String> {
        if !self.detail || !report.detail {
            return self.detail.then(|| NO_SITES.to_owned());
        }
        let mut table = table(&["Malloc", "±", "Reserved", "Committed"], "Largest sites");
        for (cells, title, frames) in sites.take(SHOWN_SITES) {
            table.row(cells.into_iter().chain([Tone::Strong.cell(title)]));
            frames.iter().for_each(|frame| table.continuation(format!("  {frame}").into()));
        }
        let more =
            (site_count > SHOWN_SITES).then(|| format!("These are {SHOWN_SITES} of {site_count} sites. {ALL_SITES}"));
        Some(table.render(self.colour) + &more.unwrap_or_default())
    }

    fn change(&self, change: &Change) -> Vec<Cell> {
        let malloc = [self.signed_bytes(change.malloc_bytes), self.margin(change.malloc_margin_bytes as f64)];
        [malloc, [self.signed_bytes(change.reserved_bytes), self.signed_bytes(change.committed_bytes)]].concat()
    }

    fn bytes(&self, bytes: u64) -> Cell {
        if bytes == 0 { nothing() } else { self.unit.format(bytes as f64).into() }
    }

    fn margin(&self, bytes: f64) -> Cell {
        if bytes < 1.0 { Cell::default() } else { Tone::Faint.cell(self.unit.format(bytes)) }
    }

    fn signed_bytes(&self, bytes: i64) -> Cell {
        signed(bytes, |size| self.unit.format(size))
    }
}

fn table(figures: &[&str], name: &str) -> Table {
    Table::new(&figures.iter().map(|&title| (title, Align::Right)).chain([(name, Align::Left)]).collect::<Vec<_>>())
}

fn count(blocks: u64) -> Cell {
    if blocks == 0 { nothing() } else { human_count(blocks as f64).into() }
}

fn signed(change: i64, format: impl Fn(f64) -> String) -> Cell {
    let size = format(change.unsigned_abs() as f64);
    match change {
        0 => nothing(),
        1.. => Tone::Bad.cell(format!("+{size}")),
        _ => Tone::Good.cell(format!("-{size}")),
    }
}

fn nothing() -> Cell {
    Tone::Faint.cell("-")
}

#[cfg(test)]
mod tests {
    use super::*;
    use heapmon_model::native::{Area, Category, RssLine, SiteUsage};

    fn totals(millis: u64, libraries: &[(&str, u64)]) -> Totals {
        let usage = |malloc_bytes| Usage { malloc_bytes, malloc_blocks: malloc_bytes >> 10, ..Usage::default() };
        let category =
            |&(name, bytes): &(&str, u64)| Category { name: name.into(), usage: usage(bytes), ..Category::default() };
        let line = |&(name, bytes): &(&str, u64)| RssLine { area: Area::Malloc, name: name.into(), bytes };
        let lines: Vec<_> = libraries.iter().map(line).collect();
        let resident_bytes = lines.iter().map(|line| line.bytes).sum::<u64>() + 4096;
        let ledger =
            Some(RssBreakdown { millis, resident_bytes, lines, unexplained_bytes: 4096, ..Default::default() });
        Totals { millis, categories: libraries.iter().map(category).collect(), ledger, ..Totals::default() }
    }

    fn words(text: &str) -> Vec<String> {
        text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    }

    const PLAIN: NativeText = NativeText { detail: true, unit: Unit::KiB, colour: Colour::Off };

    #[test]
    fn the_difference_is_signed_and_keeps_what_has_gone() {
        let report = NativeReport {
            now: totals(3000, &[("libz.so", 30 << 10), ("libsame.so", 1 << 10)]),
            baseline: Some(totals(1000, &[("libz.so", 10 << 10), ("libgone.so", 5 << 10), ("libsame.so", 1 << 10)])),
            ..NativeReport::default()
        };
        let lines = words(&PLAIN.difference(&report, &report.difference().unwrap()));
        assert_eq!(lines[0], "Change in native memory in the 2.0 s since the baseline");
        assert_eq!(lines[4..7], ["+20 KiB +20 - - libz.so", "-5 KiB -5 - - libgone.so", "+15 KiB +15 - - Total"]);
        assert_eq!(
            lines[9..13],
            ["+20 KiB malloc: libz.so", "-5 KiB malloc: libgone.so", "- Unexplained", "+15 KiB Total"]
        );
        assert_eq!(lines[14], NO_SITES.trim());
    }

    #[test]
    fn a_report_survives_saving_and_its_names_stay_text() {
        let now = totals(1000, &[("lib\x1b[2J.so", 12 << 10)]);
        let site = SiteUsage { frames: vec!["a\nb".into()], usage: now.usage(), ..SiteUsage::default() };
        let stop_reason = "it was asked to".into();
        let report = NativeReport { detail: true, now, sites: vec![site], stop_reason, ..NativeReport::default() };
        assert_eq!(serde_json::from_str::<NativeReport>(&serde_json::to_string(&report).unwrap()).unwrap(), report);

        let text = PLAIN.report(&report);
        assert!(!text.contains('\x1b') && text.contains("a\\nb") && text.contains("stopped: it was asked to"));
        assert!(words(&text).contains(&"4 KiB 25.0% Unexplained".into()), "{text}");
    }
}
