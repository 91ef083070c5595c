//! Stands in for five of the JDK's native methods, and passes each call on to the function that it had.
//!
//! JVMTI has no event on the thread that starts another, none for a direct buffer, and for an error that Java code throws
//! only one that slows the JIT.

use std::ffi::CStr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

use heapmon_hotspot::flags::text_flag;
use heapmon_hotspot::natives::NativeMethods;
use heapmon_native::pass_on;
use jni::sys::{JNIEnv, jclass, jlong, jmethodID, jobject};
use jni::{jni_sig, jni_str};
use parking_lot::Mutex;

use super::handles::Local;
use super::jni::{Jvm, jni_call};
use super::jvmti::{Jvmti, check};
use super::rebinder::Rebinder;
use super::sys;
use crate::support::panic_guard::guard;

const THREAD: &CStr = c"java/lang/Thread";
const UNSAFE: &CStr = c"jdk/internal/misc/Unsafe";
/// Class, name and signature. What frees comes before what allocates, so that no block's end is missed.
const METHODS: [[&CStr; 3]; 5] = [
    [UNSAFE, c"freeMemory0", c"(J)V"],
    [UNSAFE, c"reallocateMemory0", c"(JJ)J"],
    [UNSAFE, c"allocateMemory0", c"(J)J"],
    [THREAD, c"start0", c"()V"],
    [c"java/lang/Throwable", c"fillInStackTrace", c"(I)Ljava/lang/Throwable;"],
];
const CLASS_LIST_FLAGS: [&str; 3] = ["AOTConfiguration", "AOTCacheOutput", "DumpLoadedClassList"];
const FREE: usize = 0;
const REALLOCATE: usize = 1;
const ALLOCATE: usize = 2;
const START: usize = 3;
const FILL_IN: usize = 4;

/// Each is set before its method is bound.
static ORIGINALS: [AtomicUsize; METHODS.len()] = [const { AtomicUsize::new(0) }; METHODS.len()];
/// With a global reference to the class `OutOfMemoryError`. It too is set before any method is bound.
static CONTEXT: OnceLock<(Jvmti, usize)> = OnceLock::new();

/// Each is called on the program's thread, with no exception pending unless it is given no `Jvm`.
pub trait NativeHandler {
    fn on_thread_starting(jvm: Jvm<'_>, thread: Local<'_>);
    /// The same thread's last start is over.
    fn on_start_returned(has_failed: bool);
    fn on_block_allocated(jvm: Jvm<'_>, address: u64, size_bytes: u64);
    /// Before another thread can get its address.
    fn on_block_freeing(address: u64);
    /// An OutOfMemoryError is being constructed. It has no message yet.
    fn on_error_made(jvm: Jvm<'_>);
}

pub struct Natives {
    /// In the order of [`METHODS`].
    stand_ins: [usize; METHODS.len()],
    /// Held across calls into the JVM, so no stand-in takes it.
    found: Mutex<Option<Result<Found, String>>>,
}

struct Found {
    rebinder: Rebinder,
    layout: NativeMethods,
    /// With a global reference to its class, and whether the stand-in may be among the functions that serve it.
    methods: Vec<(jclass, jmethodID, bool)>,
}

// SAFETY: the references are global, and these classes are never unloaded.
unsafe impl Send for Found {}

impl Natives {
    pub fn new<H: NativeHandler>() -> Self {
        let stand_ins = [
            free::<H> as *const (),
            reallocate::<H> as *const (),
            allocate::<H> as *const (),
            start::<H> as *const (),
            fill_in::<H> as *const (),
        ];
        Self { stand_ins: stand_ins.map(|function| function as usize), found: Mutex::new(None) }
    }

    /// Does the part of a first [`Self::bind`] that runs Java code, since that may come on a stack that is nearly full.
    pub fn prepare(&self, jvm: Jvm<'_>) {
        self.found.lock().get_or_insert_with(|| find(jvm));
    }

    pub fn bind(&self, jvm: Jvm<'_>, hears_of_errors: bool) -> Result<(), String> {
        let mut found = self.found.lock();
        let Found { rebinder, layout, methods } =
            found.get_or_insert_with(|| find(jvm)).as_mut().map_err(|why| why.clone())?;
        let wanted = methods.iter_mut().enumerate().filter(|&(index, _)| index != FILL_IN || hears_of_errors);
        for (index, (class, method, is_bound)) in wanted.filter(|(_, (.., is_bound))| !is_bound) {
            let [_, name, signature] = METHODS[index];
            // SAFETY: it is a native method of the JDK's, and the stand-in has its type.
            *is_bound = unsafe {
                ORIGINALS[index].store(layout.function(method.cast()), Release);
                rebinder.bind(jvm, *class, name, signature, self.stand_ins[index])
            };
            is_bound.then_some(()).ok_or_else(|| format!("the JVM would not rebind {}", name.to_string_lossy()))?;
        }
        Ok(())
    }

    /// A method that another agent has bound since stays as it is, and the stand-in goes on passing its calls on.
    pub fn unbind(&self, jvm: Jvm<'_>) {
        let Some(Ok(Found { rebinder, layout, methods })) = &mut *self.found.lock() else { return };
        for (index, (class, method, is_bound)) in methods.iter_mut().enumerate().rev() {
            let [_, name, signature] = METHODS[index];
            // SAFETY: it is a native method of the JDK's, and gets back the function that it had.
            unsafe {
                if layout.function(method.cast()) == self.stand_ins[index] {
                    *is_bound = !rebinder.bind(jvm, *class, name, signature, ORIGINALS[index].load(Acquire));
                }
            }
        }
    }
}

fn find(jvm: Jvm<'_>) -> Result<Found, String> {
    // The JVM would list the rebinder among its own classes, and later fail to find it.
    if CLASS_LIST_FLAGS.iter().any(|flag| text_flag(flag).is_some_and(|file| !file.is_empty())) {
        return Err("the JVM is recording its classes for an archive".to_owned());
    }
    let unknown = || "this JDK's native methods are not the ones that heapmon knows".to_owned();
    let found = jvm.quietly(|env| {
        // The JVM links `fillInStackTrace` at its first call.
        env.new_object(jni_str!("java/lang/Throwable"), jni_sig!("()V"), &[])?;
        let current = env.get_static_method_id(
            jni_str!("java/lang/Thread"),
            jni_str!("currentThread"),
            jni_sig!("()Ljava/lang/Thread;"),
        )?;
        let layout = NativeMethods::prove(current.into_raw().cast()).map_err(|why| why.to_string());
        Ok(layout.and_then(|layout| {
            let methods =
                METHODS.iter().map(|method| find_method(jvm, method)).collect::<Option<_>>().ok_or_else(unknown)?;
            let error_class = global_class(jvm, c"java/lang/OutOfMemoryError").ok_or_else(unknown)?;
            CONTEXT.get_or_init(|| (jvm.jvmti, error_class.expose_provenance()));
            Ok(Found { rebinder: Rebinder::define(jvm).ok_or("the JVM would not define a class")?, layout, methods })
        }))
    });
    jvm.clear_exception();
    found?
}

/// `None` also if another agent has wrapped it in Java code.
fn find_method(jvm: Jvm<'_>, [class, name, signature]: &[&CStr; 3]) -> Option<(jclass, jmethodID, bool)> {
    let (class, mut is_native) = (global_class(jvm, class)?, false);
    // SAFETY: the class is valid, the names are C strings, and the id is checked before it is used.
    unsafe {
        let method = jni_call!(jvm, v1_1.GetMethodID(class, name.as_ptr(), signature.as_ptr()));
        let is_found = !method.is_null() && check(sys::IsMethodNative(jvm.jvmti.0, method, &mut is_native)).is_ok();
        (is_found && is_native).then_some((class, method, false))
    }
}

fn global_class(jvm: Jvm<'_>, name: &CStr) -> Option<jclass> {
    // SAFETY: the name is a C string, and the reference is checked before it is used.
    unsafe {
        let local = Some(jni_call!(jvm, v1_1.FindClass(name.as_ptr()))).filter(|class| !class.is_null())?;
        Some(jni_call!(jvm, v1_1.NewGlobalRef(local))).filter(|class| !class.is_null())
    }
}

/// One call of a native method.
#[derive(Clone, Copy)]
struct Call {
    jni: *mut JNIEnv,
    receiver: jobject,
}

impl Call {
    /// # Safety
    /// The JVM made this call of that method, with these further arguments.
    #[inline(always)]
    unsafe fn pass_on(self, method: usize, [first, second]: [jlong; 2]) -> usize {
        let words = [self.jni.expose_provenance(), self.receiver.expose_provenance(), first as usize, second as usize];
        // The JVM has read the stand-in's address with a plain load, which on arm64 orders nothing.
        std::sync::atomic::fence(Acquire);
        // SAFETY: the caller's promise, and the function is the one that the method had.
        unsafe { pass_on(ORIGINALS[method].load(Acquire), words) }
    }

    /// # Safety
    /// The JVM made this call, which has not returned.
    #[inline(always)]
    unsafe fn tell(self, place: &'static str, work: impl FnOnce(Jvm<'_>, Local<'_>)) {
        if let Some(&(jvmti, _)) = CONTEXT.get() {
            // SAFETY: the JVM passes this thread's environment, and a reference that lasts for the call.
            let (jvm, receiver) = unsafe { (Jvm::new(jvmti, self.jni), Local::new(self.receiver)) };
            guard(place, || work(jvm, receiver));
        }
    }
}

unsafe extern "system" fn free<H: NativeHandler>(jni: *mut JNIEnv, receiver: jobject, address: jlong) {
    guard("direct-free", || H::on_block_freeing(address as u64));
    // SAFETY: the JVM calls this as that method.
    unsafe { Call { jni, receiver }.pass_on(FREE, [address, 0]) };
}

unsafe extern "system" fn allocate<H: NativeHandler>(jni: *mut JNIEnv, receiver: jobject, size: jlong) -> jlong {
    let call = Call { jni, receiver };
    // SAFETY: the JVM calls this as that method.
    unsafe { announce_block::<H>(call, call.pass_on(ALLOCATE, [size, 0]), size) }
}

/// A block that cannot be resized is forgotten all the same.
unsafe extern "system" fn reallocate<H: NativeHandler>(
    jni: *mut JNIEnv,
    receiver: jobject,
    old: jlong,
    size: jlong,
) -> jlong {
    let call = Call { jni, receiver };
    guard("direct-free", || H::on_block_freeing(old as u64));
    // SAFETY: the JVM calls this as that method.
    unsafe { announce_block::<H>(call, call.pass_on(REALLOCATE, [old, size]), size) }
}

/// # Safety
/// As for [`Call::tell`].
#[inline(always)]
unsafe fn announce_block<H: NativeHandler>(call: Call, address: usize, size: jlong) -> jlong {
    if address != 0 {
        // SAFETY: the caller's promise.
        unsafe { call.tell("direct", |jvm, _| H::on_block_allocated(jvm, address as u64, size as u64)) };
    }
    address as jlong
}

unsafe extern "system" fn start<H: NativeHandler>(jni: *mut JNIEnv, receiver: jobject) {
    let call = Call { jni, receiver };
    // SAFETY: the JVM calls this as that method.
    unsafe {
        call.tell("thread-starting", H::on_thread_starting);
        call.pass_on(START, [0, 0]);
        call.tell("thread-starting", |jvm, _| H::on_start_returned(jvm.has_exception()));
    }
}

unsafe extern "system" fn fill_in<H: NativeHandler>(jni: *mut JNIEnv, receiver: jobject, dummy: i32) -> jobject {
    let call = Call { jni, receiver };
    // SAFETY: the JVM calls this as that method, and the class is a global reference.
    unsafe {
        let is_instance =
            |class| ((**jni).v1_1.IsInstanceOf)(jni, receiver, std::ptr::with_exposed_provenance_mut(class));
        if CONTEXT.get().is_some_and(|&(_, error_class)| is_instance(error_class)) {
            call.tell("error-made", |jvm, _| H::on_error_made(jvm));
        }
        std::ptr::with_exposed_provenance_mut(call.pass_on(FILL_IN, [dummy.into(), 0]))
    }
}
