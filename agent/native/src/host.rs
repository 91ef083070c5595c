//! What the tracker is told about the runtime that it lives in.

use std::ops::Range;

use heapmon_model::profile::{Frame, FrameId};

pub trait Host: Send + Sync {
    /// Called inside hooks.
    fn now_millis(&self) -> u64;

    /// Appends this thread's Java frames, innermost first. It is called inside hooks, on any thread in any state.
    fn java_stack(&self, frames: &mut Vec<FrameId>);

    /// Names a frame that [`Self::java_stack`] gave.
    fn java_frame(&self, id: FrameId) -> Frame;

    /// The addresses reserved for the Java heap, if they are one range.
    fn heap_range(&self) -> Option<Range<usize>>;

    /// Whether a mapped file, named as in `/proc/self/maps`, backs the Java heap.
    fn is_heap_file(&self, path: &str) -> bool;

    /// Whether a library's mappings are the runtime's own areas, which are no leak however they grow.
    fn is_runtime_library(&self, name: &str) -> bool;
}
