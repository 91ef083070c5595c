//! What the tracker is told about the runtime that it lives in.

use heapmon_model::native::{FileRange, JavaHeap, Owners, RssBreakdown};
use heapmon_model::profile::{Frame, FrameId};
use heapmon_sampling::stores::Label;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Settings {
    /// Whether to record call sites.
    pub detail: bool,
    pub interval_bytes: u32,
}

/// The native code between a hook and the Java frames.
#[derive(Clone, Copy)]
pub struct Callers<'a> {
    /// Gives the name of each frame's library.
    pub libraries: &'a dyn Fn() -> Vec<String>,
    pub is_mapping: bool,
}

pub trait Host: Send + Sync {
    /// Called inside hooks.
    fn now_millis(&self) -> u64;

    /// Appends this thread's Java frames, innermost first. It is called inside hooks, on any thread in any state.
    fn java_stack(&self, frames: &mut Vec<FrameId>, callers: Callers<'_>);

    /// This thread's, for a sample that stands for `bytes`. It is called inside hooks, on a thread that has Java frames.
    fn labels(&self, _bytes: f64) -> Vec<Label> {
        Vec::new()
    }

    /// Whether the runtime's allocator has had to use its reserve. It is called inside hooks.
    fn is_out_of_memory(&self) -> bool {
        false
    }

    /// Names a frame that [`Self::java_stack`] gave.
    fn java_frame(&self, id: FrameId) -> Frame;

    fn java_heap(&self) -> JavaHeap;

    /// Shares the process's resident pages out among their owners.
    fn rss_breakdown(&self, owners: Owners) -> Option<RssBreakdown>;

    /// The process's mappings of files, by address.
    fn file_ranges(&self) -> Vec<FileRange>;

    /// Which part of the runtime made a call, by its native frames, if they tell.
    fn runtime_part(&self, frames: &[Frame]) -> Option<&'static str>;

    /// Whether a library's mappings are the runtime's own areas, which are no leak however they grow.
    fn is_runtime_library(&self, name: &str) -> bool;
}
