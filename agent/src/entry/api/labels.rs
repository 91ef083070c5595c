//! The native methods of `dev.heapmon.LabelCell`. They throw nothing: without a cell, a scope does nothing.

use std::ptr::null_mut;

use jni::objects::{JClass, JObject};
use jni::sys::{JNIEnv, jint, jlong, jobject};

use crate::entry::instance::CONTROLLER;
use crate::jvm::{Jvm, Local};
use crate::support::panic_guard::guard;
use crate::{labels, sampler};

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_heapmon_LabelCell_claim(
    env: *mut JNIEnv,
    _: JClass<'_>,
    thread: JObject<'_>,
) -> jlong {
    let claim = || {
        // SAFETY: the JVM gave the environment and the reference to the native method that is running.
        let (jvm, thread) = unsafe { (Jvm::new(CONTROLLER.get()?.jvmti, env), Local::new(thread.as_raw())) };
        labels::claim_cell(jvm, thread)
    };
    guard("api", claim).flatten().unwrap_or(0).cast_signed()
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_heapmon_LabelCell_chunk(env: *mut JNIEnv, _: JClass<'_>, index: jint) -> jobject {
    let wrap = || {
        // SAFETY: the JVM gave the environment to the native method that is running.
        let jvm = unsafe { Jvm::new(CONTROLLER.get()?.jvmti, env) };
        let words = labels::chunk(usize::try_from(index).ok()?)?;
        Some(sampler::muted(|| jvm.share(words)).raw())
    };
    guard("api", wrap).flatten().unwrap_or(null_mut())
}
