//! The three ways in which a JVM loads this library.

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;
use std::ptr::null_mut;

use jni::sys::{JNI_ERR, JNI_OK, JNI_VERSION_1_8, JavaVM, jint};

use crate::agent::Agent;
use crate::barrier::{guard, warn};
use crate::jvm::{Jvm, Jvmti};
use crate::lifecycle;

/// `-agentpath`. An error stops the JVM's start.
///
/// # Safety
/// Only the JVM calls this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn Agent_OnLoad(vm: *mut JavaVM, options: *const c_char, _reserved: *mut c_void) -> jint {
    // SAFETY: the JVM passes itself, and a C string or null.
    let outcome = guard("load", || unsafe {
        lifecycle::on_load(&text(options), || Jvmti::create(vm).inspect(|&jvmti| restore_library_path(jvmti)))
    });
    // A fault in the agent is no reason to keep the program from starting.
    status(outcome.unwrap_or(Ok(())))
}

/// `heapmon run` adds its folder to this path so that `-Xrun` finds the library. Some programs expect one folder there.
fn restore_library_path(jvmti: Jvmti) {
    const NAME: &CStr = c"sun.boot.library.path";
    let path = jvmti.property(NAME).unwrap_or_default();
    let is_ours = |index, folder: &str| index > 0 && Path::new(folder).join("libheapmon.so").exists();
    let kept: Vec<_> = path.split(':').enumerate().filter(|&(index, folder)| !is_ours(index, folder)).collect();
    let restored = kept.iter().map(|(_, folder)| *folder).collect::<Vec<_>>().join(":");
    if restored != path
        && let Ok(restored) = CString::new(restored)
    {
        let _ = jvmti.set_property(NAME, &restored);
    }
}

/// `heapmon attach` and `jcmd JVMTI.agent_load`.
///
/// # Safety
/// Only the JVM calls this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn Agent_OnAttach(vm: *mut JavaVM, options: *const c_char, _reserved: *mut c_void) -> jint {
    // SAFETY: the JVM passes itself, and a C string or null, on an attached thread.
    let outcome = guard("attach", || unsafe { lifecycle::on_attach(&text(options), || join_running(vm)) });
    outcome.map_or(JNI_ERR, status)
}

/// Sets the agent up, unless that has been done, in a JVM that is running.
///
/// # Safety
/// `vm` is this JVM, the thread is attached to it, and the lifetime ends before its call into the agent returns.
pub unsafe fn join_running<'call>(vm: *mut JavaVM) -> Result<(&'static Agent, Jvm<'call>), String> {
    let mut jni = null_mut();
    // SAFETY: the caller vouches for `vm`, and for the lifetime of this thread's environment.
    unsafe {
        if ((**vm).v1_2.GetEnv)(vm, &mut jni, JNI_VERSION_1_8) != JNI_OK {
            return Err("this thread is not attached to the JVM".to_owned());
        }
        let agent = Agent::install(|| Jvmti::create(vm))?;
        let jvm = Jvm::new(agent.jvmti, jni.cast());
        agent.go_live(jvm)?;
        Ok((agent, jvm))
    }
}

/// # Safety
/// `options` is null or a C string.
unsafe fn text(options: *const c_char) -> String {
    // SAFETY: the caller vouches for the string.
    if options.is_null() { String::new() } else { unsafe { CStr::from_ptr(options) }.to_string_lossy().into_owned() }
}

fn status(outcome: Result<(), String>) -> jint {
    outcome.map_err(warn).map_or(JNI_ERR, |()| JNI_OK)
}
