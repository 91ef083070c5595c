//! Totals by stack, and the symbols that those stacks point into.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;
use heapmon_model::options::{Options, StackMode};
use heapmon_model::profile::FrameId;
use heapmon_sampling::stores::Budget;
use heapmon_sampling::symbols::{OVERFLOW_FRAME, Symbols};
use parking_lot::Mutex;

use crate::jvm::Jvm;
use crate::sites::SiteResolver;

/// Beyond this, new stacks are cut to their innermost frame.
const MAX_STACK_BYTES: usize = 16 << 20;

/// Shared by all measurements, so that a second one finds its frames decoded. It is apart from any session's, which may
/// be absent or full.
static SHARED: Mutex<Option<Arc<Tools>>> = Mutex::new(None);

pub struct Tools {
    pub symbols: Arc<Symbols>,
    pub resolver: SiteResolver,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    pub bytes: u64,
    pub objects: u64,
}

impl Tally {
    pub fn add(&mut self, other: Self) {
        self.bytes += other.bytes;
        self.objects += other.objects;
    }
}

/// By stack, and by whatever else sets sites apart.
pub struct Tallies<K> {
    sites: HashMap<K, HashMap<Vec<FrameId>, Tally>>,
    stack_bytes: usize,
}

impl<K: Hash + Eq> Tallies<K> {
    pub fn new() -> Self {
        Self { sites: HashMap::default(), stack_bytes: 0 }
    }

    pub fn add(&mut self, key: K, stack: &[FrameId], tally: Tally) {
        let stacks = self.sites.entry(key).or_default();
        if let Some(known) = stacks.get_mut(stack) {
            return known.add(tally);
        }
        self.stack_bytes += size_of_val(stack) + size_of::<(Vec<FrameId>, Tally)>();
        let is_full = self.stack_bytes > MAX_STACK_BYTES;
        let kept =
            if is_full { stack.iter().copied().take(1).chain([OVERFLOW_FRAME]).collect() } else { stack.to_vec() };
        stacks.entry(kept).or_default().add(tally);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &[FrameId], Tally)> {
        self.sites.iter().flat_map(|(key, stacks)| stacks.iter().map(move |(stack, &tally)| (key, &**stack, tally)))
    }
}

pub fn shared_tools(stacks: StackMode, jvm: Jvm<'_>) -> Arc<Tools> {
    let mut shared = SHARED.lock();
    if let Some(full) = shared.take_if(|tools| tools.symbols.refusals() > 0) {
        full.resolver.close(jvm);
    }
    let make = || {
        let options = Options { stacks, ..Options::default() };
        let budget = Budget::of(options.memory_bytes);
        let symbols = Arc::new(Symbols::new(budget.symbols));
        let resolver = SiteResolver::new(symbols.clone(), &options, budget.caches);
        Arc::new(Tools { symbols, resolver })
    };
    shared.get_or_insert_with(make).clone()
}
