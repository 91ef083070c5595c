//! Has the `jni` crate look up its exception classes while the heap has room.
//!
//! It looks each up when it first has an exception to compare with it. That allocates, and on a full heap the lookup's own
//! failure starts another, until the stack overflows and the JVM dies.

use std::ffi::CStr;

use jni::exceptions::{
    JClassNotFoundException, JExceptionInInitializerError, JLinkageError, JOutOfMemoryError, JSecurityException,
};
use jni::objects::JClassLoader;
use jni::refs::{LoaderContext, Reference};
use jni::sys::{jint, jstring};

use super::jni::{Jvm, jni_call};

/// Several times what the lookups allocate.
const ROOM_BYTES: jint = 32 << 10;

impl Jvm<'_> {
    /// Until this has succeeded, no call through the crate may allocate.
    pub fn look_up_error_classes(self) -> Result<(), String> {
        // SAFETY: the reference is freed at once, and a null one may be.
        let has_room = unsafe {
            let room = jni_call!(self, v1_1.NewByteArray(ROOM_BYTES));
            jni_call!(self, v1_1.DeleteLocalRef(room));
            !room.is_null()
        };
        if !has_room {
            self.clear_exception();
            return Err("the heap is full".to_owned());
        }
        // These are the ones that a failed lookup asks for. The boot loader runs none of the program's code.
        self.quietly(|env| {
            let boot_loader = JClassLoader::default();
            let context = LoaderContext::Loader(&boot_loader);
            JOutOfMemoryError::lookup_class(env, &context)?;
            JSecurityException::lookup_class(env, &context)?;
            JClassNotFoundException::lookup_class(env, &context)?;
            JExceptionInInitializerError::lookup_class(env, &context)?;
            JLinkageError::lookup_class(env, &context).map(drop)
        })
    }
}

/// A local reference, made without the crate. If it is null, an OutOfMemoryError is pending.
pub fn plain_string(env: &jni::Env<'_>, modified_utf8: &CStr) -> jstring {
    let env = env.get_raw();
    // SAFETY: the environment is this thread's, and the text ends in a zero.
    unsafe { ((**env).v1_1.NewStringUTF)(env, modified_utf8.as_ptr()) }
}
