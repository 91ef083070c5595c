//! The boundary with the JVM. Raw JVMTI and JNI calls are made here and nowhere else.

mod classes;
mod events;
mod field_types;
mod handles;
mod jni;
mod jvmti;
mod netty;
mod phantoms;
pub mod stacks;
pub mod sys;
mod thread_identity;
mod thread_word;
mod threads;

pub use events::{Allocation, Event, EventHandler, InPause};
pub use handles::{JGlobal, JWeak, Local};
pub use jni::Jvm;
pub use jvmti::{Capability, Jvmti, JvmtiError};
pub use netty::DETECTOR_HOLDER;
pub use thread_identity::{ThreadFields, ThreadIdentity};
pub use threads::{ShutdownHook, run_agent_thread};
