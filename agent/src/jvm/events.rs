//! The JVM's callbacks. Each wraps its arguments and crosses the panic guard.

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::ptr::null_mut;

use foldhash::HashMap;
use heapmon_hotspot::g1::{Occupant, Regions};
use jni::sys::{JNIEnv, jclass, jint, jlong, jobject};

use super::handles::Local;
use super::jni::Jvm;
use super::jvmti::{Jvmti, JvmtiError, check};
use super::sys;
use super::thread_identity::{ThreadFields, ThreadIdentity};
use crate::support::panic_guard::guard;

#[derive(Debug, Clone, Copy)]
#[repr(i32)]
pub enum Event {
    VmInit = sys::EVENT_VM_INIT,
    VmDeath = sys::EVENT_VM_DEATH,
    ThreadStart = sys::EVENT_THREAD_START,
    ThreadEnd = sys::EVENT_THREAD_END,
    ClassLoad = sys::EVENT_CLASS_LOAD,
    ResourceExhausted = sys::EVENT_RESOURCE_EXHAUSTED,
    GarbageCollectionFinish = sys::EVENT_GARBAGE_COLLECTION_FINISH,
    Allocation = sys::EVENT_SAMPLED_OBJECT_ALLOC,
}

pub trait EventHandler {
    fn on_vm_init(jvm: Jvm<'_>);
    fn on_vm_death();
    fn on_thread_start(jvm: Jvm<'_>, thread: Local<'_>);
    fn on_thread_end(jvm: Jvm<'_>, thread: Local<'_>);
    /// The thread may hold a loader's lock, so no Java code may run. Some JDKs repeat it for each loader that asks.
    fn on_class_load(jvm: Jvm<'_>, class: Local<'_>);
    /// The JVM is about to throw the error.
    fn on_out_of_memory(jvm: Jvm<'_>, description: &str);
    /// No call into the JVM is allowed here, nor a wait for a thread that may be in it.
    fn on_pause_end(pause: InPause<'_>);
    fn on_allocation(allocation: &Allocation<'_>);
}

/// An allocation event, on the thread that allocated.
pub struct Allocation<'call> {
    pub jvm: Jvm<'call>,
    pub object: Local<'call>,
    pub class: Local<'call>,
    pub size_bytes: u64,
    thread: Local<'call>,
}

impl<'call> Allocation<'call> {
    pub fn thread(&self) -> Local<'call> {
        self.thread
    }

    #[inline(always)]
    pub fn identify_thread(&self, fields: ThreadFields, identity: &mut ThreadIdentity) {
        // SAFETY: the JVM gave this reference as the event's thread.
        unsafe { identity.read(self.jvm, self.thread, fields) }
    }
}

/// Proof that the collector has finished its work, and that the program is still paused.
#[derive(Clone, Copy)]
pub struct InPause<'call>(PhantomData<*const &'call ()>);

impl InPause<'_> {
    /// By address. `None` on a JDK where they never move.
    pub fn humongous_objects(self, regions: &Regions) -> Option<HashMap<usize, Occupant>> {
        // SAFETY: `self` exists only at the end of a pause.
        unsafe { regions.humongous_objects() }
    }
}

impl Jvmti {
    pub fn install_callbacks<H: EventHandler>(self) -> Result<(), JvmtiError> {
        let callbacks = sys::EventCallbacks {
            vm_init: vm_init::<H>,
            vm_death: vm_death::<H>,
            thread_start: thread_start::<H>,
            thread_end: thread_end::<H>,
            event_54: 0,
            class_load: class_load::<H>,
            events_56_to_79: [0; 24],
            resource_exhausted: resource_exhausted::<H>,
            event_81: 0,
            garbage_collection_finish: garbage_collection_finish::<H>,
            events_83_to_85: [0; 3],
            sampled_object_alloc: sampled_object_alloc::<H>,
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
        self.in_frame(|jvm| {
            // SAFETY: the call sets an array of local references, which last as long as the frame.
            for thread in unsafe { jvmti.array(|count, list| sys::GetAllThreads(jvmti.0, count, list)) }? {
                // SAFETY: as above.
                jvm.ensure_word(unsafe { Local::new(thread) });
            }
            jvmti.set_event(event, true)
        })
    }
}

unsafe extern "C" fn vm_init<H: EventHandler>(jvmti: *mut sys::Env, jni: *mut JNIEnv, _thread: jobject) {
    // SAFETY: the JVM passes this thread's environment.
    let jvm = unsafe { Jvm::new(Jvmti(jvmti), jni) };
    guard("vm-init", || H::on_vm_init(jvm));
}

unsafe extern "C" fn vm_death<H: EventHandler>(_jvmti: *mut sys::Env, _jni: *mut JNIEnv) {
    guard("vm-death", H::on_vm_death);
}

unsafe extern "C" fn thread_start<H: EventHandler>(jvmti: *mut sys::Env, jni: *mut JNIEnv, thread: jobject) {
    // SAFETY: the JVM passes this thread's environment, and a reference that lasts for the call.
    let (jvm, thread) = unsafe { (Jvm::new(Jvmti(jvmti), jni), Local::new(thread)) };
    guard("thread-start", || H::on_thread_start(jvm, thread));
}

unsafe extern "C" fn thread_end<H: EventHandler>(jvmti: *mut sys::Env, jni: *mut JNIEnv, thread: jobject) {
    // SAFETY: the JVM passes this thread's environment, and a reference that lasts for the call.
    let (jvm, thread) = unsafe { (Jvm::new(Jvmti(jvmti), jni), Local::new(thread)) };
    guard("thread-end", || H::on_thread_end(jvm, thread));
}

unsafe extern "C" fn class_load<H: EventHandler>(
    jvmti: *mut sys::Env,
    jni: *mut JNIEnv,
    _thread: jobject,
    class: jclass,
) {
    // SAFETY: the JVM passes this thread's environment, and a reference that lasts for the call.
    let (jvm, class) = unsafe { (Jvm::new(Jvmti(jvmti), jni), Local::new(class)) };
    guard("class-load", || H::on_class_load(jvm, class));
}

unsafe extern "C" fn resource_exhausted<H: EventHandler>(
    jvmti: *mut sys::Env,
    jni: *mut JNIEnv,
    flags: jint,
    _reserved: *const c_void,
    description: *const c_char,
) {
    if flags & sys::RESOURCE_EXHAUSTED_OOM_ERROR != 0 && !description.is_null() {
        // SAFETY: the JVM passes this thread's environment, and a C string that lasts for the call.
        let (jvm, description) = unsafe { (Jvm::new(Jvmti(jvmti), jni), CStr::from_ptr(description)) };
        guard("resource-exhausted", || H::on_out_of_memory(jvm, &description.to_string_lossy()));
    }
}

unsafe extern "C" fn garbage_collection_finish<H: EventHandler>(_jvmti: *mut sys::Env) {
    guard("pause-end", || H::on_pause_end(InPause(PhantomData)));
}

unsafe extern "C" fn sampled_object_alloc<H: EventHandler>(
    jvmti: *mut sys::Env,
    jni: *mut JNIEnv,
    thread: jobject,
    object: jobject,
    class: jclass,
    size: jlong,
) {
    // SAFETY: the JVM passes this thread's environment, and references that last for the call.
    let (jvm, [thread, object, class]) =
        unsafe { (Jvm::new(Jvmti(jvmti), jni), [thread, object, class].map(|raw| Local::new(raw))) };
    guard("allocation", || H::on_allocation(&Allocation { jvm, object, class, size_bytes: size as u64, thread }));
}
