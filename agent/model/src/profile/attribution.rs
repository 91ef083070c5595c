//! Which frames of a stack a report names.

use super::frame::{Frame, FrameId, FrameKind};
use super::own_code::{OwnCode, Owner};
use super::pools::Pool;

/// The JIT replaces these with code of its own, and the frame is then gone from the stack.
const INTRINSICS: [&str; 4] = [
    "java.lang.Object.clone",
    "java.lang.reflect.Array.newArray",
    "jdk.internal.misc.Unsafe.allocateInstance",
    "jdk.internal.misc.Unsafe.allocateUninitializedArray0",
];
/// The same goes for some of the methods with these names, or for what they call.
const SOMETIMES_INTRINSICS: [&str; 6] = [
    "java.util.Arrays.copyOf",
    "java.util.Arrays.copyOfRange",
    "java.lang.reflect.Array.newInstance",
    "jdk.internal.misc.Unsafe.allocateUninitializedArray",
    "java.lang.StringUTF16.toBytes",
    "java.lang.StringUTF16.newBytesFor",
];
const NATIVE_ALLOCATORS: [&str; 8] = [
    "os::malloc",
    "os::realloc",
    "AllocateHeap",
    "ReallocateHeap",
    "Arena::",
    "Chunk::",
    "ChunkPool::",
    "operator new",
];

/// What has been worked out about each of a profile's frames. Stacks are innermost first, and positions are in them.
#[derive(Debug, Clone)]
pub struct Attribution(Vec<(Owner, Role)>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Role {
    Java,
    Intrinsic,
    SometimesIntrinsic,
    GrowsPool,
    /// The JVM's own method that defines a class.
    DefinesClass,
    /// A loader's method that only passes a class on to that.
    LoadsClass,
    /// It only passes a native allocation on.
    NativeAllocator,
    Other,
}

impl Attribution {
    pub fn new(frames: &[Frame], own_code: &OwnCode) -> Self {
        Self(frames.iter().map(|frame| (own_code.owner(frame), role(frame))).collect())
    }

    pub fn owner(&self, frame: FrameId) -> Owner {
        self.0[frame.index()].0
    }

    /// The position of the frame that a row is named after: the user's innermost, or failing that a library's.
    ///
    /// For a pool's chunk it is the pool's frame: the caller that happened to find the pool empty is not to blame. For a
    /// class it is the caller of a loader, which does the same for every class.
    pub fn line(&self, stack: &[FrameId]) -> usize {
        let defines_class = stack.first().is_some_and(|&id| self.role(id) == Role::DefinesClass);
        let best = || {
            let rank = |&id: &FrameId| (self.owner(id), defines_class && self.role(id) == Role::LoadsClass);
            let ranks = stack.iter().map(rank).enumerate();
            ranks.filter(|&(_, (owner, _))| owner != Owner::Runtime).min_by_key(|&(_, rank)| rank).map(|(at, _)| at)
        };
        let says_something = |&id: &FrameId| !matches!(self.role(id), Role::NativeAllocator | Role::Intrinsic);
        self.pool(stack).or_else(best).or_else(|| stack.iter().position(says_something)).unwrap_or(0)
    }

    /// The frame at [`Self::line`].
    pub fn line_frame(&self, stack: &[FrameId]) -> Option<FrameId> {
        stack.get(self.line(stack)).copied()
    }

    /// What allocated on the line's behalf: the innermost frame of a library, or else the JDK's method that it called.
    pub fn via(&self, stack: &[FrameId]) -> Option<FrameId> {
        let callees = stack[..self.line(stack)].iter().copied().filter(|&id| {
            matches!(self.role(id), Role::Java | Role::SometimesIntrinsic | Role::DefinesClass | Role::LoadsClass)
        });
        callees.clone().find(|&id| self.owner(id) != Owner::Runtime).or_else(|| callees.clone().next_back())
    }

    /// The position of the frame at which a pool took a new chunk.
    pub fn pool(&self, stack: &[FrameId]) -> Option<usize> {
        stack.iter().position(|&id| self.role(id) == Role::GrowsPool)
    }

    /// A stack without what is there by chance: a frame that the JIT would remove, and the callers of a pool that grew.
    pub fn essential<'s>(&self, stack: &'s [FrameId]) -> &'s [FrameId] {
        let stack = self.pool(stack).map_or(stack, |pool| &stack[..=pool]);
        match stack {
            [first, callers @ ..] if self.role(*first) == Role::Intrinsic && !callers.is_empty() => callers,
            _ => stack,
        }
    }

    /// The part of [`Self::essential`] that is the same before and after the JIT has compiled it.
    pub fn stable<'s>(&self, stack: &'s [FrameId]) -> &'s [FrameId] {
        let stack = self.essential(stack);
        let stays = |&id: &FrameId| !matches!(self.role(id), Role::Intrinsic | Role::SometimesIntrinsic);
        &stack[stack.iter().position(stays).unwrap_or(0)..]
    }

    fn role(&self, frame: FrameId) -> Role {
        self.0[frame.index()].1
    }
}

fn role(frame: &Frame) -> Role {
    let function = &*frame.function;
    match frame.kind {
        FrameKind::Native if NATIVE_ALLOCATORS.iter().any(|name| function.starts_with(name)) => Role::NativeAllocator,
        FrameKind::Native | FrameKind::Marker => Role::Other,
        _ if INTRINSICS.contains(&function) => Role::Intrinsic,
        _ if SOMETIMES_INTRINSICS.contains(&function) => Role::SometimesIntrinsic,
        _ if Pool::grown_by(function).is_some() => Role::GrowsPool,
        _ if frame.line == 0 && crate::names::is_generated(frame.class()) => Role::Other,
        FrameKind::JavaNative if function.starts_with("java.lang.ClassLoader.defineClass") => Role::DefinesClass,
        _ if loads_class(frame) => Role::LoadsClass,
        _ => Role::Java,
    }
}

fn loads_class(frame: &Frame) -> bool {
    match frame.function.rsplit('.').next() {
        Some("findClass" | "loadClass" | "defineClass") => true,
        Some("define" | "load") => frame.class().ends_with("Loader"),
        _ => false,
    }
}
