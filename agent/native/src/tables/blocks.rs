//! The sampled blocks that are live, in shards by address.

use std::collections::TryReserveError;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicUsize};
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use heapmon_model::options::MAX_INTERVAL_BYTES;
use heapmon_model::profile::Estimate;
use heapmon_sampling::sampler::weight;
use rand::RngExt;

use super::budget::{Budget, Limit};
use super::filter;
use super::sites::Site;
use crate::libraries::{LibraryId, MAX_LIBRARIES};
use crate::lock::{copy_out, locked};
use crate::thread_state::{self, ThreadState};

const SHARD_BITS: u32 = 6;
/// What each block of a shard's capacity costs, in all shards together. It is an entry and its control byte, in tables
/// that double early if over seven sixteenths full of live and deleted entries.
const CAPACITY_BYTES: usize = ((size_of::<(usize, Block)>() + 1) << SHARD_BITS) * 16 / 7;
/// Seven sixteenths of a power of two.
const FIRST_SHARD_CAPACITY: usize = 14;
/// Where coarsening starts from an exact count.
const FIRST_COARSE_INTERVAL_BYTES: u64 = 64;

#[derive(Clone)]
pub struct Block {
    pub site: Arc<Site>,
    pub size_bytes: usize,
    pub weight: f64,
    pub born_millis: u64,
    pub is_in_baseline: bool,
}

impl Block {
    pub fn estimate(&self) -> Estimate {
        Estimate::of_sample(self.size_bytes as u64, self.weight)
    }
}

/// A running total and its highest value.
#[derive(Default)]
struct Gauge {
    now: AtomicI64,
    peak: AtomicI64,
}

impl Gauge {
    fn add(&self, change: i64) {
        let now = self.now.fetch_add(change, Relaxed) + change;
        if now > self.peak.load(Relaxed) {
            self.peak.fetch_max(now, Relaxed);
        }
    }
}

#[derive(Default)]
#[repr(align(64))]
struct Shard(Mutex<HashMap<usize, Block>>);

pub struct Blocks {
    shards: Box<[Shard]>,
    shard_capacity: AtomicUsize,
    /// Bytes and blocks, by library.
    gauges: Box<[[Gauge; 2]]>,
    total_bytes: Gauge,
    budget: Arc<Budget>,
}

impl Blocks {
    pub fn new(budget: Arc<Budget>) -> Self {
        budget.charge(FIRST_SHARD_CAPACITY * CAPACITY_BYTES + MAX_LIBRARIES * size_of::<[Gauge; 2]>());
        Self {
            shards: (0..1 << SHARD_BITS).map(|_| Shard::default()).collect(),
            shard_capacity: FIRST_SHARD_CAPACITY.into(),
            gauges: (0..MAX_LIBRARIES).map(|_| Default::default()).collect(),
            total_bytes: Gauge::default(),
            budget,
        }
    }

    pub fn insert(&self, address: usize, block: Block) -> Result<(), TryReserveError> {
        let mut shard = locked(self.shard(address));
        shard.try_reserve(1)?;
        // One that is still here was freed by code without hooks.
        if let Some(stale) = shard.remove(&address) {
            self.count_out(address, &stale);
        }
        filter::add(address);
        self.count(&block, 1);
        shard.insert(address, block);
        let capacity = self.shard_capacity.load(Relaxed);
        if shard.len() >= capacity && !self.double_capacity(capacity) {
            self.thin(&mut shard, capacity * 3 / 4);
        }
        Ok(())
    }

    pub fn remove(&self, address: usize) -> Option<Block> {
        locked(self.shard(address)).remove(&address).inspect(|block| self.count_out(address, block))
    }

    pub fn count_all(&self) -> usize {
        self.shards.iter().map(|shard| locked(&shard.0).len()).sum()
    }

    /// Locks one shard at a time, so the program is never stopped as a whole. `visit` runs with none locked.
    pub fn for_each(&self, mut visit: impl FnMut(usize, &Block)) {
        for shard in &self.shards {
            let copy = copy_out(&shard.0, HashMap::len, |blocks, copy| {
                copy.extend(blocks.iter().map(|(&address, block)| (address, block.clone())));
            });
            copy.iter().for_each(|(address, block)| visit(*address, block));
        }
    }

    pub fn mark_baseline(&self) {
        for shard in &self.shards {
            locked(&shard.0).values_mut().for_each(|block| block.is_in_baseline = true);
        }
    }

    /// The most bytes, and the most blocks, that a library has had live.
    pub fn peak(&self, library: LibraryId) -> [u64; 2] {
        self.gauges[usize::from(library.0)].each_ref().map(|gauge| gauge.peak.load(Relaxed) as u64)
    }

    pub fn peak_total_bytes(&self) -> u64 {
        self.total_bytes.peak.load(Relaxed) as u64
    }

    /// For all shards at once, as they fill evenly. The first eighth of the cap is theirs whatever else holds it.
    fn double_capacity(&self, capacity: usize) -> bool {
        let bytes = capacity * CAPACITY_BYTES;
        let has_room = 2 * bytes <= self.budget.cap_bytes / 8 || self.budget.request(bytes, Limit::Tables);
        if has_room && self.shard_capacity.compare_exchange(capacity, 2 * capacity, Relaxed, Relaxed).is_ok() {
            self.budget.charge(bytes);
        }
        self.shard_capacity.load(Relaxed) > capacity
    }

    fn shard(&self, address: usize) -> &Mutex<HashMap<usize, Block>> {
        &self.shards[address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - SHARD_BITS)].0
    }

    /// Leaves the shard as if a longer interval had been in force all along, which keeps every total unbiased.
    fn thin(&self, shard: &mut HashMap<usize, Block>, most_blocks: usize) {
        let mut random = ThreadState::current().random();
        let Some(mut interval_bytes) = thread_state::interval_bytes() else { return };
        loop {
            shard.retain(|&address, block| {
                let new_weight = weight(block.size_bytes as u64, interval_bytes).max(block.weight);
                if !random.random_bool(block.weight / new_weight) {
                    self.budget.thinned_samples.fetch_add(1, Relaxed);
                    self.count_out(address, block);
                    return false;
                }
                self.count(block, -1);
                block.weight = new_weight;
                self.count(block, 1);
                true
            });
            let longer = (u64::from(interval_bytes) * 2).clamp(FIRST_COARSE_INTERVAL_BYTES, MAX_INTERVAL_BYTES) as u32;
            if shard.len() <= most_blocks || longer == interval_bytes {
                return;
            }
            interval_bytes = longer;
            thread_state::raise_interval(interval_bytes);
        }
    }

    fn count_out(&self, address: usize, block: &Block) {
        filter::remove(address);
        self.count(block, -1);
    }

    fn count(&self, block: &Block, sign: i64) {
        let bytes = sign * block.estimate().bytes.round() as i64;
        let [library_bytes, library_blocks] = &self.gauges[usize::from(block.site.key.library.0)];
        block.site.live_bytes.fetch_add(bytes, Relaxed);
        library_bytes.add(bytes);
        library_blocks.add(sign * block.weight.round() as i64);
        self.total_bytes.add(bytes);
    }
}

impl Drop for Blocks {
    /// The filter outlives these tables.
    fn drop(&mut self) {
        self.shards.iter().for_each(|shard| locked(&shard.0).keys().copied().for_each(filter::remove));
    }
}
