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
pub const EVENT_CLASS_LOAD: jint = 55;
pub const EVENT_RESOURCE_EXHAUSTED: jint = 80;
pub const EVENT_GARBAGE_COLLECTION_FINISH: jint = 82;
pub const EVENT_SAMPLED_OBJECT_ALLOC: jint = 86;
pub const RESOURCE_EXHAUSTED_OOM_ERROR: jint = 1;

pub const CLASS_STATUS_PREPARED: u32 = 2;
pub const CLASS_STATUS_INITIALIZED: u32 = 4;
pub const CLASS_STATUS_ARRAY: u32 = 16;

/// Bit numbers in [`Capabilities`].
pub const CAN_GET_SOURCE_FILE_NAME: u32 = 11;
pub const CAN_GET_LINE_NUMBERS: u32 = 12;
pub const CAN_GET_SOURCE_DEBUG_EXTENSION: u32 = 13;
pub const CAN_GENERATE_GARBAGE_COLLECTION_EVENTS: u32 = 31;
pub const CAN_GET_CONSTANT_POOL: u32 = 35;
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
    pub event_54: usize,
    pub class_load: unsafe extern "C" fn(*mut Env, *mut JNIEnv, jobject, jclass),
    pub events_56_to_79: [usize; 24],
    pub resource_exhausted: unsafe extern "C" fn(*mut Env, *mut JNIEnv, jint, *const c_void, *const c_char),
    pub event_81: usize,
    pub garbage_collection_finish: unsafe extern "C" fn(*mut Env),
    pub events_83_to_85: [usize; 3],
    pub sampled_object_alloc: unsafe extern "C" fn(*mut Env, *mut JNIEnv, jobject, jobject, jclass, jlong),
}
