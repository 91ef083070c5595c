//! The questions that follow the first screen.

use heapmon_model::roots::without_package;
use heapmon_reports::report::Align::{Left, Right};
use heapmon_reports::report::{Cell, Colour, Table, Tone};

use super::words::{count, list, share, size, times};
use crate::report::{Branch, InstancePaths, Loaders, Report, ThreadRow};

const MAX_LOCALS: usize = 3;
/// A smaller local variable is worth no line.
const MIN_LOCAL_BYTES: u64 = 16 << 10;

fn strong(bytes: u64) -> Cell {
    Tone::Strong.cell(size(bytes))
}

pub fn children(top: &Branch, colour: Colour) -> String {
    fn add(table: &mut Table, parent: &Branch, number: &str, depth: usize, whole: u64) {
        let indent = "  ".repeat(depth);
        for (child, place) in parent.children.iter().zip(1..) {
            let (number, bytes) = (format!("{number}.{place}"), child.retained_bytes);
            let link = if child.link.is_empty() { String::new() } else { format!("{}: ", child.link) };
            let contents = child.contents.as_ref().map(|text| format!(" \"{text}\"")).unwrap_or_default();
            let name = format!("{indent}{link}{}{contents}", times(child.count, &child.class));
            table.row([Tone::Faint.cell(&number), strong(bytes), share(bytes, whole).into(), name.into()]);
            add(table, child, &number, depth + 1, whole);
        }
        let rest = parent.retained_bytes - parent.children.iter().map(|child| child.retained_bytes).sum::<u64>();
        if depth == 0 {
            let what =
                if parent.has_more { "(itself, its nodes, and smaller children)" } else { "(itself, and its nodes)" };
            table.row(
                [String::new(), size(rest), share(rest, whole), what.to_owned()].map(|text| Tone::Faint.cell(text)),
            );
        }
    }
    let (number, path) = top.link.split_once(' ').unwrap_or_default();
    let name =
        if number.contains('.') { format!("{}, under {path}", times(top.count, &top.class)) } else { path.to_owned() };
    let mut table = Table::new(&[("#", Left), ("RETAINED", Right), ("SHARE", Right), ("CHILD", Left)]);
    add(&mut table, top, number, 0, top.retained_bytes);
    let title = format!("{} is retained by {name}", size(top.retained_bytes));
    format!("{}\n{}", Tone::Strong.paint(&title, colour), table.render(colour))
}

pub fn classes(report: &Report, limit: Option<usize>, colour: Colour) -> String {
    let mut table = Table::new(&[("RETAINED", Right), ("SHALLOW", Right), ("OBJECTS", Right), ("CLASS", Left)]);
    list(&mut table, &report.classes, limit, |table, row| {
        table.row([
            strong(row.retained_bytes),
            size(row.shallow_bytes).into(),
            count(row.objects).into(),
            (&row.class).into(),
        ]);
    });
    table.render(colour)
}

pub fn paths(found: &InstancePaths, limit: Option<usize>, colour: Colour) -> String {
    let classes = match &found.classes[..] {
        [class] => class.clone(),
        classes => format!("{} classes", classes.len()),
    };
    let sampled = (found.traced < found.objects).then(|| format!(", estimated from {} of them", count(found.traced)));
    let title = format!("Paths to the {} instances of {classes}{}", count(found.objects), sampled.unwrap_or_default());
    let mut table = Table::new(&[("OBJECTS", Right), ("SHARE", Right), ("PATH", Left)]);
    list(&mut table, &found.paths, limit, |table, row| {
        let objects = Tone::Strong.cell(count(row.objects * found.objects / found.traced));
        table.row([objects, share(row.objects, found.traced).into(), (&row.path).into()]);
    });
    format!("{}\n{}", Tone::Strong.paint(&title, colour), table.render(colour))
}

pub fn threads(threads: &[ThreadRow], limit: Option<usize>, colour: Colour) -> String {
    let mut table = Table::new(&[("RETAINED", Right), ("STACK", Right), ("THREAD-LOCALS", Right), ("THREAD", Left)]);
    list(&mut table, threads, limit, |table, row| {
        let [stack, thread_locals] = [row.stack_bytes, row.thread_local_bytes].map(|bytes| size(bytes).into());
        table.row([strong(row.retained_bytes), stack, thread_locals, (&row.name).into()]);
        let mut locals: Vec<_> =
            row.frames.iter().flat_map(|frame| frame.locals.iter().map(move |local| (frame, local))).collect();
        locals.sort_by_key(|(_, local)| (local.shared, std::cmp::Reverse(local.retained_bytes)));
        for (frame, local) in
            locals.into_iter().filter(|(_, local)| local.retained_bytes >= MIN_LOCAL_BYTES).take(MAX_LOCALS)
        {
            let (class, shared) = (without_package(&local.class), if local.shared { ", shared," } else { "" });
            table.continuation(Tone::Faint.cell(format!(
                "  {class} of {}{shared} in {}",
                size(local.retained_bytes),
                frame.frame
            )));
        }
    });
    table.render(colour)
}

pub fn loaders(found: &Loaders, limit: Option<usize>, colour: Colour) -> String {
    let columns = [("RETAINED", Right), ("INSTANCES", Right), ("CLASSES", Right), ("LOADERS", Right), ("LOADER", Left)];
    let mut table = Table::new(&columns);
    list(&mut table, &found.loaders, limit, |table, row| {
        let [classes, loaders] = [row.classes, row.count].map(|figure| figure.to_string().into());
        table.row([strong(row.retained_bytes), size(row.instance_bytes).into(), classes, loaders, (&row.class).into()]);
        if !row.path.is_empty() {
            table.continuation(Tone::Faint.cell(format!("  {}", row.path)));
        }
    });
    if found.duplicate_classes.is_empty() {
        return table.render(colour) + "\nNo class is loaded twice.\n";
    }
    let mut duplicates = Table::new(&[("COPIES", Right), ("DUPLICATE CLASS", Left), ("LOADED BY", Left)]);
    list(&mut duplicates, &found.duplicate_classes, limit, |table, row| {
        let loaders: Vec<&str> = row.loaders.iter().map(|loader| without_package(loader)).collect();
        table.row([Tone::Strong.cell(row.copies.to_string()), (&row.class).into(), loaders.join(", ").into()]);
    });
    format!("{}\n{}", table.render(colour), duplicates.render(colour))
}
