//! What native memory tracking found, as plain values.

mod container;
mod difference;
mod json;
mod jvm_figures;
mod owners;
mod range_set;
mod report;
mod rss;
mod unit;
mod usage;

pub use container::{Charge, ChargeLine, Container, OtherProcess};
pub use difference::{Difference, RssChange};
pub use jvm_figures::JvmFigures;
pub use owners::{FileRange, JavaHeap, Owner, Owners, SampledBlock};
pub use range_set::RangeSet;
pub use report::{Category, JAVA_HEAP, LIBJVM, NativeReport, SiteUsage, Totals};
pub use rss::{Area, MappedFile, RssBreakdown, RssLine, UNSAMPLED_BLOCKS, jvm_part};
pub use unit::Unit;
pub use usage::{Change, Usage};
