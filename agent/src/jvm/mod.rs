//! The boundary with the JVM. Raw JVMTI and JNI calls are made here and nowhere else.

mod events;
mod jni;
mod jvmti;
pub mod stacks;
mod sys;
mod threads;

pub use events::{Allocation, Event};
pub use jni::{Jvm, Local, ThreadFields, Weak};
pub use jvmti::{Capability, Jvmti, JvmtiError};
pub use threads::{ShutdownHook, run_agent_thread};
