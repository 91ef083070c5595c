//! Why a request was not carried out.

use heapmon_model::options::OptionError;

use crate::jvm::JvmtiError;
use crate::support::{allocator, failure};

#[derive(Debug, thiserror::Error)]
pub enum ControlError {
    /// What was asked for is wrong.
    #[error("{0}")]
    Argument(String),
    /// What was asked for cannot be done now.
    #[error("{0}")]
    State(String),
}

impl ControlError {
    /// For a program's thread that is about to take much memory, or a lock whose holder may be waiting for some.
    pub fn unless_out_of_native_memory() -> Result<(), Self> {
        if allocator::malloc_has_failed() { Err(Self::State(failure::gave_up())) } else { Ok(()) }
    }

    pub fn unless_failed() -> Result<(), Self> {
        failure::reason().map_or(Ok(()), |_| Err(Self::State(failure::gave_up())))
    }
}

impl From<OptionError> for ControlError {
    fn from(error: OptionError) -> Self {
        Self::Argument(error.0)
    }
}

impl From<JvmtiError> for ControlError {
    fn from(error: JvmtiError) -> Self {
        Self::State(if error.is_not_available() {
            "another profiler holds the JVM's allocation sampler, and only one can; stop it first".to_owned()
        } else {
            format!("the JVM refused to sample ({error})")
        })
    }
}
