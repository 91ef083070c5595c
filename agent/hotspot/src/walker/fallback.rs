//! Why the walker gave no stack.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
// As wide as the addresses with which it shares `Result`s: a byte makes the walk split and rejoin them.
#[repr(usize)]
pub enum Fallback {
    Off,
    /// The JVM does not know this thread, or it runs on a stack that is not its own.
    NoJavaThread,
    /// The thread came straight from Java code and did not record its last frame.
    InJavaCode,
    /// The JVM is replacing a compiled frame with interpreted ones.
    Deoptimising,
    /// The outer frames of a virtual thread are still in the Java heap, where they can move at any time.
    FramesInHeap,
    /// A continuation that is not a virtual thread.
    Continuation,
    /// Code whose frame size is not recorded, such as a foreign function's upcall stub before JDK 24.
    UnknownCode,
    /// A pointer that leads out of the thread's stack, or backwards.
    BadFrame,
    /// Scopes or names that do not decode.
    BadDebugInfo,
}

impl Fallback {
    /// In the order of their discriminants.
    pub const ALL: [Self; 9] = [
        Self::Off,
        Self::NoJavaThread,
        Self::InJavaCode,
        Self::Deoptimising,
        Self::FramesInHeap,
        Self::Continuation,
        Self::UnknownCode,
        Self::BadFrame,
        Self::BadDebugInfo,
    ];

    pub fn cause(self) -> &'static str {
        match self {
            Self::Off => "walker off",
            Self::NoJavaThread => "unknown thread",
            Self::InJavaCode => "no last frame",
            Self::Deoptimising => "deoptimising",
            Self::FramesInHeap => "virtual thread's frames in the heap",
            Self::Continuation => "continuation",
            Self::UnknownCode => "unknown code",
            Self::BadFrame => "unexpected frame",
            Self::BadDebugInfo => "unexpected debug information",
        }
    }
}
