//! JVMTI's types and constants. A constant's name is the header's, without `JVMTI_`.

use std::ffi::{c_char, c_void};

use jni::sys::{JNIEnv, jclass, jint, jlong, jmethodID, jobject};

pub type ErrorCode = jint;

pub const VERSION_11: jint = 0x300B_0000;
pub const ERROR_NONE: jint = 0;
pub const ERROR_NOT_AVAILABLE: jint = 98;
pub const ERROR_OUT_OF_MEMORY: jint = 110;
pub const THREAD_NORM_PRIORITY: jint = 5;

pub const EVENT_VM_INIT: jint = 50;
pub const EVENT_VM_DEATH: jint = 51;
pub const EVENT_THREAD_START: jint = 52;
pub const EVENT_THREAD_END: jint = 53;
pub const EVENT_RESOURCE_EXHAUSTED: jint = 80;
pub const EVENT_GARBAGE_COLLECTION_FINISH: jint = 82;
pub const EVENT_SAMPLED_OBJECT_ALLOC: jint = 86;
pub const RESOURCE_EXHAUSTED_OOM_ERROR: jint = 1;

pub const VISIT_OBJECTS: jint = 0x100;
pub const VISIT_ABORT: jint = 0x8000;
pub const HEAP_REFERENCE_CLASS: jint = 1;
pub const HEAP_REFERENCE_FIELD: jint = 2;
pub const HEAP_REFERENCE_ARRAY_ELEMENT: jint = 3;
pub const HEAP_REFERENCE_STATIC_FIELD: jint = 8;
pub const HEAP_REFERENCE_JNI_GLOBAL: jint = 21;
pub const HEAP_REFERENCE_STACK_LOCAL: jint = 24;
pub const HEAP_REFERENCE_JNI_LOCAL: jint = 25;
pub const HEAP_REFERENCE_THREAD: jint = 26;

/// Bit numbers in [`Capabilities`].
pub const CAN_TAG_OBJECTS: u32 = 0;
pub const CAN_GET_SOURCE_FILE_NAME: u32 = 11;
pub const CAN_GET_LINE_NUMBERS: u32 = 12;
pub const CAN_GENERATE_GARBAGE_COLLECTION_EVENTS: u32 = 31;
pub const CAN_GENERATE_SAMPLED_OBJECT_ALLOC_EVENTS: u32 = 43;

#[repr(C)]
pub struct Env {
    pub functions: *const *const c_void,
}

#[repr(C)]
pub struct Capabilities {
    pub bits: [u32; 4],
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct FrameInfo {
    pub method: jmethodID,
    pub location: jlong,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct LineNumberEntry {
    pub start_location: jlong,
    pub line_number: jint,
}

pub type ThreadBody = unsafe extern "C" fn(*mut Env, *mut JNIEnv, *mut c_void);

#[repr(C)]
pub struct EventCallbacks {
    pub vm_init: unsafe extern "C" fn(*mut Env, *mut JNIEnv, jobject),
    pub vm_death: unsafe extern "C" fn(*mut Env, *mut JNIEnv),
    pub thread_start: unsafe extern "C" fn(*mut Env, *mut JNIEnv, jobject),
    pub thread_end: unsafe extern "C" fn(*mut Env, *mut JNIEnv, jobject),
    pub events_54_to_79: [usize; 26],
    pub resource_exhausted: unsafe extern "C" fn(*mut Env, *mut JNIEnv, jint, *const c_void, *const c_char),
    pub event_81: usize,
    pub garbage_collection_finish: unsafe extern "C" fn(*mut Env),
    pub events_83_to_85: [usize; 3],
    pub sampled_object_alloc: unsafe extern "C" fn(*mut Env, *mut JNIEnv, jobject, jobject, jclass, jlong),
}

#[repr(C)]
pub union HeapReferenceInfo {
    pub field_index: jint,
    pub stack_local: StackLocalInfo,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct StackLocalInfo {
    pub thread_tag: jlong,
    pub thread_id: jlong,
    pub depth: jint,
    pub method: jmethodID,
}

/// Takes the kind, its details, the class tags of the object and its referrer, the size, the tags of the object and its
/// referrer, the array length and the user's data.
pub type HeapReferenceCallback = unsafe extern "C" fn(
    jint,
    *const HeapReferenceInfo,
    jlong,
    jlong,
    jlong,
    *mut jlong,
    *mut jlong,
    jint,
    *mut c_void,
) -> jint;

#[repr(C)]
pub struct HeapCallbacks {
    pub heap_iteration_callback: usize,
    pub heap_reference_callback: HeapReferenceCallback,
    pub others: [usize; 14],
}
