//! How old a site's objects were when they died.

use std::ops::AddAssign;

/// Estimated bytes that died, by age. A death is seen only at a collection, so ages in time are upper bounds.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Lifetimes {
    /// By collection cycles survived; see [`Self::COLLECTION_LABELS`]. Entry 0 died at its first collection.
    pub bytes_by_collections: [f64; 7],
    /// By time from birth to the collection that found the object dead; see [`Self::TIME_LABELS`].
    pub bytes_by_time: [f64; 8],
}

impl Lifetimes {
    pub const COLLECTION_LABELS: [&str; 7] = ["0", "1", "2-3", "4-7", "8-15", "16-63", "64+"];
    pub const TIME_LABELS: [&str; 8] = ["<10ms", "<100ms", "<1s", "<10s", "<1min", "<10min", "<1h", "1h+"];
    const COLLECTION_LIMITS: [u64; 6] = [1, 2, 4, 8, 16, 64];
    const MILLIS_LIMITS: [u64; 7] = [10, 100, 1000, 10_000, 60_000, 600_000, 3_600_000];

    pub fn record(&mut self, bytes: f64, collections_survived: u64, age_millis: u64) {
        let bucket = |limits: &[u64], age: u64| limits.partition_point(|&limit| limit <= age);
        self.bytes_by_collections[bucket(&Self::COLLECTION_LIMITS, collections_survived)] += bytes;
        self.bytes_by_time[bucket(&Self::MILLIS_LIMITS, age_millis)] += bytes;
    }

    pub fn dead_bytes(&self) -> f64 {
        self.bytes_by_collections.iter().sum()
    }
}

impl AddAssign<&Self> for Lifetimes {
    fn add_assign(&mut self, other: &Self) {
        let mine = self.bytes_by_collections.iter_mut().chain(&mut self.bytes_by_time);
        mine.zip(other.bytes_by_collections.iter().chain(&other.bytes_by_time)).for_each(|(sum, part)| *sum += part);
    }
}
