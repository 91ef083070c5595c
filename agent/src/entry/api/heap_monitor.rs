//! The native methods of `dev.heapmon.Agent`.

use std::path::Path;
use std::time::Duration;

use heapmon_model::format::Format;
use heapmon_sampling::stores::Store;
use jni::objects::{JByteArray, JClass, JLongArray, JObject, JString};
use jni::strings::JNIString;
use jni::sys::{jboolean, jint, jlong};
use jni::{Env, EnvUnowned, Outcome, jni_sig, jni_str};

use super::call::{ApiError, call, text};
use super::encoder::{encode_measurement, encode_stats, encode_traces, encode_watch};
use crate::controller::{ControlError, Controller};
use crate::entry::instance::CONTROLLER;
use crate::entry::load::join_running;
use crate::jvm::{Local, plain_string};
use crate::support::failure;
use crate::support::helper_thread;
use crate::support::panic_guard::guard;
use crate::{measure, output, sampler};

/// The layout of results. A later agent must go on serving every earlier one.
const INTERFACE_VERSION: jint = 2;
const STORES: [Store; 4] = [Store::Live, Store::Cached, Store::Garbage, Store::Frequent];
const INEXACT: &str = "the JVM did not send every allocation, so there is no exact count; \
                       that happens when the heap is full, and with sampler=jvmti on JDK 11";
const LISTENER_WAIT: Duration = Duration::from_secs(1);

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_connect<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
    version: jint,
) -> JString<'a> {
    let connect = |env: &mut Env<'a>| -> jni::errors::Result<_> {
        let vm = env.get_java_vm()?.get_raw();
        let outcome = match version {
            // SAFETY: `vm` is this JVM, which has called this native method, and the result is not kept.
            ..=INTERFACE_VERSION => guard("connect", || unsafe { join_running(vm) }.map(drop)),
            _ => Some(Err(format!("the loaded agent, {}, is older than this jar", env!("CARGO_PKG_VERSION")))),
        };
        match outcome.unwrap_or_else(|| Err(failure::reason().unwrap_or_default().to_owned())) {
            Ok(()) => Ok(JString::default()),
            Err(problem) => {
                // The problem may be a full heap.
                let text = plain_string(env, JNIString::from(problem).as_cstr());
                // SAFETY: it is a new local reference to a string, or null.
                Ok(unsafe { JString::from_raw(env, text) })
            }
        }
    };
    match env.with_env(connect).into_outcome() {
        Outcome::Ok(problem) => problem,
        Outcome::Err(_) | Outcome::Panic(_) => JString::default(),
    }
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_isEnabled(_: EnvUnowned<'_>, _: JClass<'_>) -> jboolean {
    let is_enabled = || failure::reason().is_none() && CONTROLLER.get().and_then(Controller::running_session).is_some();
    guard("api", is_enabled).unwrap_or(false)
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_start<'a>(env: EnvUnowned<'a>, _: JClass<'a>, options: JByteArray<'a>) {
    call(env, |env, controller, jvm| {
        let options = controller.base_options().with_text(&text(env, &options)?).map_err(ControlError::from)?;
        if !options.paused {
            controller.start(jvm, options)?;
            controller.sampler.apply_to_this_thread(jvm);
        }
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_stop<'a>(env: EnvUnowned<'a>, _: JClass<'a>) {
    call(env, |_, controller, jvm| {
        controller.stop(jvm, "the program called HeapMonitor.stop()");
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_setInterval<'a>(env: EnvUnowned<'a>, _: JClass<'a>, bytes: jint) {
    call(env, |_, controller, jvm| {
        controller.retune([format!("interval={bytes}").as_str()])?;
        controller.sampler.apply_to_this_thread(jvm);
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_interval<'a>(env: EnvUnowned<'a>, _: JClass<'a>) -> jint {
    call(env, |_, controller, _| {
        let options = controller.session().map_or_else(|_| controller.base_options(), |session| session.options());
        Ok(options.interval_bytes as jint)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_traces<'a>(
    env: EnvUnowned<'a>,
    _: JClass<'a>,
    store: jint,
) -> JByteArray<'a> {
    call(env, |env, controller, jvm| {
        ControlError::unless_out_of_native_memory()?;
        let store = STORES[store as usize];
        let encoded = controller.session().map(|session| {
            if store != Store::Cached {
                session.heap.sweep(jvm);
            }
            let now_millis = matches!(store, Store::Live | Store::Cached).then(|| session.millis());
            encode_traces(
                &session.heap.stores.traces(store),
                &session.heap.symbols,
                session.clock.started_unix_millis,
                now_millis,
            )
        });
        Ok(env.byte_array_from_slice(&encoded.unwrap_or_default())?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_stats<'a>(env: EnvUnowned<'a>, _: JClass<'a>) -> JByteArray<'a> {
    call(env, |env, controller, _| Ok(env.byte_array_from_slice(&encode_stats(&controller.stats()))?))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_sync<'a>(env: EnvUnowned<'a>, _: JClass<'a>) {
    call(env, |_, controller, jvm| {
        if let Some(session) = controller.running_session() {
            session.heap.sweep(jvm);
            sampler::muted(|| session.heap.gc.expect_one(jvm));
            session.native.tick();
        }
        controller.deliveries.flush(LISTENER_WAIT);
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_dump<'a>(env: EnvUnowned<'a>, _: JClass<'a>, path: JByteArray<'a>) {
    call(env, |env, controller, jvm| {
        ControlError::unless_out_of_native_memory()?;
        let path = text(env, &path)?;
        Format::of_path(Path::new(&path))
            .map_err(|advice| ControlError::Argument(format!("cannot write {path}: {advice}")))?;
        let session = controller.session()?;
        session.refresh(jvm);
        let write = move || output::write(&session.profile(), Path::new(&path), session.options().view).map(drop);
        helper_thread::run("dump", Duration::MAX, write).map_err(ControlError::State)?.map_err(ApiError::Io)
    });
}

/// The code is called from here so that a virtual thread stays on its carrier, whose allocations are what is counted.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_measure<'a>(
    env: EnvUnowned<'a>,
    _: JClass<'a>,
    code: JObject<'a>,
) -> JByteArray<'a> {
    call(env, |env, controller, jvm| {
        ControlError::unless_failed()?;
        let mut outcome = Ok(());
        let measurement = measure::measure(&controller.sampler, jvm, controller.base_options().stacks, || {
            outcome = env.call_method(&code, jni_str!("run"), jni_sig!("()V"), &[]).map(drop);
        });
        outcome?;
        let measurement =
            measurement.map_err(ControlError::from)?.ok_or_else(|| ControlError::State(INEXACT.into()))?;
        Ok(env.byte_array_from_slice(&encode_measurement(&measurement))?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_isLastBox<'a>(
    env: EnvUnowned<'a>,
    _: JClass<'a>,
    object: JObject<'a>,
) -> jboolean {
    // SAFETY: the JVM gave the reference to this call.
    call(env, |_, _, jvm| Ok(measure::is_last_box(jvm, unsafe { Local::new(object.as_raw()) })))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_threadId<'a>(
    env: EnvUnowned<'a>,
    _: JClass<'a>,
    thread: JObject<'a>,
) -> jlong {
    call(env, |_, controller, jvm| {
        let fields =
            controller.thread_fields.get().ok_or_else(|| ControlError::State("the JVM has not started".into()))?;
        // SAFETY: the JVM passes a reference to a `Thread`, which lasts for the call.
        Ok(fields.id(jvm, unsafe { Local::new(thread.as_raw()) }))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_kernelThreadIds<'a>(env: EnvUnowned<'a>, _: JClass<'a>) -> JLongArray<'a> {
    call(env, |env, controller, jvm| {
        let facts = controller.thread_facts.get().and_then(|facts| facts.as_ref().ok());
        let ids = facts.map(|&facts| measure::kernel_thread_ids(jvm, facts)).unwrap_or_default();
        let array = JLongArray::new(env, ids.len())?;
        array.set_region(env, 0, &ids)?;
        Ok(array)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_watch<'a>(env: EnvUnowned<'a>, _: JClass<'a>) -> jlong {
    call(env, |_, controller, jvm| Ok(measure::Watch::begin(jvm, controller.base_options().stacks) as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_endWatch<'a>(
    env: EnvUnowned<'a>,
    _: JClass<'a>,
    id: jlong,
) -> JByteArray<'a> {
    call(env, |env, _, _| {
        let watch = measure::Watch::end(id as usize).ok_or_else(|| ControlError::State("no such watch".into()))?;
        Ok(env.byte_array_from_slice(&encode_watch(&watch))?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_subscribe<'a>(env: EnvUnowned<'a>, _: JClass<'a>) -> jlong {
    call(env, |_, controller, _| Ok(controller.deliveries.subscribe() as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_awaitCollected<'a>(
    env: EnvUnowned<'a>,
    _: JClass<'a>,
    id: jlong,
) -> JByteArray<'a> {
    call(env, |env, controller, _| {
        let Some(dead) = controller.deliveries.next(id as u64) else { return Ok(JByteArray::default()) };
        Ok(env.byte_array_from_slice(&encode_traces(&dead.traces, &dead.symbols, dead.started_unix_millis, None))?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_unsubscribe<'a>(env: EnvUnowned<'a>, _: JClass<'a>, id: jlong) {
    call(env, |_, controller, _| {
        controller.deliveries.unsubscribe(id as u64);
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_setMuted(_: EnvUnowned<'_>, _: JClass<'_>, muted: jboolean) {
    guard("api", || sampler::set_muted(muted));
}
