//! Two dumps compared.

use heapmon_model::units::human_bytes;
use heapmon_reports::report::Align::{Left, Right};
use heapmon_reports::report::{Colour, Table, Tone};

use super::words::{list, size};
use crate::report::{Change, Diff};

const MAX_CLASSES: usize = 5;

pub fn diff(diff: &Diff, limit: Option<usize>, colour: Colour) -> String {
    let signed = |bytes: i64| format!("{}{}", if bytes > 0 { "+" } else { "" }, human_bytes(bytes as f64));
    let table = |changes: &[Change], title, limit| {
        let mut table = Table::new(&[("CHANGE", Right), ("BEFORE", Right), ("AFTER", Right), (title, Left)]);
        list(&mut table, changes, limit, |table, change| {
            let tone = if change.change_bytes > 0 { Tone::Bad } else { Tone::Good };
            let [before, after] = [change.before_bytes, change.after_bytes].map(|bytes| size(bytes).into());
            table.row([
                tone.cell(signed(change.change_bytes)),
                before,
                after,
                change.path.as_ref().unwrap_or(&change.class).into(),
            ]);
        });
        table.render(colour)
    };
    let title = format!(
        "{} is reachable: {} in {}, and {} in {}",
        signed(diff.after_bytes as i64 - diff.before_bytes as i64),
        size(diff.before_bytes),
        diff.before,
        size(diff.after_bytes),
        diff.after
    );
    let mut text = Tone::Strong.paint(&title, colour) + "\n";
    diff.notes.iter().for_each(|note| text += &(Tone::Warning.paint(&format!("Note: {note}"), colour) + "\n"));
    if diff.holders.is_empty() {
        text += "\nNo holder has changed.\n";
    } else {
        text += &format!("\n{}", table(&diff.holders, "HOLDER", limit));
    }
    if !diff.classes.is_empty() {
        text += &format!("\n{}", table(&diff.classes, "CLASS", limit.map(|rows| rows.min(MAX_CLASSES))));
    }
    text
}
