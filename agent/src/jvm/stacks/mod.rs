//! The one way in which the agent captures a Java stack.

mod jvmti_stacks;

use std::sync::Arc;

use heapmon_core::options::StackMode;
use heapmon_core::profile::{FrameId, StackStats};
use heapmon_core::symbols::Symbols;

use super::Jvm;
use jvmti_stacks::{FrameBuffer, JvmtiStacks};

/// Shared by all threads that record into one table of symbols. It can be made before the JVM has started.
pub struct StackCapture {
    jvmti: JvmtiStacks,
}

/// What one capture at a time needs to itself. It is pooled, and passes from thread to thread.
#[derive(Default)]
pub struct StackScratch {
    frames: FrameBuffer,
}

impl StackScratch {
    pub fn memory_bytes(&self) -> usize {
        self.frames.memory_bytes()
    }
}

impl StackCapture {
    pub fn new(symbols: Arc<Symbols>, _mode: StackMode, max_depth: usize, cap_bytes: usize) -> Self {
        Self { jvmti: JvmtiStacks::new(symbols, max_depth, cap_bytes) }
    }

    /// Appends the current thread's frames to `stack`, innermost first.
    pub fn capture(&self, jvm: Jvm<'_>, scratch: &mut StackScratch, stack: &mut Vec<FrameId>) {
        self.jvmti.capture(jvm, &mut scratch.frames, stack);
    }

    pub fn stats(&self) -> StackStats {
        StackStats { path: "jvmti".to_owned(), ..StackStats::default() }
    }

    pub fn memory_bytes(&self) -> usize {
        self.jvmti.memory_bytes()
    }
}
