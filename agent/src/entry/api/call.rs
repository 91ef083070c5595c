//! The frame round every native method of the Java API: the panic guard, and errors as exceptions.

use jni::errors::{Error, JniError};
use jni::objects::JByteArray;
use jni::strings::JNIString;
use jni::{Env, EnvUnowned, Outcome, jni_str};

use crate::controller::{ControlError, Controller};
use crate::entry::instance::CONTROLLER;
use crate::jvm::Jvm;
use crate::support::failure;
use crate::support::panic_guard::guard;

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error(transparent)]
    Control(#[from] ControlError),
    #[error("{0}")]
    Io(String),
    /// Nearly always an exception that is pending, and stays so.
    #[error(transparent)]
    Jni(Error),
    /// The crate has cleared the JVM's own error.
    #[error("the heap has no room for heapmon's result")]
    HeapFull,
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        if matches!(error, Error::JniCall(JniError::NoMemory)) { Self::HeapFull } else { Self::Jni(error) }
    }
}

/// Runs the body of a native method. After an error or a panic an exception is pending, and the result is a default.
pub fn call<'local, T: Default>(
    mut env: EnvUnowned<'local>,
    body: impl FnOnce(&mut Env<'local>, &'static Controller, Jvm<'_>) -> Result<T, ApiError>,
) -> T {
    let run = |env: &mut Env<'local>| {
        let state = |message: String| ApiError::Control(ControlError::State(message));
        let outcome = guard("api", || {
            let controller =
                CONTROLLER.get().ok_or_else(|| state("the heapmon agent has not been set up".to_owned()))?;
            // SAFETY: the JVM gave this thread's environment to the native method that is running.
            let jvm = unsafe { Jvm::new(controller.jvmti, env.get_raw()) };
            body(env, controller, jvm)
        });
        let gave_up = || Err(state(failure::gave_up()));
        outcome.unwrap_or_else(gave_up).inspect_err(|error| throw(env, error))
    };
    match env.with_env(run).into_outcome() {
        Outcome::Ok(value) => value,
        Outcome::Err(_) | Outcome::Panic(_) => T::default(),
    }
}

pub fn text(env: &Env<'_>, utf8: &JByteArray<'_>) -> Result<String, ApiError> {
    Ok(String::from_utf8_lossy(&env.convert_byte_array(utf8)?).into_owned())
}

fn throw(env: &mut Env<'_>, error: &ApiError) {
    let class = match error {
        ApiError::Control(ControlError::Argument(_)) => jni_str!("java/lang/IllegalArgumentException"),
        ApiError::Io(_) => jni_str!("java/io/IOException"),
        ApiError::HeapFull => jni_str!("java/lang/OutOfMemoryError"),
        _ => jni_str!("java/lang/IllegalStateException"),
    };
    if !env.exception_check() {
        let _ = env.throw_new(class, JNIString::from(error.to_string()));
    }
}
