//! The container's charge and the process's ledger as text.

use heapmon_model::native::{Area, Charge, Container, LIBJVM, RssBreakdown, RssLine, Unit, jvm_part};
use heapmon_model::units::human_millis;

use crate::report::{Align, Cell, Colour, Table, Tone};

const NAMED_PROCESSES: usize = 3;
/// The RSS is mentioned if it differs from the total by more than this part of it.
const RSS_DIVISOR: u64 = 50;

pub fn container_title(container: &Container, unit: Unit) -> String {
    let size = |bytes: u64| unit.format(bytes as f64);
    let (charged, held) = (size(container.charged_bytes), size(container.held_bytes));
    match container.limit_bytes {
        Some(limit) => {
            let (limit, share) = (size(limit), percent(container.held_bytes, limit));
            format!("The container is charged {charged} of its {limit}; {held} ({share:.0}%) cannot be reclaimed")
        }
        None => format!("The cgroup is charged {charged}, and has no limit"),
    }
}

pub fn container_text(container: &Container, unit: Unit, colour: Colour) -> String {
    let label = |part: Charge| {
        let named = container.processes.iter().take(NAMED_PROCESSES).filter(|_| part == Charge::OtherProcesses);
        let named =
            Vec::from_iter(named.map(|it| format!("{} {} ({})", it.name, it.pid, unit.format(it.bytes as f64))));
        if named.is_empty() { part.label().to_owned() } else { format!("{}: {}", part.label(), named.join(", ")) }
    };
    let lines = container.lines.iter().map(|line| (line.bytes, label(line.part)));
    let titles = ["Charged", &format!("In cgroup {}", container.cgroup)];
    let table = shares(titles, lines, [container.unexplained_bytes, container.charged_bytes], unit);
    format!("{}\n{}", Tone::Strong.paint(&container_title(container, unit), colour), table.render(colour))
}

/// `has_parts` says whether the JVM's own blocks have been taken out of its library's line.
pub fn ledger_text(ledger: &RssBreakdown, now_millis: u64, has_parts: bool, unit: Unit, colour: Colour) -> String {
    let place = match now_millis.saturating_sub(ledger.millis) {
        0 => "Where".to_owned(),
        age_millis => format!("Where, {} earlier", human_millis(age_millis)),
    };
    let label = |line: &RssLine| match line.area.label(&line.name) {
        label if has_parts && (line.area, &*line.name) == (Area::Malloc, LIBJVM) => {
            format!("{label}, for {}", jvm_part::DIRECT)
        }
        label => label,
    };
    let lines = ledger.lines.iter().map(|line| (line.bytes, label(line)));
    let table = shares(["Resident", &place], lines, [ledger.unexplained_bytes, ledger.resident_bytes], unit);
    remarks(ledger, unit).iter().fold(table.render(colour), |text, remark| text + remark + "\n")
}

/// Whole sentences on what the lines do not show.
pub fn remarks(ledger: &RssBreakdown, unit: Unit) -> Vec<String> {
    let (size, mut remarks) = (|bytes: u64| unit.format(bytes as f64), Vec::new());
    let (jvm, heap_bytes) = (&ledger.jvm, ledger.bytes(Area::JavaHeap));
    match jvm.alive_heap_bytes {
        _ if heap_bytes == 0 => {}
        Some(alive) => {
            let newer = Some(jvm.newer_heap_bytes).filter(|&bytes| bytes > alive / 10);
            let newer = newer.map(|bytes| format!(", and {} has been allocated since", size(bytes)));
            let (alive, resident) = (size(alive.min(heap_bytes.saturating_add(ledger.swap_bytes))), size(heap_bytes));
            remarks.push(format!(
                "Of the heap's resident {resident}, at most {alive} was alive at the last collection{}.",
                newer.unwrap_or_default()
            ));
        }
        None if jvm.committed_heap_bytes > 0 => {
            remarks.push("The heap has not been collected yet, so how much of it is alive is not known.".to_owned());
        }
        None => {}
    }
    if ledger.rss_bytes > 0 && ledger.rss_bytes.abs_diff(ledger.resident_bytes) > ledger.resident_bytes / RSS_DIVISOR {
        remarks.push(format!(
            "The RSS that ps shows is {}: it leaves out explicit huge pages, and miscounts a heap in shared memory.",
            size(ledger.rss_bytes)
        ));
    }
    if ledger.huge_page_bytes > 0 {
        remarks.push(format!("{} of the total is in huge pages.", size(ledger.huge_page_bytes)));
    }
    let in_container = ledger.container.as_ref().map_or(0, |container| container.swap_bytes);
    if ledger.swap_bytes.max(in_container) > 0 {
        let whole = (in_container > 0).then(|| format!(", and its cgroup {}", size(in_container)));
        remarks.push(format!(
            "Beside that, the JVM has {} in swap{}.",
            size(ledger.swap_bytes),
            whole.unwrap_or_default()
        ));
    }
    remarks
}

pub(super) fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

fn shares(
    [figure, name]: [&str; 2],
    lines: impl Iterator<Item = (u64, String)>,
    [unexplained, total]: [u64; 2],
    unit: Unit,
) -> Table {
    let mut table = Table::new(&[(figure, Align::Right), ("Share", Align::Right), (name, Align::Left)]);
    let rest = [(unexplained, "Unexplained".into()), (total, Tone::Strong.cell("Total"))];
    for (bytes, name) in lines.map(|(bytes, name)| (bytes, Cell::from(name))).chain(rest) {
        table.row([unit.format(bytes as f64).into(), format!("{:.1}%", percent(bytes, total)).into(), name]);
    }
    table
}
