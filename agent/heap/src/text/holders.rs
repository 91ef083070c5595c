//! The first screen.

use heapmon_model::roots::without_package;
use heapmon_reports::report::{Align, Colour, Table, Tone};

use super::words::{count, details, share, size};
use crate::graph::Strength;
use crate::report::{Holder, Report, Site};

const MAX_LINES: usize = 3;

/// Whole lines.
pub fn heading(report: &Report, colour: Colour) -> String {
    let title =
        format!("{} in {} objects is reachable in {}", size(report.bytes), count(report.objects), report.source);
    let weaker = report.bytes_by_strength.iter().filter(|&(&strength, _)| strength != Strength::Strong);
    let weaker: Vec<String> =
        weaker.map(|(strength, &bytes)| format!("{} is {}", size(bytes), strength.phrase())).collect();
    let weaker = if weaker.is_empty() { String::new() } else { format!("Of that, {}. ", weaker.join(", ")) };
    let unreachable = share(report.unreachable_bytes, report.unreachable_bytes + report.bytes);
    let rest =
        format!("{weaker}Another {} ({unreachable} of the dump) is unreachable.", size(report.unreachable_bytes));
    let mut lines = vec![Tone::Strong.paint(&title, colour), Tone::Faint.paint(&rest, colour)];
    lines.extend(report.notes.iter().map(|note| Tone::Warning.paint(&format!("Note: {note}"), colour)));
    lines.join("\n") + "\n"
}

pub fn holders(report: &Report, limit: Option<usize>, colour: Colour) -> String {
    let columns = [("#", Align::Right), ("RETAINED", Align::Right), ("SHARE", Align::Right), ("HOLDER", Align::Left)];
    let (mut table, mut rest) = (Table::new(&columns), report.bytes);
    for (holder, number) in report.holders.iter().take(limit.unwrap_or(usize::MAX)).zip(1..) {
        let bytes = holder.retained_bytes;
        let number = Tone::Faint.cell(u32::to_string(&number));
        table.row([number, Tone::Strong.cell(size(bytes)), share(bytes, report.bytes).into(), (&holder.path).into()]);
        details(holder, report.bytes).iter().for_each(|line| table.continuation(Tone::Faint.cell(format!("  {line}"))));
        lines(holder).iter().for_each(|line| table.continuation(Tone::Good.cell(format!("  {line}"))));
        rest -= bytes;
    }
    table.row(
        [String::new(), size(rest), share(rest, report.bytes), "(all else)".to_owned()]
            .map(|text| Tone::Faint.cell(text)),
    );
    table.render(colour)
}

/// Where its objects were allocated.
fn lines(holder: &Holder) -> Vec<String> {
    let Some(sites) = &holder.sites else { return Vec::new() };
    let line = |site: &Site| {
        let margin = size((site.bytes_high - site.bytes_low) / 2);
        format!("{} ± {margin} from {} ({})", size(site.bytes), site.frames[0], without_package(&site.class))
    };
    let mut lines: Vec<String> = sites.lines.iter().take(MAX_LINES).map(line).collect();
    if let Some(others) = sites.lines.get(MAX_LINES..).filter(|others| !others.is_empty()) {
        lines.push(format!("{} from {} more lines", size(others.iter().map(|site| site.bytes).sum()), others.len()));
    }
    lines
}
