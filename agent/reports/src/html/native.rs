//! The section on native memory: the findings, the container's charge, the ledger, and the totals of each category.

use heapmon_model::native::{Category, Charge, Container, LIBJVM, RssBreakdown, Totals, Unit};
use heapmon_model::profile::Meta;
use heapmon_model::units::{human_bytes, human_count, human_millis};
use serde::Serialize;

use crate::native_text::{Finding, container_title, findings, remarks};
use crate::report::shown_files;

#[derive(Serialize)]
pub struct NativeData {
    summary: String,
    findings: Vec<Finding>,
    headings: [&'static str; 7],
    /// The last is the total. Empty if nothing was tracked.
    categories: Vec<[String; 7]>,
    /// The container's, and then the process's.
    ledgers: Vec<LedgerData>,
    /// Each one's path, and its resident and mapped size.
    files: Vec<[String; 3]>,
}

#[derive(Serialize)]
struct LedgerData {
    title: String,
    figure: &'static str,
    areas: Vec<AreaData>,
    unexplained: u64,
    remarks: Vec<String>,
}

#[derive(Serialize)]
struct AreaData {
    name: String,
    bytes: u64,
    /// Those that have a name.
    parts: Vec<(String, u64)>,
}

impl NativeData {
    pub fn of(meta: &Meta) -> Option<Self> {
        let (report, ledger) = (meta.native.as_ref(), meta.ledger());
        let (summary, now_millis) = match report {
            Some(report) => {
                let span = human_millis(report.now.millis.saturating_sub(report.started_millis));
                (format!("Tracked for {span}. {}", report.method()), report.now.millis)
            }
            None => {
                ("Not tracked. This is from the kernel's figures and the JVM's counters.".to_owned(), ledger?.millis)
            }
        };
        let container = ledger.and_then(|ledger| ledger.container.as_ref()).map(LedgerData::of_container);
        let files = ledger.into_iter().flat_map(|ledger| shown_files(ledger, true));
        let size = |bytes: u64| human_bytes(bytes as f64);
        Some(Self {
            summary,
            findings: ledger.map(|ledger| findings(ledger, Unit::Auto)).unwrap_or_default(),
            headings: ["Category", "Malloc", "Error", "Blocks", "Peak", "Reserved", "Committed"],
            categories: report.map(|report| categories(&report.now)).unwrap_or_default(),
            ledgers: container.into_iter().chain(ledger.map(|ledger| LedgerData::of(ledger, now_millis))).collect(),
            files: files.map(|file| [file.path.clone(), size(file.resident_bytes), size(file.mapped_bytes)]).collect(),
        })
    }
}

fn categories(now: &Totals) -> Vec<[String; 7]> {
    let mut rows = Vec::new();
    for category in &now.categories {
        rows.push(cells(category));
        let parts = now.jvm_parts.iter().filter(|_| category.name == LIBJVM);
        rows.extend(parts.map(|part| cells(&Category { name: format!("\u{2003}{}", part.name), ..part.clone() })));
    }
    let (name, usage, malloc_peak_bytes) = ("Total".to_owned(), now.usage(), now.malloc_peak_bytes);
    rows.push(cells(&Category { name, usage, malloc_peak_bytes, ..Category::default() }));
    rows
}

fn cells(category: &Category) -> [String; 7] {
    let usage = category.usage;
    let unless_zero =
        |amount: u64, human: fn(f64) -> String| if amount == 0 { String::new() } else { human(amount as f64) };
    [
        category.name.clone(),
        unless_zero(usage.malloc_bytes, human_bytes),
        unless_zero(usage.malloc_margin_bytes() as u64, |bytes| format!("± {}", human_bytes(bytes))),
        unless_zero(usage.malloc_blocks, human_count),
        unless_zero(category.malloc_peak_bytes, human_bytes),
        unless_zero(usage.reserved_bytes, human_bytes),
        unless_zero(usage.committed_bytes, human_bytes),
    ]
}

impl LedgerData {
    fn of_container(container: &Container) -> Self {
        let areas = container.lines.iter().map(|line| {
            let processes = container.processes.iter().filter(|_| line.part == Charge::OtherProcesses);
            let parts = processes.map(|process| (format!("{} {}", process.name, process.pid), process.bytes)).collect();
            AreaData { name: line.part.label().to_owned(), bytes: line.bytes, parts }
        });
        Self {
            title: container_title(container, Unit::Auto),
            figure: "Charged",
            areas: areas.collect(),
            unexplained: container.unexplained_bytes,
            remarks: Vec::new(),
        }
    }

    fn of(ledger: &RssBreakdown, now_millis: u64) -> Self {
        let age = match now_millis.saturating_sub(ledger.millis) {
            0 => String::new(),
            millis => format!(", {} earlier", human_millis(millis)),
        };
        let areas = ledger.lines.chunk_by(|a, b| a.area == b.area).map(|lines| AreaData {
            name: lines[0].area.label(""),
            bytes: lines.iter().map(|line| line.bytes).fold(0, u64::saturating_add),
            parts: lines
                .iter()
                .filter(|line| !line.name.is_empty())
                .map(|line| (line.name.clone(), line.bytes))
                .collect(),
        });
        Self {
            title: format!("Where the resident {} is{age}", human_bytes(ledger.resident_bytes as f64)),
            figure: "Resident",
            areas: areas.collect(),
            unexplained: ledger.unexplained_bytes,
            remarks: remarks(ledger, Unit::Auto),
        }
    }
}
