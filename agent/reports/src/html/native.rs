//! The section on native memory: the ledger of the resident size, and the totals of each category.

use heapmon_model::native::{Category, NativeReport, RssBreakdown};
use heapmon_model::units::{human_bytes, human_count, human_millis};
use serde::Serialize;

#[derive(Serialize)]
pub struct NativeData {
    summary: String,
    headings: [&'static str; 7],
    /// The last is the total.
    categories: Vec<[String; 7]>,
    ledger: Option<RssData>,
}

#[derive(Serialize)]
struct RssData {
    title: String,
    areas: Vec<AreaData>,
    unexplained: u64,
}

#[derive(Serialize)]
struct AreaData {
    name: String,
    bytes: u64,
    /// Those that have a name.
    parts: Vec<(String, u64)>,
}

impl NativeData {
    pub fn of(report: &NativeReport) -> Self {
        let now = &report.now;
        let total = Category {
            name: "Total".to_owned(),
            usage: now.usage(),
            malloc_peak_bytes: now.malloc_peak_bytes,
            ..Category::default()
        };
        let span = human_millis(now.millis.saturating_sub(report.started_millis));
        Self {
            summary: format!("Tracked for {span}. {}", report.method()),
            headings: ["Category", "Malloc", "Error", "Blocks", "Peak", "Reserved", "Committed"],
            categories: now.categories.iter().chain([&total]).map(cells).collect(),
            ledger: now.ledger.as_ref().map(|ledger| RssData::of(ledger, now.millis)),
        }
    }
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

impl RssData {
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
            areas: areas.collect(),
            unexplained: ledger.unexplained_bytes,
        }
    }
}
