//! The JVM's callbacks. Each wraps its arguments and crosses the panic barrier.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{dangling, null_mut};

use jni::sys::{JNIEnv, jclass, jint, jlong, jobject};

use super::jvmti::check;
use super::{Jvm, Jvmti, JvmtiError, Local, ThreadFields, sys};
use crate::barrier::guard;
use crate::{lifecycle, oom, sampling};

#[derive(Debug, Clone, Copy)]
#[repr(i32)]
pub enum Event {
    VmInit = sys::EVENT_VM_INIT,
    VmDeath = sys::EVENT_VM_DEATH,
    ThreadStart = sys::EVENT_THREAD_START,
    ResourceExhausted = sys::EVENT_RESOURCE_EXHAUSTED,
    PauseEnd = sys::EVENT_GARBAGE_COLLECTION_FINISH,
    Allocation = sys::EVENT_SAMPLED_OBJECT_ALLOC,
}

/// An allocation that the JVM reports, on the thread that made it.
pub struct Allocation<'call> {
    pub jvm: Jvm<'call>,
    pub object: Local<'call>,
    pub class: Local<'call>,
    pub size_bytes: u64,
    thread: Local<'call>,
}

impl Allocation<'_> {
    /// Returns the thread's id, and puts as much of its name in `name` as fits in `units`.
    #[inline]
    pub fn identify_thread(&self, fields: ThreadFields, units: &mut [u16], name: &mut String) -> i64 {
        // SAFETY: the JVM gave this reference as the event's thread.
        unsafe { self.jvm.identify(self.thread, fields, units, name) }
    }
}

impl Jvmti {
    pub fn install_callbacks(self) -> Result<(), JvmtiError> {
        let callbacks = sys::EventCallbacks {
            vm_init,
            vm_death,
            thread_start,
            events_53_to_79: [0; 27],
            resource_exhausted,
            event_81: 0,
            garbage_collection_finish,
            events_83_to_85: [0; 3],
            sampled_object_alloc,
        };
        // SAFETY: the JVM copies the table, and the library is never unloaded.
        check(unsafe { sys::SetEventCallbacks(self.0, &callbacks, size_of_val(&callbacks) as jint) })
    }

    pub fn set_event(self, event: Event, enabled: bool) -> Result<(), JvmtiError> {
        // SAFETY: a null thread means all threads.
        check(unsafe { sys::SetEventNotificationMode(self.0, enabled.into(), event as jint, null_mut()) })
    }
}

impl Jvm<'_> {
    /// Extends an event that has just been turned on to the threads that started at that moment.
    ///
    /// HotSpot can leave such a thread without JVMTI state, and it then never gets the event. Storing anything for a thread
    /// makes its state, and turning the event on again updates every state.
    pub fn extend_to_new_threads(self, event: Event) -> Result<(), JvmtiError> {
        let jvmti = self.jvmti;
        self.in_frame(|_| {
            // SAFETY: the call sets an array of local references, which last as long as the frame.
            for thread in unsafe { jvmti.array(|count, list| sys::GetAllThreads(jvmti.0, count, list)) }? {
                // SAFETY: the reference is valid, and the pointer is never read. It fails only for a thread that has ended.
                unsafe { sys::SetThreadLocalStorage(jvmti.0, thread, dangling()) };
            }
            jvmti.set_event(event, true)
        })
    }
}

unsafe extern "C" fn vm_init(jvmti: *mut sys::Env, jni: *mut JNIEnv, _thread: jobject) {
    // SAFETY: the JVM passes this thread's environment.
    let jvm = unsafe { Jvm::new(Jvmti(jvmti), jni) };
    guard("vm-init", || lifecycle::on_vm_init(jvm));
}

unsafe extern "C" fn vm_death(_jvmti: *mut sys::Env, _jni: *mut JNIEnv) {
    guard("vm-death", lifecycle::on_vm_death);
}

unsafe extern "C" fn thread_start(jvmti: *mut sys::Env, jni: *mut JNIEnv, thread: jobject) {
    // SAFETY: the JVM passes this thread's environment, and a reference that lasts for the call.
    let (jvm, thread) = unsafe { (Jvm::new(Jvmti(jvmti), jni), Local::new(thread)) };
    guard("thread-start", || lifecycle::on_thread_start(jvm, thread));
}

unsafe extern "C" fn resource_exhausted(
    jvmti: *mut sys::Env,
    jni: *mut JNIEnv,
    flags: jint,
    _reserved: *const c_void,
    description: *const c_char,
) {
    if flags & sys::RESOURCE_EXHAUSTED_OOM_ERROR != 0 && !description.is_null() {
        // SAFETY: the JVM passes this thread's environment, and a C string that lasts for the call.
        let (jvm, description) = unsafe { (Jvm::new(Jvmti(jvmti), jni), CStr::from_ptr(description)) };
        guard("resource-exhausted", || oom::on_error_thrown(jvm, &description.to_string_lossy()));
    }
}

unsafe extern "C" fn garbage_collection_finish(_jvmti: *mut sys::Env) {
    guard("pause-end", lifecycle::on_pause_end);
}

unsafe extern "C" fn sampled_object_alloc(
    jvmti: *mut sys::Env,
    jni: *mut JNIEnv,
    thread: jobject,
    object: jobject,
    class: jclass,
    size: jlong,
) {
    let size_bytes = size as u64;
    guard("allocation", || {
        // SAFETY: the JVM passes this thread's environment, and references that last for the call.
        let (jvm, [thread, object, class]) =
            unsafe { (Jvm::new(Jvmti(jvmti), jni), [thread, object, class].map(|raw| Local::new(raw))) };
        if let Some(pick) = sampling::consider(jvm, size_bytes) {
            sampling::take(&Allocation { jvm, object, class, size_bytes, thread }, pick);
        }
    });
}
