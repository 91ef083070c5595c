//! Finds the calling thread's `JavaThread`.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::exports::Exports;
use crate::memory::{WORD, read};

const GET_ENV_SLOT: usize = 6;
const JNI_VERSION_1_2: i32 = 0x0001_0002;
type GetEnv = unsafe extern "system" fn(java_vm: usize, env: *mut *mut c_void, version: i32) -> i32;

static JAVA_VM: AtomicUsize = AtomicUsize::new(0);
/// Where in a `JavaThread` its `JNIEnv` lies. The JVM does not export this; 0 until it has been found.
static ENV_OFFSET: AtomicUsize = AtomicUsize::new(0);

/// Lets a thread be found without its `JNIEnv`. It may be called in `Agent_OnLoad`.
///
/// # Safety
/// `java_vm` must be the process's `JavaVM*`.
pub unsafe fn connect(java_vm: *mut c_void) {
    if Exports::get().is_ok() {
        JAVA_VM.store(java_vm.expose_provenance(), Relaxed);
    }
}

/// The calling thread's `JNIEnv`. It saves asking the JVM which thread that is.
#[derive(Clone, Copy)]
pub struct OwnEnv<'call>(*mut c_void, PhantomData<&'call ()>);

impl OwnEnv<'_> {
    /// # Safety
    /// `env` must be the calling thread's `JNIEnv*`, and the thread must stay attached for the lifetime.
    #[inline(always)]
    pub unsafe fn new(env: *mut c_void) -> Self {
        Self(env, PhantomData)
    }
}

/// The calling thread's own, which stays allocated while the thread is attached. It cannot pass to another thread.
#[derive(Clone, Copy)]
pub struct JavaThread<'call>(usize, PhantomData<OwnEnv<'call>>);

impl<'call> JavaThread<'call> {
    /// `None` on a JVM whose insides are not known.
    #[inline(always)]
    pub fn of(OwnEnv(env, _): OwnEnv<'call>) -> Option<Self> {
        let env = env.expose_provenance();
        let offset = match ENV_OFFSET.load(Relaxed) {
            0 => find_env_offset(env)?,
            offset => offset,
        };
        Some(Self(env - offset, PhantomData))
    }

    /// Lends it to `work`, if this is a Java thread. It may be in any state.
    #[inline]
    pub(crate) fn with_current<T>(work: impl FnOnce(Option<JavaThread<'_>>) -> T) -> T {
        work(Self::current())
    }

    #[inline]
    fn current() -> Option<Self> {
        let (java_vm, mut env) = (Some(JAVA_VM.load(Relaxed)).filter(|&address| address != 0)?, ptr::null_mut());
        // SAFETY: a `JavaVM` points to its function table. HotSpot's `GetEnv` only reads a thread-local variable and
        // asks whether that thread is a Java thread: it changes no state and takes no lock, so any state will do.
        let status = unsafe {
            let get_env = read::<Option<GetEnv>>(read::<usize>(java_vm) + GET_ENV_SLOT * WORD)?;
            get_env(java_vm, &mut env, JNI_VERSION_1_2)
        };
        (status == 0).then(|| Self::of(OwnEnv(env, PhantomData)))?
    }

    pub(crate) fn env(self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.0 + ENV_OFFSET.load(Relaxed))
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0
    }
}

/// HotSpot keeps the current thread under a pthread key as well. Comparing the keys' values with `env` finds it with no
/// read through a guessed pointer.
#[cold]
fn find_env_offset(env: usize) -> Option<usize> {
    let exports = Exports::get().ok()?;
    // The `JNIEnv` follows the anchor, which rules out a library's own pointer to it or to a neighbouring block.
    let possible = exports.offset(&["JavaThread::_anchor"]).ok()?..exports.type_size("JavaThread").ok()?;
    let values = crate::os::thread_key_values();
    let offset = values.map(|value| env.wrapping_sub(value)).filter(|offset| possible.contains(offset)).min()?;
    ENV_OFFSET.store(offset, Relaxed);
    Some(offset)
}
