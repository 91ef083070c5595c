//! What native memory tracking found, as plain values.

mod difference;
mod json;
mod owners;
mod range_set;
mod report;
mod rss;
mod unit;
mod usage;

pub use difference::Difference;
pub use owners::{JavaHeap, Owner, Owners, SampledBlock};
pub use range_set::RangeSet;
pub use report::{Category, JAVA_HEAP, NativeReport, SiteUsage, Totals};
pub use rss::{Area, RssBreakdown, RssLine};
pub use unit::Unit;
pub use usage::{Change, Usage};
