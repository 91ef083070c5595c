//! Exact counts of what a piece of code allocates on its thread.

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::HashMap;
use heapmon_hotspot::allocator;
use heapmon_model::options::Options;
use heapmon_model::profile::{Frame, FrameId, FrameKind};
use heapmon_sampling::stores::Budget;
use heapmon_sampling::symbols::{ClassId, OVERFLOW_FRAME, Symbols};
use parking_lot::Mutex;

use super::{Describer, catch_up, thread};
use crate::agent::Agent;
use crate::control::ControlError;
use crate::jvm::{Allocation, Jvm};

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
    describer: Describer,
    needs_full_buffers: bool,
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
pub fn measure(agent: &Agent, jvm: Jvm<'_>, code: impl FnOnce()) -> Result<Measurement, ControlError> {
    let tools = UNDER_WAY.with_borrow(|outer| outer.first().map(|outermost| outermost.tools.clone()));
    let tools = tools.unwrap_or_else(|| shared_tools(agent, jvm));
    agent.begin_measurement(jvm)?;
    UNDER_WAY.with_borrow_mut(|all| {
        all.push(Measurement { tools, tallies: HashMap::default(), stack_bytes: 0, outer_measurements: all.len() });
    });
    let is_exact = catch_up(jvm);
    if is_exact {
        let was_measuring = thread::set_measuring(true);
        code();
        thread::set_measuring(was_measuring);
    }
    let measurement = UNDER_WAY.with_borrow_mut(Vec::pop);
    agent.end_measurement();
    let is_whole = is_exact && !super::tuning::is_halted();
    let problem = "the JVM did not report every allocation, so there is no exact count; is the heap full?";
    measurement.filter(|_| is_whole).ok_or_else(|| ControlError::State(problem.to_owned()))
}

/// Adds an allocation to every measurement that is under way on this thread.
#[inline(never)]
pub fn count(allocation: &Allocation<'_>) {
    UNDER_WAY.with_borrow_mut(|all| {
        let Some(tools) = all.first().map(|outermost| outermost.tools.clone()) else { return };
        let tally = Tally { bytes: allocation.size_bytes, objects: 1 };
        tools.describer.describe(allocation, |class, scratch| {
            all.iter_mut().for_each(|measurement| measurement.add(&scratch.stack, class, tally));
        });
        if tools.needs_full_buffers {
            fill_buffer_if_missed(allocation);
        }
    });
}

/// After an object that did not fit in the thread's buffer, JDK 11 reports nothing more until that buffer is full.
fn fill_buffer_if_missed(allocation: &Allocation<'_>) {
    const MAX_HEADER_BYTES: usize = 24;
    let Some(missed) = allocator::buffer().filter(|it| !it.used.contains(&allocation.object.peek_address())) else {
        return;
    };
    // A header may be shorter, so empty arrays take the rest. The last starts a new buffer.
    let fill = |length: usize| allocation.jvm.with_garbage(length as i32, |_| ());
    fill(missed.free_bytes.saturating_sub(MAX_HEADER_BYTES));
    while allocator::buffer().is_some_and(|it| it.used.start == missed.used.start && it.free_bytes > 0)
        && fill(0).is_some()
    {}
}

fn shared_tools(agent: &Agent, jvm: Jvm<'_>) -> Arc<Tools> {
    let mut shared = SHARED.lock();
    if let Some(full) = shared.take_if(|tools| tools.symbols.refusals() > 0) {
        full.describer.close(jvm);
    }
    let make = || {
        let options = Options { stacks: agent.base_options().stacks, ..Options::default() };
        let budget = Budget::of(options.memory_bytes);
        let symbols = Arc::new(Symbols::new(budget.symbols));
        let describer = Describer::new(symbols.clone(), &options, budget.caches);
        Arc::new(Tools { symbols, describer, needs_full_buffers: agent.jvmti.feature_version() < 17 })
    };
    shared.get_or_insert_with(make).clone()
}
