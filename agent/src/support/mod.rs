//! What the agent needs of the process, with no knowledge of sampling.

pub mod allocator;
pub mod clock;
pub mod console;
pub mod failure;
pub mod helper_thread;
pub mod memory_limit;
pub mod os;
pub mod panic_guard;
