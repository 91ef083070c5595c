//! Safe JNI calls for the hot paths. Everything else goes through the `jni` crate, by way of [`Jvm::with_env`].

use std::marker::PhantomData;
use std::ptr::{NonNull, null_mut};
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;

use heapmon_hotspot::Unsupported;
use heapmon_hotspot::flags::bool_flag;
use heapmon_hotspot::handles::HandleLayout;
use heapmon_hotspot::thread::OwnEnv;
use jni::sys::{JNI_ABORT, JNI_OK, JNIEnv, jfieldID, jint, jobject};
use jni::{Env, EnvUnowned, Outcome};

use super::handles::{JGlobal, JWeak, Local};
use super::jvmti::{Jvmti, JvmtiError};

/// The most that HotSpot lets a frame announce. It holds any number, but `-Xcheck:jni` warns beyond what was announced.
const FRAME_CAPACITY: jint = 65_536;

/// Calls a JNI function. Use it only inside `unsafe`.
macro_rules! jni_call {
    ($jvm:expr, $version:ident.$function:ident($($argument:expr),*)) => {
        ((**$jvm.jni).$version.$function)($jvm.jni, $($argument),*)
    };
}
pub(super) use jni_call;

/// The JVM, as seen from the current thread for the length of one call from the JVM into the agent.
#[derive(Clone, Copy)]
pub struct Jvm<'call> {
    pub jvmti: Jvmti,
    pub(super) jni: *mut JNIEnv,
    call: PhantomData<&'call ()>,
}

/// Where `java.lang.Class` counts how often its class has been redefined.
#[derive(Clone, Copy)]
pub struct RedefinitionsField(jfieldID);

// SAFETY: a field id is valid on every thread while its class is loaded, and `Class` is never unloaded.
unsafe impl Send for RedefinitionsField {}
// SAFETY: as above.
unsafe impl Sync for RedefinitionsField {}

impl<'call> Jvm<'call> {
    /// # Safety
    /// `jni` is the current thread's, and the lifetime ends before the JVM's call into the agent returns.
    pub unsafe fn new(jvmti: Jvmti, jni: *mut JNIEnv) -> Self {
        Self { jvmti, jni, call: PhantomData }
    }

    #[inline]
    pub fn own_env(self) -> OwnEnv<'call> {
        // SAFETY: the pointer is the current thread's, for the length of the JVM's call.
        unsafe { OwnEnv::new(self.jni.cast()) }
    }

    /// Runs `work` in a local frame of its own. An exception that it causes stays pending.
    pub fn with_env<T>(self, work: impl FnOnce(&mut Env<'_>) -> jni::errors::Result<T>) -> jni::errors::Result<T> {
        // SAFETY: the pointer is the current thread's.
        let mut env = unsafe { EnvUnowned::from_raw(self.jni) };
        match env.with_env_no_catch(|env| env.with_local_frame(16, work)).into_outcome() {
            Outcome::Ok(value) => Ok(value),
            Outcome::Err(error) => Err(error),
            Outcome::Panic(payload) => std::panic::resume_unwind(payload),
        }
    }

    /// Frees the local references that `work` makes.
    pub(super) fn in_frame<T>(
        self,
        work: impl for<'frame> FnOnce(Jvm<'frame>) -> Result<T, JvmtiError>,
    ) -> Result<T, JvmtiError> {
        // SAFETY: the frame is popped only if it was pushed. Safe code gets a new `Local` only inside a closure, so none
        // outlives the frame. After a panic the frame stays, which only delays the release of its references.
        unsafe {
            let is_pushed = jni_call!(self, v1_2.PushLocalFrame(FRAME_CAPACITY)) == JNI_OK;
            if !is_pushed {
                self.clear_exception();
                return Err(JvmtiError::OUT_OF_MEMORY);
            }
            let result = work(self);
            jni_call!(self, v1_2.PopLocalFrame(null_mut()));
            result
        }
    }

    /// Like [`Self::with_env`], for the agent's own business: an exception is cleared, so that the program never sees it.
    pub fn quietly<T>(self, work: impl FnOnce(&mut Env<'_>) -> jni::errors::Result<T>) -> Result<T, String> {
        self.with_env(work).map_err(|error| {
            self.clear_exception();
            error.to_string()
        })
    }

    #[inline]
    pub fn new_weak(self, object: Local<'_>) -> Option<JWeak> {
        // SAFETY: the reference is valid.
        let weak = NonNull::new(unsafe { jni_call!(self, v1_2.NewWeakGlobalRef(object.raw())) });
        if weak.is_none() && !object.raw().is_null() {
            self.clear_exception();
        }
        weak.map(JWeak)
    }

    /// Lets handles be read with no call into the JVM, if they are laid out as expected.
    pub fn prove_handles(self) -> Result<HandleLayout, Unsupported> {
        let prove = |object: Local<'_>| {
            let weak = self.new_weak(object)?;
            let outcome = HandleLayout::prove(object.raw().expose_provenance(), weak.raw().expose_provenance());
            self.release(weak);
            Some(outcome)
        };
        let attempt =
            || self.with_garbage(0, prove).flatten().unwrap_or(Err(Unsupported::Unproved("room for an object")));
        // A collection can move the object between two looks.
        HandleLayout::get().map_or_else(|| attempt().or_else(|_| attempt()), Ok)
    }

    /// Unlike making a local reference, asking does not keep the object alive.
    #[inline]
    pub fn is_alive(self, weak: &JWeak) -> bool {
        let peeked = self.is_checked().then(|| weak.peek_is_alive());
        peeked.flatten().unwrap_or_else(|| !self.refers_to(weak, Local::NULL))
    }

    /// Returns when no pause that had begun is still under way: a thread cannot enter the JVM during one.
    pub fn await_end_of_pause(self) {
        // SAFETY: this may be called at any time, and changes nothing.
        unsafe { jni_call!(self, v1_2.ExceptionCheck()) };
    }

    /// Returns when the collection that JNI critical sections have held off is over: no thread can enter one before.
    pub fn await_critical_sections(self) {
        // SAFETY: the array is valid, and nothing is called before it is released.
        self.with_garbage(1, |array| unsafe {
            let elements = jni_call!(self, v1_2.GetPrimitiveArrayCritical(array.raw(), null_mut()));
            if !elements.is_null() {
                jni_call!(self, v1_2.ReleasePrimitiveArrayCritical(array.raw(), elements, JNI_ABORT));
            }
        });
    }

    pub fn class_name_of(self, object: Local<'_>) -> Option<String> {
        // SAFETY: the reference is valid and not null, and the new one is deleted after its last use.
        (!object.raw().is_null()).then(|| unsafe {
            let class = jni_call!(self, v1_1.GetObjectClass(object.raw()));
            let name = self.jvmti.class_name(Local::new(class));
            self.delete_local(class);
            name.ok()
        })?
    }

    /// `-Xcheck:jni` looks at each object that it is handed, and that keeps it alive through concurrent marking.
    pub fn is_checked(self) -> bool {
        static CHECKED: LazyLock<bool> = LazyLock::new(|| bool_flag("CheckJNICalls") == Some(true));
        *CHECKED
    }

    #[inline]
    pub fn refers_to(self, weak: &JWeak, object: Local<'_>) -> bool {
        // SAFETY: both references are valid or null.
        unsafe { jni_call!(self, v1_1.IsSameObject(weak.raw(), object.raw())) }
    }

    /// A second reference to the same object. `None` if that has been collected, or the JVM is out of native memory.
    pub fn copy_weak(self, weak: &JWeak) -> Option<JWeak> {
        // SAFETY: the reference is valid.
        let copy = NonNull::new(unsafe { jni_call!(self, v1_2.NewWeakGlobalRef(weak.raw())) });
        if copy.is_none() {
            self.clear_exception();
        }
        copy.map(JWeak)
    }

    pub fn release_global(self, global: JGlobal) {
        // SAFETY: the reference is valid, and this call consumes its only owner.
        unsafe { jni_call!(self, v1_1.DeleteGlobalRef(global.0.as_ptr())) }
    }

    pub fn release(self, weak: JWeak) {
        // SAFETY: the reference is valid, and this call consumes its only owner.
        unsafe { jni_call!(self, v1_2.DeleteWeakGlobalRef(weak.raw())) }
    }

    /// Allocates a byte array that is garbage once `use_it` returns. `None` means that the heap is full.
    pub fn with_garbage<T>(self, length: jint, use_it: impl FnOnce(Local<'_>) -> T) -> Option<T> {
        // SAFETY: no exception is pending at the allocation, and the array is deleted only after its last use.
        unsafe {
            if jni_call!(self, v1_2.ExceptionCheck()) {
                return None;
            }
            let array = jni_call!(self, v1_1.NewByteArray(length));
            if array.is_null() {
                self.clear_exception();
                return None;
            }
            let result = use_it(Local::new(array));
            self.delete_local(array);
            Some(result)
        }
    }

    /// A direct buffer through which Java code reads and writes these words. Null if the heap is full.
    pub fn share(self, words: &'static [AtomicU64]) -> Local<'call> {
        let (address, bytes) = (words.as_ptr().cast_mut().cast(), size_of_val(words) as i64);
        // SAFETY: the memory is never freed, and Rust touches it only through atomics. The reference is the call's.
        let buffer = unsafe { Local::new(jni_call!(self, v1_4.NewDirectByteBuffer(address, bytes))) };
        self.clear_exception();
        buffer
    }

    /// `None` on a JVM that keeps no such count.
    ///
    /// # Safety
    /// `any_class` is a `java.lang.Class`.
    pub(super) unsafe fn redefinitions_field(self, any_class: Local<'_>) -> Option<RedefinitionsField> {
        // SAFETY: the reference is valid, the names are C strings, and the new reference is deleted after its last use.
        let field = unsafe {
            let class_class = jni_call!(self, v1_1.GetObjectClass(any_class.raw()));
            let field = jni_call!(self, v1_1.GetFieldID(class_class, c"classRedefinedCount".as_ptr(), c"I".as_ptr()));
            self.delete_local(class_class);
            field
        };
        if field.is_null() {
            self.clear_exception();
        }
        (!field.is_null()).then_some(RedefinitionsField(field))
    }

    /// # Safety
    /// `class` is a `java.lang.Class`.
    pub(super) unsafe fn redefinitions(self, class: Local<'_>, field: RedefinitionsField) -> u32 {
        // SAFETY: the field is an `int` of `Class`.
        unsafe { jni_call!(self, v1_1.GetIntField(class.raw(), field.0)) }.cast_unsigned()
    }

    /// # Safety
    /// `local` is a local reference that is not used again.
    pub(super) unsafe fn delete_local(self, local: jobject) {
        // SAFETY: the caller vouches for the reference.
        unsafe { jni_call!(self, v1_1.DeleteLocalRef(local)) }
    }

    pub(super) fn has_exception(self) -> bool {
        // SAFETY: this may be called at any time, and changes nothing.
        unsafe { jni_call!(self, v1_2.ExceptionCheck()) }
    }

    pub(super) fn clear_exception(self) {
        // SAFETY: this may be called with or without a pending exception.
        unsafe { jni_call!(self, v1_1.ExceptionClear()) }
    }
}
