//! Exact counts of what a piece of code allocates on its thread.

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::HashMap;
use heapmon_model::options::{Options, StackMode};
use heapmon_model::profile::{Frame, FrameId, FrameKind};
use heapmon_sampling::stores::Budget;
use heapmon_sampling::symbols::{ClassId, OVERFLOW_FRAME, Symbols};
use parking_lot::Mutex;

use crate::jvm::{Allocation, Jvm, JvmtiError};
use crate::sampler::Sampler;
use crate::sites::SiteResolver;
use crate::support::failure;

/// Beyond this, new stacks are cut to their innermost frame.
const MAX_STACK_BYTES: usize = 16 << 20;

/// Shared by all measurements, so that a second one finds its frames decoded. It is apart from any session's, which may
/// be absent or full.
static SHARED: Mutex<Option<Arc<Tools>>> = Mutex::new(None);

thread_local! {
    /// Outermost first.
    static UNDER_WAY: RefCell<Vec<Measurement>> = const { RefCell::new(Vec::new()) };
}

struct Tools {
    symbols: Arc<Symbols>,
    resolver: SiteResolver,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    pub bytes: u64,
    pub objects: u64,
}

pub struct Measurement {
    tools: Arc<Tools>,
    tallies: HashMap<ClassId, HashMap<Vec<FrameId>, Tally>>,
    stack_bytes: usize,
    outer_measurements: usize,
}

impl Measurement {
    pub fn symbols(&self) -> &Symbols {
        &self.tools.symbols
    }

    /// Each stack ends at the measured code.
    pub fn sites(&self) -> HashMap<(&[FrameId], ClassId), Tally> {
        let is_entry =
            |frame: Frame| frame.kind == FrameKind::JavaNative && &*frame.function == "dev.heapmon.Agent.measure";
        let mut sites: HashMap<_, Tally> = HashMap::default();
        for (&class, stacks) in &self.tallies {
            for (stack, tally) in stacks {
                let entries = (0..stack.len()).filter(|&index| is_entry(self.symbols().frame(stack[index])));
                let inside = entries.rev().take(self.outer_measurements + 1).last().unwrap_or(stack.len());
                sites.entry((&stack[..inside], class)).or_default().add(*tally);
            }
        }
        sites
    }

    fn add(&mut self, stack: &[FrameId], class: ClassId, tally: Tally) {
        let stacks = self.tallies.entry(class).or_default();
        if let Some(known) = stacks.get_mut(stack) {
            return known.add(tally);
        }
        self.stack_bytes += size_of_val(stack) + size_of::<(Vec<FrameId>, Tally)>();
        let is_full = self.stack_bytes > MAX_STACK_BYTES;
        let kept =
            if is_full { stack.iter().copied().take(1).chain([OVERFLOW_FRAME]).collect() } else { stack.to_vec() };
        stacks.entry(kept).or_default().add(tally);
    }
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.bytes += other.bytes;
        self.objects += other.objects;
    }
}

/// Counts what `code` allocates on this thread. It may leave a Java exception pending.
///
/// `None` means that the JVM would not send every allocation.
pub fn measure(
    sampler: &Sampler,
    jvm: Jvm<'_>,
    stacks: StackMode,
    code: impl FnOnce(),
) -> Result<Option<Measurement>, JvmtiError> {
    let tools = UNDER_WAY.with_borrow(|outer| outer.first().map(|outermost| outermost.tools.clone()));
    let tools = tools.unwrap_or_else(|| shared_tools(stacks, jvm));
    UNDER_WAY.with_borrow_mut(|all| {
        all.push(Measurement { tools, tallies: HashMap::default(), stack_bytes: 0, outer_measurements: all.len() });
    });
    let is_exact = sampler.measure(jvm, code);
    let measurement = UNDER_WAY.with_borrow_mut(Vec::pop);
    is_exact.map(|is_exact| measurement.filter(|_| is_exact && failure::reason().is_none()))
}

/// Adds an allocation to every measurement that is under way on this thread.
#[inline(never)]
pub fn count(allocation: &Allocation<'_>) {
    UNDER_WAY.with_borrow_mut(|all| {
        let Some(tools) = all.first().map(|outermost| outermost.tools.clone()) else { return };
        let tally = Tally { bytes: allocation.size_bytes, objects: 1 };
        tools.resolver.resolve(allocation, |class, scratch| {
            all.iter_mut().for_each(|measurement| measurement.add(&scratch.stack, class, tally));
        });
    });
}

fn shared_tools(stacks: StackMode, jvm: Jvm<'_>) -> Arc<Tools> {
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
