//! Exact counts of what a piece of code allocates on its thread.

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::HashMap;
use heapmon_model::options::StackMode;
use heapmon_model::profile::{Frame, FrameId, FrameKind};
use heapmon_sampling::symbols::{ClassId, Symbols};

use super::tallies::{Tallies, Tally, Tools, shared_tools};
use crate::jvm::{Allocation, JWeak, Jvm, JvmtiError, Local};
use crate::sampler::Sampler;
use crate::support::failure;

/// A `Long` or a `Double`, with the largest header.
const MAX_BOX_BYTES: u64 = 24;

thread_local! {
    /// Outermost first.
    static UNDER_WAY: RefCell<Vec<Measurement>> = const { RefCell::new(Vec::new()) };
}

pub struct Measurement {
    tools: Arc<Tools>,
    tallies: Tallies<ClassId>,
    outer_measurements: usize,
    /// The last object, if it may be the box round the code's value.
    last_box: Option<JWeak>,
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
        for (&class, stack, tally) in self.tallies.iter() {
            let entries = (0..stack.len()).filter(|&index| is_entry(self.symbols().frame(stack[index])));
            let inside = entries.rev().take(self.outer_measurements + 1).last().unwrap_or(stack.len());
            sites.entry((&stack[..inside], class)).or_default().add(tally);
        }
        sites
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
        all.push(Measurement { tools, tallies: Tallies::new(), outer_measurements: all.len(), last_box: None });
    });
    let is_exact = sampler.measure(jvm, code);
    let mut measurement = UNDER_WAY.with_borrow_mut(Vec::pop);
    measurement.iter_mut().filter_map(|it| it.last_box.take()).for_each(|weak| jvm.release(weak));
    is_exact.map(|is_exact| measurement.filter(|_| is_exact && failure::reason().is_none()))
}

/// Adds an allocation to every measurement that is under way on this thread.
#[inline(never)]
pub fn count(allocation: &Allocation<'_>) {
    UNDER_WAY.with_borrow_mut(|all| {
        let Some(tools) = all.first().map(|outermost| outermost.tools.clone()) else { return };
        let tally = Tally { bytes: allocation.size_bytes, objects: 1 };
        tools.resolver.resolve(allocation, |class, scratch| {
            all.iter_mut().for_each(|measurement| measurement.tallies.add(class, &scratch.stack, tally));
        });
        let (jvm, Some(innermost)) = (allocation.jvm, all.last_mut()) else { return };
        innermost.last_box.take().into_iter().for_each(|weak| jvm.release(weak));
        innermost.last_box =
            (allocation.size_bytes <= MAX_BOX_BYTES).then(|| jvm.new_weak(allocation.object)).flatten();
    });
}

pub fn is_last_box(jvm: Jvm<'_>, object: Local<'_>) -> bool {
    UNDER_WAY.with_borrow(|all| {
        all.last().and_then(|it| it.last_box.as_ref()).is_some_and(|weak| jvm.refers_to(weak, object))
    })
}
