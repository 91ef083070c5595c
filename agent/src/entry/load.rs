//! The three ways in which a JVM loads this library.

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;
use std::ptr::null_mut;

use heapmon_model::options::Options;
use jni::sys::{JNI_ERR, JNI_OK, JNI_VERSION_1_8, JavaVM, jint};
use parking_lot::Mutex;

use super::events::{Events, on_error_announced, watch_for_silent_exit};
use super::instance::CONTROLLER;
use crate::controller::Controller;
use crate::jvm::{Capability, Event, Jvm, Jvmti, Natives};
use crate::support::console::warn;
use crate::support::panic_guard::guard;
use crate::support::panic_guard::install_panic_hook;
use crate::{channel, output};

const CANNOT_SAMPLE: &str = "this JVM cannot sample allocations, which needs HotSpot 11 or later; from JDK 8, \
    `heapmon heap PID` and `heapmon native PID` work with no agent";

/// `-agentpath`. An error stops the JVM's start.
///
/// # Safety
/// Only the JVM calls this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn Agent_OnLoad(vm: *mut JavaVM, options: *const c_char, _reserved: *mut c_void) -> jint {
    // SAFETY: the JVM passes itself, and a C string or null.
    let outcome = guard("load", || unsafe {
        on_load(&text(options), || Jvmti::create(vm).inspect(|&jvmti| restore_library_path(jvmti)))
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
    let outcome = guard("attach", || unsafe { on_attach(&text(options), || join_running(vm)) });
    outcome.map_or(JNI_ERR, status)
}

/// Sets the agent up, unless that has been done, in a JVM that is running.
///
/// # Safety
/// `vm` is this JVM, the thread is attached to it, and the lifetime ends before its call into the agent returns.
pub unsafe fn join_running<'call>(vm: *mut JavaVM) -> Result<(&'static Controller, Jvm<'call>), String> {
    let mut jni = null_mut();
    // SAFETY: the caller vouches for `vm`, and for the lifetime of this thread's environment.
    unsafe {
        if ((**vm).v1_2.GetEnv)(vm, &mut jni, JNI_VERSION_1_8) != JNI_OK {
            return Err("this thread is not attached to the JVM".to_owned());
        }
        let controller = install(|| Jvmti::create(vm))?;
        let jvm = Jvm::new(controller.jvmti, jni.cast());
        watch_for_silent_exit();
        controller.go_live(jvm).inspect_err(|_| channel::withdraw())?;
        channel::open(controller);
        Ok((controller, jvm))
    }
}

/// Only a mistake in the options is an error, and stops the JVM. For all else the program runs on, unsampled.
fn on_load(text: &str, create_environment: impl FnOnce() -> Option<Jvmti>) -> Result<(), String> {
    let options = output::anchor_paths(Options::parse(text).map_err(|error| error.0)?)?;
    let load = || -> Result<(), String> {
        let controller = install(create_environment).map_err(|error| format!("{error}; these options are not used"))?;
        let is_first = controller.load_options.set(options.clone());
        is_first.map_err(|_| "the agent is given twice; the first one's options are used")?;
        controller.jvmti.set_event(Event::VmInit, true).map_err(|error| error.to_string())?;
        if !options.paused {
            controller.open_session(options, false).map_err(|error| format!("not sampling: {error}"))?;
        }
        Ok(())
    };
    load().unwrap_or_else(warn);
    Ok(())
}

fn on_attach<'call>(
    text: &str,
    join: impl FnOnce() -> Result<(&'static Controller, Jvm<'call>), String>,
) -> Result<(), String> {
    let base = CONTROLLER.get().map(Controller::base_options).unwrap_or_default();
    let options = base.with_text(text).map_err(|error| error.0)?;
    let (controller, jvm) = join()?;
    if options.paused { Ok(()) } else { controller.start(jvm, options).map_err(|error| error.to_string()) }
}

/// Sets up all that needs no running JVM, unless that has been done.
fn install(create_environment: impl FnOnce() -> Option<Jvmti>) -> Result<&'static Controller, String> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _installing = ONE_AT_A_TIME.lock();
    if let Some(controller) = CONTROLLER.get() {
        return Ok(controller);
    }
    install_panic_hook();
    if channel::is_served_by_another_copy() {
        return Err("another copy of heapmon is loaded in this JVM, and stays in charge".to_owned());
    }
    let jvmti = create_environment().ok_or(CANNOT_SAMPLE)?;
    [Capability::SourceFiles, Capability::LineNumbers, Capability::CollectionEvents]
        .into_iter()
        .try_for_each(|capability| jvmti.add(capability))
        .and_then(|()| jvmti.install_callbacks::<Events>())
        .map_err(|error| format!("this JVM lacks a JVMTI feature that heapmon needs ({error})"))?;
    // Either one gives the lines of inlined Kotlin, and all else works without them.
    let _ = [Capability::SourceMaps, Capability::ConstantPools].map(|capability| jvmti.add(capability));
    let controller = CONTROLLER.get_or_init(|| Controller::new(jvmti, on_error_announced, Natives::new::<Events>()));
    jvmti.set_event(Event::VmDeath, true).map_err(|error| format!("the JVM is shutting down ({error})"))?;
    channel::open(controller);
    Ok(controller)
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
