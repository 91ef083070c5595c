//! Which frame of a stack a report names.

use super::frame::{Frame, FrameId, FrameKind};

/// The position in `stack` of the innermost Java frame outside the JDK.
///
/// If there is none, that of the innermost frame that does more than pass a native allocation on, or else 0.
pub fn first_user_frame(frames: &[Frame], stack: &[FrameId]) -> usize {
    let first = |test: fn(&Frame) -> bool| stack.iter().position(|id| test(&frames[id.index()]));
    first(is_users).or_else(|| first(|frame| !is_allocator(frame))).unwrap_or(0)
}

fn is_allocator(frame: &Frame) -> bool {
    const NAMES: [&str; 8] = [
        "os::malloc",
        "os::realloc",
        "AllocateHeap",
        "ReallocateHeap",
        "Arena::",
        "Chunk::",
        "ChunkPool::",
        "operator new",
    ];
    frame.kind == FrameKind::Native && NAMES.iter().any(|name| frame.function.starts_with(name))
}

fn is_users(frame: &Frame) -> bool {
    // A lambda's generated class has no lines: its caller says more.
    let is_generated = frame.line == 0 && frame.function.contains("$$Lambda");
    matches!(frame.kind, FrameKind::Java | FrameKind::JavaNative) && !frame.is_jdk() && !is_generated
}
