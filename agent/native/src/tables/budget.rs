//! The tracker's memory cap, which all its tables draw on, and the count of what they gave up to stay under it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use heapmon_model::profile::NativeLosses;

/// How many sixteenths of the cap may be in use, by all tables together, for each kind of growth.
/// What matters least stops first.
#[derive(Clone, Copy)]
pub enum Limit {
    /// Sites for the passing values of a label that has endless ones.
    Labels = 6,
    /// Sites that hold nothing give up their stacks until use is down to this.
    IdleSites = 11,
    /// More room for sampled blocks, and for histories.
    Tables = 12,
    /// Whole stacks, and a piece for each mapping.
    Detail = 13,
    /// Short stacks. The rest is kept for the blocks, so that they are never left with no room.
    ShortStacks = 14,
}

#[derive(Default)]
pub struct Budget {
    pub cap_bytes: usize,
    pub used_bytes: AtomicUsize,
    /// The largest request that has found room short since idle sites were last retired.
    pub wanted_bytes: AtomicUsize,
    pub thinned_samples: AtomicU64,
    pub shortened_stacks: AtomicU64,
    pub retired_sites: AtomicU64,
    pub merged_mappings: AtomicU64,
}

impl Budget {
    pub fn allows(&self, more_bytes: usize, limit: Limit) -> bool {
        self.used_bytes.load(Relaxed) + more_bytes <= self.cap_bytes / 16 * limit as usize
    }

    /// As [`Self::allows`], and if room is short, idle sites will make way for the next such request.
    pub fn request(&self, more_bytes: usize, limit: Limit) -> bool {
        if !self.allows(more_bytes, Limit::Tables) {
            self.wanted_bytes.fetch_max(more_bytes, Relaxed);
        }
        self.allows(more_bytes, limit)
    }

    pub fn charge(&self, bytes: usize) {
        self.used_bytes.fetch_add(bytes, Relaxed);
    }

    pub fn refund(&self, bytes: usize) {
        self.used_bytes.fetch_sub(bytes, Relaxed);
    }

    pub fn losses(&self) -> NativeLosses {
        NativeLosses {
            thinned_samples: self.thinned_samples.load(Relaxed),
            shortened_stacks: self.shortened_stacks.load(Relaxed),
            retired_sites: self.retired_sites.load(Relaxed),
            merged_mappings: self.merged_mappings.load(Relaxed),
        }
    }
}
