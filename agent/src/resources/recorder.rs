//! What the three trackers need in order to record a birth.

use std::sync::Arc;

use heapmon_model::profile::{Frame, FrameId};
use heapmon_sampling::resources::{self, Moment, Pick};
use heapmon_sampling::stores::{Label, LabelTable};
use heapmon_sampling::symbols::Symbols;

use crate::gc::{GcTracker, Handle};
use crate::jvm::stacks::{StackCapture, StackScratch};
use crate::jvm::{Jvm, Local};
use crate::labels;
use crate::support::clock::Clock;

pub type Tracker = resources::Tracker<Arc<Handle>>;

#[derive(Clone)]
pub struct Recorder {
    pub symbols: Arc<Symbols>,
    pub labels: Arc<LabelTable>,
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

    /// The calling thread's, but for the passing values of an endless key, which would fill the table with sites.
    pub fn labels(&self, jvm: Jvm<'_>, pick: Pick) -> Vec<Label> {
        let mut found = Vec::new();
        labels::read(jvm.jvmti, &self.labels, pick.estimate().bytes, &mut found);
        Label::replace(&found, Label::if_settled)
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
