//! Native memory in words: the tables of a report, the ledger's own, and what they come to.

mod findings;
mod ledger;
mod tables;

pub use findings::{Finding, beyond_limit, findings, overcommitted};
pub(crate) use ledger::{container_title, remarks};
pub use tables::NativeText;
