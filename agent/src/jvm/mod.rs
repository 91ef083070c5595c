//! The boundary with the JVM. Raw JVMTI and JNI calls are made here and nowhere else.

mod class_facts;
mod classes;
mod error_classes;
mod events;
mod field_types;
mod handles;
mod jni;
mod jvmti;
mod natives;
mod netty;
mod phantoms;
mod rebinder;
mod shutdown;
pub mod stacks;
pub mod sys;
mod thread_facts;
mod thread_identity;
mod thread_word;
mod threads;

pub use class_facts::{ClassShape, Metadata};
pub use error_classes::plain_string;
pub use events::{Allocation, Event, EventHandler, InPause};
pub use handles::{JGlobal, JWeak, Local};
pub use jni::Jvm;
pub use jvmti::{Capability, Jvmti, JvmtiError};
pub use natives::{NativeHandler, Natives};
pub use netty::DETECTOR_HOLDER;
pub use shutdown::ShutdownState;
pub use thread_facts::ThreadFacts;
pub use thread_identity::{ThreadFields, ThreadIdentity};
pub use threads::{ShutdownHook, run_agent_thread};
