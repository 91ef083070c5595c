//! The HTML page: one file that needs no network, in the style of a profile's.

use heapmon_reports::html::Document;
use serde::Serialize;

use crate::report::Report;
use crate::text::details;

const DOCUMENT: Document = Document {
    styles: include_str!("heap.css"),
    body: include_str!("body.html"),
    scripts: concat!(
        include_str!("report.js"),
        include_str!("rows.js"),
        include_str!("views.js"),
        include_str!("main.js")
    ),
};
const MAX_ROWS: usize = 2000;
const MAX_HOLDERS: usize = 100;

/// `report.js` gives the same types to the scripts.
#[derive(Serialize)]
struct PageData {
    #[serde(flatten)]
    report: Report,
    /// For each holder, what the terminal says of it.
    details: Vec<Vec<String>>,
}

/// The report should answer [`Questions::page`](crate::report::Questions::page).
pub fn render(mut report: Report) -> String {
    report.truncate(MAX_ROWS);
    report.holders.truncate(MAX_HOLDERS);
    // The page names lines, and whole stacks would be most of its size.
    report.holders.iter_mut().flat_map(|holder| &mut holder.sites).for_each(|sites| sites.sites.clear());
    DOCUMENT.write(&PageData {
        details: report.holders.iter().map(|holder| details(holder, report.bytes)).collect(),
        report,
    })
}
