//! Safe JVMTI calls.

use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

use heapmon_model::names::{class_name, decode_modified_utf8};
use jni::sys::{JNI_OK, JavaVM, jint};

use super::handles::Local;
use super::sys;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("JVMTI error {0}")]
pub struct JvmtiError(sys::ErrorCode);

impl JvmtiError {
    pub(super) const OUT_OF_MEMORY: Self = Self(sys::ERROR_OUT_OF_MEMORY);

    /// For a capability: another environment holds it.
    pub fn is_not_available(self) -> bool {
        self.0 == sys::ERROR_NOT_AVAILABLE
    }
}

pub(super) fn check(code: sys::ErrorCode) -> Result<(), JvmtiError> {
    if code == sys::ERROR_NONE { Ok(()) } else { Err(JvmtiError(code)) }
}

#[derive(Debug, Clone, Copy)]
#[repr(u32)]
pub enum Capability {
    SourceFiles = sys::CAN_GET_SOURCE_FILE_NAME,
    LineNumbers = sys::CAN_GET_LINE_NUMBERS,
    /// Only while the agent is being loaded with the JVM.
    SourceMaps = sys::CAN_GET_SOURCE_DEBUG_EXTENSION,
    ConstantPools = sys::CAN_GET_CONSTANT_POOL,
    CollectionEvents = sys::CAN_GENERATE_GARBAGE_COLLECTION_EVENTS,
    /// Only one environment in a JVM can hold this.
    Sampling = sys::CAN_GENERATE_SAMPLED_OBJECT_ALLOC_EVENTS,
}

impl Capability {
    fn as_set(self) -> sys::Capabilities {
        let mut bits = [0; 4];
        bits[self as usize / 32] = 1 << (self as u32 % 32);
        sys::Capabilities { bits }
    }
}

/// A live JVMTI environment. On a thread that is not attached to the JVM, its calls fail cleanly.
#[derive(Debug, Clone, Copy)]
pub struct Jvmti(pub(super) *mut sys::Env);

// SAFETY: unlike a JNIEnv, a JVMTI environment may be used from any thread.
unsafe impl Send for Jvmti {}
// SAFETY: as above, and from several at once.
unsafe impl Sync for Jvmti {}

impl Jvmti {
    /// Creates an environment. `None` means that the JVM is older than 11, or has no JVMTI.
    ///
    /// # Safety
    /// `vm` is the JVM that this library runs in.
    pub unsafe fn create(vm: *mut JavaVM) -> Option<Self> {
        // SAFETY: the caller vouches for `vm`.
        unsafe { heapmon_hotspot::thread::connect(vm.cast()) };
        let mut env = null_mut();
        // SAFETY: the caller vouches for `vm`, and `env` is a valid place for the result.
        let status = unsafe { ((**vm).v1_2.GetEnv)(vm, &mut env, sys::VERSION_11) };
        (status == JNI_OK).then(|| Self(env.cast()))
    }

    pub fn add(self, capability: Capability) -> Result<(), JvmtiError> {
        // SAFETY: the set outlives the call.
        check(unsafe { sys::AddCapabilities(self.0, &capability.as_set()) })
    }

    pub fn relinquish(self, capability: Capability) -> Result<(), JvmtiError> {
        // SAFETY: the set outlives the call.
        check(unsafe { sys::RelinquishCapabilities(self.0, &capability.as_set()) })
    }

    pub fn set_sampling_interval(self, bytes: u32) -> Result<(), JvmtiError> {
        // SAFETY: the call takes no pointer but the environment.
        check(unsafe { sys::SetHeapSamplingInterval(self.0, bytes as jint) })
    }

    /// Must not be called once the JVM has begun to die: a concurrent collector's threads may be gone.
    pub fn force_collection(self) -> Result<(), JvmtiError> {
        // SAFETY: the call takes no pointer but the environment.
        check(unsafe { sys::ForceGarbageCollection(self.0) })
    }

    pub fn property(self, name: &CStr) -> Option<String> {
        // SAFETY: `name` outlives the call, which sets its last argument to a new string.
        unsafe { self.text(|value| sys::GetSystemProperty(self.0, name.as_ptr(), value)) }.ok()
    }

    /// Only while the agent is being loaded with the JVM.
    pub fn set_property(self, name: &CStr, value: &CStr) -> Result<(), JvmtiError> {
        // SAFETY: both strings outlive the call, which copies them.
        check(unsafe { sys::SetSystemProperty(self.0, name.as_ptr(), value.as_ptr()) })
    }

    pub fn class_name(self, class: Local<'_>) -> Result<String, JvmtiError> {
        // SAFETY: the reference is valid, JVMTI checks that it is a class, and the call sets a new string.
        let signature = unsafe { self.text(|text| sys::GetClassSignature(self.0, class.raw(), text, null_mut())) }?;
        Ok(class_name(&signature))
    }

    #[inline]
    pub fn identity_hash(self, object: Local<'_>) -> Result<u32, JvmtiError> {
        let mut hash = 0;
        // SAFETY: the reference is valid, and `hash` is a valid place for the result.
        check(unsafe { sys::GetObjectHashCode(self.0, object.raw(), &mut hash) }).map(|()| hash as u32)
    }

    /// Copies and frees a string that JVMTI allocates.
    ///
    /// # Safety
    /// If `call` succeeds, it has set its argument to a C string from this environment's allocator.
    pub(super) unsafe fn text(
        self,
        call: impl FnOnce(*mut *mut c_char) -> sys::ErrorCode,
    ) -> Result<String, JvmtiError> {
        let mut text = null_mut();
        check(call(&mut text))?;
        // SAFETY: the caller vouches for the string, which is not used after it is freed.
        unsafe {
            let copy = decode_modified_utf8(CStr::from_ptr(text).to_bytes()).into_owned();
            sys::Deallocate(self.0, text.cast());
            Ok(copy)
        }
    }

    /// Copies and frees an array that JVMTI allocates.
    ///
    /// # Safety
    /// If `call` succeeds, it has set its arguments to a length and an array from this environment's allocator.
    pub(super) unsafe fn array<T: Copy>(
        self,
        call: impl FnOnce(*mut jint, *mut *mut T) -> sys::ErrorCode,
    ) -> Result<Vec<T>, JvmtiError> {
        let (mut count, mut items) = (0, null_mut());
        check(call(&mut count, &mut items))?;
        // SAFETY: the caller vouches for the array. An empty one may be null, which is neither read nor an error to free.
        unsafe {
            let copy = (0..count as usize).map(|index| *items.add(index)).collect();
            sys::Deallocate(self.0, items.cast());
            Ok(copy)
        }
    }
}
