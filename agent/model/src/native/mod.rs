//! What native memory tracking found, as plain values. See docs/native.md.

mod difference;
mod json;
mod ledger;
mod report;
mod unit;

pub use difference::{Change, Difference};
pub use ledger::{Area, Ledger, LedgerLine};
pub use report::{Category, JAVA_HEAP, NativeReport, SiteUsage, Totals, Usage};
pub use unit::Unit;
