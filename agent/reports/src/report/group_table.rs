//! A table whose columns are figures and then the names of groups.

use heapmon_model::names::{simple_method_name, simple_name};
use heapmon_model::profile::{Frame, Kind};
use heapmon_model::units::human_bytes;

use super::group::{Amount, Group, total};
use super::query::Grouping;
use super::table::{Align, Cell, Table, Tone};

pub const NO_LABEL: &str = "[no label]";

/// Has a row for each of `groups`, and one for all of `rest`.
pub fn group_table<T: Amount, F: IntoIterator<Item = Cell>>(
    columns: &[(&str, Align)],
    (frames, by, kind): (&[Frame], Grouping, Kind),
    (groups, rest): (&[Group<T>], &[Group<T>]),
    figures: impl Fn(&T) -> F,
) -> Table {
    let place = by.name().to_uppercase();
    let has_via = groups.iter().any(|group| group.via.is_some());
    let has_self = by == Grouping::Caller && T::default().plain_bytes().is_some();
    let names = [Some(kind.class_title()), (by != Grouping::Class).then_some(&*place), has_via.then_some("VIA")];
    let names = names.into_iter().flatten().map(|name| (name, Align::Left));
    let mut table = Table::new(
        &columns.iter().copied().chain(has_self.then_some(("SELF", Align::Right))).chain(names).collect::<Vec<_>>(),
    );
    for group in groups {
        // Beside a line, the package would only make the table too wide for a terminal.
        let is_beside_code = by == Grouping::Line || by.is_by_method();
        let class = if is_beside_code { simple_name(group.class) } else { group.class };
        let class = or_unknown(&with_others(class, group.other_classes));
        let mut frames = group.frame_names(frames, by);
        let place = match by {
            Grouping::Class => None,
            Grouping::Label if group.labels.is_empty() => Some(Tone::Faint.cell(NO_LABEL)),
            Grouping::Label => Some(group.labels.to_string().into()),
            _ => Some(or_unknown(frames.next().as_deref().unwrap_or(group.thread))),
        };
        let via = group.via.map(|via| Tone::Faint.cell(with_others(simple_method_name(via), group.other_vias)));
        let exclusive = group.exclusive.plain_bytes().filter(|_| has_self).map(|bytes| human_bytes(bytes).into());
        table.row(figures(&group.amount).into_iter().chain(exclusive).chain([class]).chain(place).chain(via));
        frames.for_each(|caller| table.continuation(Tone::Faint.cell(caller)));
    }
    if !rest.is_empty() {
        let more = Tone::Faint.cell(format!("({} more)", rest.len()));
        // Rows by caller overlap, so they have no sum.
        let sum = figures(&total(rest)).into_iter().map(|cell| if by == Grouping::Caller { "".into() } else { cell });
        table.row(sum.chain(has_self.then(Cell::default)).chain([more]));
    }
    table
}

fn with_others(name: &str, others: usize) -> String {
    if others == 0 { name.to_owned() } else { format!("{name} +{others}") }
}

fn or_unknown(name: &str) -> Cell {
    if name.is_empty() { Tone::Faint.cell("[unknown]") } else { name.into() }
}
