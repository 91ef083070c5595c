//! What a profile has in place of a name that the agent did not keep. Saved profiles hold these, so they never change.

/// Ends a stack that was cut at the `depth` option.
pub const TRUNCATED: &str = "[truncated]";
/// This and the next two stand for what the memory cap left no room for.
pub const OTHER_FRAMES: &str = "[over the memory cap]";
pub const OTHER_CLASSES: &str = "[other classes]";
pub const OTHER_THREADS: &str = "[other threads]";
/// The whole stack of a class or a thread that was there already.
pub const BEFORE_SAMPLING: &str = "[before sampling began]";
/// The whole stack of what the JVM's own loaders load or link as the program first needs it.
pub const ON_DEMAND: &str = "[loaded on demand]";
/// The value of a label that was folded at the memory cap. As a key, it stands for labels of any key.
pub const OTHER_LABEL: &str = "[other]";
/// Ends a thread's name or a label that was too long to keep whole.
pub const NAME_CUT: &str = "[cut]";
