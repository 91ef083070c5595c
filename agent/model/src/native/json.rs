//! Gives the sites of a native report the figures that the sites of every JSON report have.

use serde::{Serialize, Serializer};

use super::usage::{Change, Usage};

/// `bytes` is malloc and mapped bytes together: a site has only one of them.
#[derive(Serialize)]
struct Figures<'a, T> {
    bytes: i64,
    objects: i64,
    bytes_low: i64,
    bytes_high: i64,
    #[serde(flatten)]
    rest: &'a T,
}

pub fn site_usage<S: Serializer>(usage: &Usage, serializer: S) -> Result<S::Ok, S::Error> {
    let (low, high) = usage.malloc_estimate().bytes_interval();
    let [bytes, bytes_low, bytes_high] = [usage.malloc_bytes as f64, low, high]
        .map(|malloc| (malloc + usage.mapped_in_use_bytes() as f64).round() as i64);
    Figures { bytes, objects: usage.malloc_blocks as i64, bytes_low, bytes_high, rest: usage }.serialize(serializer)
}

pub fn site_change<S: Serializer>(change: &Change, serializer: S) -> Result<S::Ok, S::Error> {
    let bytes = change.malloc_bytes.saturating_add(change.committed_bytes);
    let (bytes_low, bytes_high) = (
        bytes.saturating_sub_unsigned(change.malloc_margin_bytes),
        bytes.saturating_add_unsigned(change.malloc_margin_bytes),
    );
    Figures { bytes, objects: change.malloc_blocks, bytes_low, bytes_high, rest: change }.serialize(serializer)
}
