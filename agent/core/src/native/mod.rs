//! What native memory tracking found, as plain values. See docs/native.md.

mod report;

pub use report::NativeReport;
