//! The boundary with the JVM. Raw JVMTI and JNI calls are made here and nowhere else.

mod classes;
mod events;
mod field_types;
mod handles;
mod heap_walk;
mod jni;
mod jvmti;
pub mod stacks;
pub mod sys;
mod threads;

pub use events::{Allocation, Event, EventHandler, InPause};
pub use handles::{JWeak, Local};
pub use heap_walk::HeapWalk;
pub use jni::{Jvm, ThreadFields};
pub use jvmti::{Capability, Jvmti, JvmtiError};
pub use threads::{ShutdownHook, run_agent_thread};
