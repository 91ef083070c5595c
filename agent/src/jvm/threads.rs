//! The Java threads that the agent makes.

use std::ffi::c_void;

use jni::objects::JObject;
use jni::sys::JNIEnv;
use jni::{Env, JValue, jni_sig, jni_str};

use super::handles::{JWeak, Local};
use super::jni::Jvm;
use super::jvmti::{Jvmti, check};
use super::sys;

/// Runs `work` on a daemon thread that the program's own thread listings do not show. It must not panic.
pub fn run_agent_thread<F: FnOnce(Jvm<'_>) + Send + 'static>(jvm: Jvm<'_>, work: F) -> Result<(), String> {
    unsafe extern "C" fn body<F: FnOnce(Jvm<'_>)>(jvmti: *mut sys::Env, jni: *mut JNIEnv, work: *mut c_void) {
        // SAFETY: the JVM passes this thread's environment, and the box that was left to this thread.
        unsafe { Box::from_raw(work.cast::<F>())(Jvm::new(Jvmti(jvmti), jni)) }
    }
    let started = jvm.quietly(|env| {
        let (thread, work) = (new_thread(jvm, env, "heapmon")?, Box::into_raw(Box::new(work)).cast());
        // SAFETY: the thread is new, and its body takes the box. If it does not start, the box merely leaks.
        Ok(check(unsafe {
            sys::RunAgentThread(jvm.jvmti.0, thread.as_raw(), body::<F>, work, sys::THREAD_NORM_PRIORITY)
        }))
    });
    started?.map_err(|error| error.to_string())
}

/// A shutdown hook that does nothing. Its start is an event.
pub struct ShutdownHook(JWeak);

impl ShutdownHook {
    pub fn add(jvm: Jvm<'_>) -> Result<Self, String> {
        let weak = jvm.quietly(|env| {
            let thread = new_thread(jvm, env, "heapmon-exit")?;
            let get_runtime = jni_sig!("()Ljava/lang/Runtime;");
            let runtime =
                env.call_static_method(jni_str!("java/lang/Runtime"), jni_str!("getRuntime"), get_runtime, &[])?;
            let add = jni_sig!("(Ljava/lang/Thread;)V");
            env.call_method(runtime.l()?, jni_str!("addShutdownHook"), add, &[JValue::Object(&thread)])?;
            // SAFETY: `thread` outlives its use here.
            Ok(jvm.new_weak(unsafe { Local::new(thread.as_raw()) }))
        });
        weak?.map(Self).ok_or_else(|| "out of memory".to_owned())
    }

    pub fn is(&self, jvm: Jvm<'_>, thread: Local<'_>) -> bool {
        jvm.refers_to(&self.0, thread)
    }
}

/// In the system thread group, and with nothing inherited that could keep a class loader alive.
fn new_thread<'frame>(jvm: Jvm<'_>, env: &mut Env<'frame>, name: &str) -> jni::errors::Result<JObject<'frame>> {
    // SAFETY: the call sets an array of local references, which last as long as `env`'s frame.
    let group = unsafe {
        let groups = jvm.jvmti.array(|count, groups| sys::GetTopThreadGroups(jvm.jvmti.0, count, groups));
        JObject::from_raw(env, groups.unwrap_or_default().first().copied().unwrap_or_default())
    };
    let (name, nothing) = (env.new_string(name)?, JObject::null());
    let thread = env.new_object(
        jni_str!("java/lang/Thread"),
        jni_sig!("(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;Ljava/lang/String;JZ)V"),
        &[
            JValue::Object(&group),
            JValue::Object(&nothing),
            JValue::Object(&name),
            JValue::Long(0),
            JValue::Bool(false),
        ],
    )?;
    let set_loader = jni_sig!("(Ljava/lang/ClassLoader;)V");
    env.call_method(&thread, jni_str!("setContextClassLoader"), set_loader, &[JValue::Object(&nothing)])?;
    Ok(thread)
}
