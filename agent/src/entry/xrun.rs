//! `-Xrunheapmon:OPTIONS`, with which `heapmon run` loads the agent.
//!
//! A JVM that is to write a CDS archive exits when it is given a native agent, before it opens the library. But it opens
//! an `-Xrun` library first, and takes it for an agent only if it lacks `JVM_OnLoad`. Here that symbol is an indirect
//! function, which exists only in such a JVM. In any other, `-Xrun` is the same as `-agentpath`.
//!
//! `JVM_OnLoad` comes too early for JVMTI. So the agent attaches when the launcher first looks for a class, before `main`.

use std::arch::naked_asm;
use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::transmute;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use heapmon_hotspot::flags::{bool_flag, jvm_arguments, text_flag};
use heapmon_model::options::Options;
use jni::sys::{JNI_OK, JNI_VERSION_1_8, JavaVM, jclass, jint};

use super::instance::CONTROLLER;
use super::load::Agent_OnAttach;
use crate::support::panic_guard::guard;

/// Past the end of JNI's function table in every JDK so far.
const TABLE_WORDS: usize = 256;
const FIND_CLASS_INDEX: usize = 6;
const JVMTI_VERSION_1_0: jint = 0x3001_0000;

/// A `JNIEnv`, which begins with the address of its function table.
type Env = *mut *const usize;

struct Deferred {
    vm: usize,
    options: CString,
    jvms_table: usize,
}

static DEFERRED: OnceLock<Deferred> = OnceLock::new();

/// The dynamic loader calls this to find the symbol's address, and null means that there is none.
#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn JVM_OnLoad() -> *const c_void {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(".type JVM_OnLoad, %gnu_indirect_function", "jmp {}", sym choose);
    #[cfg(target_arch = "aarch64")]
    naked_asm!(".type JVM_OnLoad, %gnu_indirect_function", "b {}", sym choose);
}

extern "C" fn choose() -> *const c_void {
    if writes_static_archive() {
        // No program runs in such a JVM.
        stay_out as *const c_void
    } else if writes_dynamic_archive() {
        attach_before_main as *const c_void
    } else {
        null()
    }
}

fn writes_static_archive() -> bool {
    let arguments = jvm_arguments().unwrap_or_default();
    arguments.iter().rfind(|argument| argument.starts_with("-Xshare:")).is_some_and(|last| last == "-Xshare:dump")
        || bool_flag("DumpSharedSpaces") == Some(true)
        || text_flag("AOTMode").is_some_and(|mode| mode == "create")
}

/// `-XX:+AutoCreateSharedArchive` sets the first flag when it finds no archive that it can use.
fn writes_dynamic_archive() -> bool {
    text_flag("ArchiveClassesAtExit").is_some_and(|file| !file.is_empty())
        || text_flag("AOTMode").is_some_and(|mode| mode == "record")
        || ["RecordDynamicDumpInfo", "DynamicDumpSharedSpaces"].iter().any(|flag| bool_flag(flag) == Some(true))
}

extern "C" fn stay_out(_vm: *mut JavaVM, _options: *const c_char, _reserved: *mut c_void) -> jint {
    JNI_OK
}

/// Gives this thread, which will run `main`, a JNI table of its own with [`find_class`] in it.
unsafe extern "C" fn attach_before_main(vm: *mut JavaVM, options: *const c_char, _reserved: *mut c_void) -> jint {
    // SAFETY: the JVM passes itself, and a C string or null, on its first Java thread. Only that thread uses its
    // environment. The table lies within libjvm's data, as do the few words past its end. The copy is never freed.
    guard("load", || unsafe {
        let mut env = null_mut();
        if ((**vm).v1_2.GetEnv)(vm, &mut env, JNI_VERSION_1_8) == JNI_OK && DEFERRED.get().is_none() {
            let env: Env = env.cast();
            let options = if options.is_null() { c"" } else { CStr::from_ptr(options) }.to_owned();
            DEFERRED.get_or_init(|| Deferred { vm: vm as usize, options, jvms_table: *env as usize });
            let word =
                |index| std::ptr::with_exposed_provenance::<usize>(*env as usize).wrapping_add(index).read_volatile();
            let table = (0..TABLE_WORDS).map(word).collect::<Vec<_>>().leak();
            table[FIND_CLASS_INDEX] = find_class as *const () as usize;
            *env = table.as_ptr();
        }
    });
    JNI_OK
}

unsafe extern "system" fn find_class(env: Env, name: *const c_char) -> jclass {
    let Some(deferred) = DEFERRED.get() else { return null_mut() };
    let (vm, jvms_table) = (deferred.vm as *mut JavaVM, deferred.jvms_table as *const usize);
    // SAFETY: this is the thread of `attach_before_main`, in native code, and the JVM's table has `FindClass` there.
    unsafe {
        if is_live(vm) {
            *env = jvms_table;
            Agent_OnAttach(vm, deferred.options.as_ptr(), null_mut());
            guard("load", || keep_for_later_starts(&deferred.options));
        }
        transmute::<usize, unsafe extern "system" fn(Env, *const c_char) -> jclass>(*jvms_table.add(FIND_CLASS_INDEX))(
            env, name,
        )
    }
}

fn keep_for_later_starts(options: &CStr) {
    if let (Some(controller), Ok(options)) = (CONTROLLER.get(), Options::parse(&options.to_string_lossy())) {
        controller.load_options.get_or_init(|| options);
    }
}

/// The JVM refuses a JVMTI environment until it has started.
///
/// # Safety
/// `vm` is this JVM, and the thread is attached to it.
unsafe fn is_live(vm: *mut JavaVM) -> bool {
    let mut jvmti = null_mut();
    // SAFETY: the caller vouches for `vm`. Nothing else knows of the environment.
    unsafe {
        let is_live = ((**vm).v1_2.GetEnv)(vm, &mut jvmti, JVMTI_VERSION_1_0) == JNI_OK;
        if is_live {
            crate::jvm::sys::DisposeEnvironment(jvmti.cast());
        }
        is_live
    }
}
