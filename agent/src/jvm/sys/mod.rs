//! The part of JVMTI that heapmon uses. native-tests checks `types.rs` and `functions.rs` against the JDK's header.

mod types;

use std::ffi::{c_char, c_void};

use jni::sys::{jboolean, jclass, jfieldID, jint, jmethodID, jobject};

pub use types::*;

/// Makes a caller for each function, given its position in the function table, which counts from 1.
macro_rules! jvmti_functions {
    ($($position:literal $name:ident($($argument:ident: $type:ty),*);)*) => {$(
        /// # Safety
        /// `env` is a live JVMTI environment, and the arguments are as the JVMTI specification asks.
        #[allow(non_snake_case)]
        #[inline]
        pub unsafe fn $name(env: *mut Env, $($argument: $type),*) -> ErrorCode {
            // SAFETY: an environment begins with its function table, whose entry at this position has this type.
            unsafe {
                let function = (*env).functions.add($position - 1).cast::<unsafe extern "C" fn(*mut Env, $($type),*) -> ErrorCode>();
                (*function)(env, $($argument),*)
            }
        }
    )*};
}

include!("functions.rs");
