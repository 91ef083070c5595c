//! From the tables to plain values: first a snapshot, then names.

mod named;
mod snapshot;
mod symbolizer;
mod totals;

pub use named::NamedSites;
pub use snapshot::TableSnapshot;
pub use symbolizer::Symbolizer;
