//! What the three trackers need in order to record a birth.

use std::sync::Arc;

use heapmon_model::profile::{Frame, FrameId};
use heapmon_sampling::resources::{self, Moment};
use heapmon_sampling::symbols::Symbols;

use crate::gc::{GcTracker, Handle};
use crate::jvm::stacks::{StackCapture, StackScratch};
use crate::jvm::{Jvm, Local};
use crate::support::clock::Clock;

pub type Tracker = resources::Tracker<Arc<Handle>>;

#[derive(Clone)]
pub struct Recorder {
    pub symbols: Arc<Symbols>,
    pub stacks: Arc<StackCapture>,
    pub gc: Arc<GcTracker>,
    pub clock: Clock,
}

impl Recorder {
    pub fn now(&self) -> Moment {
        Moment { millis: self.clock.millis(), cycles: self.gc.epoch().cycles }
    }

    /// The calling thread's.
    pub fn stack(&self, jvm: Jvm<'_>) -> Box<[FrameId]> {
        let mut stack = Vec::new();
        self.stacks.capture(jvm, &mut StackScratch::default(), &mut stack);
        stack.into()
    }

    pub fn marker(&self, text: &str) -> Box<[FrameId]> {
        [self.symbols.intern_frame(Frame::marker(text))].into()
    }

    /// The names of a stack's methods, innermost first.
    pub fn functions(&self, stack: &[FrameId]) -> impl Iterator<Item = Arc<str>> {
        stack.iter().map(|&id| self.symbols.frame(id).function)
    }
}

pub fn follow(jvm: Jvm<'_>, object: Local<'_>) -> Option<Arc<Handle>> {
    jvm.new_weak(object).map(|weak| Arc::new(Handle::Weak(weak)))
}
