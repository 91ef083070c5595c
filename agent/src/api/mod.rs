//! The native methods of `dev.heapmon.Agent`.

pub mod call;
mod encoder;
mod native_memory;

use std::path::Path;
use std::time::Duration;

use heapmon_model::format::Format;
use heapmon_sampling::stores::Store;
use jni::objects::{JByteArray, JClass, JObject, JString};
use jni::sys::{jboolean, jint, jlong};
use jni::{Env, EnvUnowned, Outcome, jni_sig, jni_str};

use crate::agent::Agent;
use crate::barrier::{self, guard};
use crate::control::ControlError;
use crate::{aside, entry, output, sampler, sampling};
use call::{ApiError, call};
use encoder::{encode_measurement, encode_stats, encode_traces};

/// The layout of results. A later agent must go on serving every earlier one.
const INTERFACE_VERSION: jint = 1;
const STORES: [Store; 4] = [Store::Live, Store::Cached, Store::Garbage, Store::Frequent];
const INEXACT: &str = "the JVM did not send every allocation, so there is no exact count; \
                       that happens when the heap is full, and with sampler=jvmti on JDK 11";
const LISTENER_WAIT: Duration = Duration::from_secs(1);

fn text(env: &Env<'_>, utf8: &JByteArray<'_>) -> Result<String, ApiError> {
    Ok(String::from_utf8_lossy(&env.convert_byte_array(utf8)?).into_owned())
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_connect<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
    version: jint,
) -> JString<'a> {
    let connect = |env: &mut Env<'a>| {
        let vm = env.get_java_vm()?.get_raw();
        let outcome = match version {
            // SAFETY: `vm` is this JVM, which has called this native method, and the result is not kept.
            ..=INTERFACE_VERSION => guard("connect", || unsafe { entry::join_running(vm) }.map(drop)),
            _ => Some(Err(format!("the loaded agent, {}, is older than this jar", env!("CARGO_PKG_VERSION")))),
        };
        match outcome.unwrap_or_else(|| Err(barrier::failure().unwrap_or_default().to_owned())) {
            Ok(()) => Ok(JString::default()),
            Err(problem) => env.new_string(problem),
        }
    };
    match env.with_env(connect).into_outcome() {
        Outcome::Ok(problem) => problem,
        Outcome::Err(_) | Outcome::Panic(_) => JString::default(),
    }
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_isEnabled(_: EnvUnowned<'_>, _: JClass<'_>) -> jboolean {
    let is_enabled = || barrier::failure().is_none() && Agent::get().and_then(Agent::running_session).is_some();
    guard("api", is_enabled).unwrap_or(false)
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_start<'a>(env: EnvUnowned<'a>, _: JClass<'a>, options: JByteArray<'a>) {
    call(env, |env, agent, jvm| {
        let options = agent.base_options().with_text(&text(env, &options)?).map_err(ControlError::from)?;
        if !options.paused {
            agent.start(jvm, options)?;
            agent.sampler.apply_to_this_thread(jvm);
        }
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_stop<'a>(env: EnvUnowned<'a>, _: JClass<'a>) {
    call(env, |_, agent, jvm| {
        agent.stop(jvm, "the program called HeapMonitor.stop()");
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_setInterval<'a>(env: EnvUnowned<'a>, _: JClass<'a>, bytes: jint) {
    call(env, |_, agent, jvm| {
        agent.retune([format!("interval={bytes}").as_str()])?;
        agent.sampler.apply_to_this_thread(jvm);
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_interval<'a>(env: EnvUnowned<'a>, _: JClass<'a>) -> jint {
    call(env, |_, agent, _| {
        let options = agent.session.load_full().map_or_else(|| agent.base_options(), |session| session.options());
        Ok(options.interval_bytes as jint)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_traces<'a>(
    env: EnvUnowned<'a>,
    _: JClass<'a>,
    store: jint,
) -> JByteArray<'a> {
    call(env, |env, agent, jvm| {
        let store = STORES[store as usize];
        let encoded = agent.session.load_full().map(|session| {
            if store != Store::Cached {
                session.catch_up(agent, jvm);
            }
            let now_millis = matches!(store, Store::Live | Store::Cached).then(|| session.millis());
            encode_traces(
                &session.stores.traces(store),
                &session.symbols,
                session.clock.started_unix_millis,
                now_millis,
            )
        });
        Ok(env.byte_array_from_slice(&encoded.unwrap_or_default())?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_stats<'a>(env: EnvUnowned<'a>, _: JClass<'a>) -> JByteArray<'a> {
    call(env, |env, agent, _| Ok(env.byte_array_from_slice(&encode_stats(&agent.stats()))?))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_sync<'a>(env: EnvUnowned<'a>, _: JClass<'a>) {
    call(env, |_, agent, jvm| {
        if let Some(session) = agent.running_session() {
            session.catch_up(agent, jvm);
            sampler::muted(|| session.gc.expect_one(jvm));
            session.native.tick();
        }
        agent.deliveries.flush(LISTENER_WAIT);
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_dump<'a>(env: EnvUnowned<'a>, _: JClass<'a>, path: JByteArray<'a>) {
    call(env, |env, agent, jvm| {
        let path = text(env, &path)?;
        Format::of_path(Path::new(&path))
            .map_err(|advice| ControlError::Argument(format!("cannot write {path}: {advice}")))?;
        let session = agent.session_so_far()?;
        session.catch_up(agent, jvm);
        let write = move || output::write(&session.profile(), Path::new(&path), session.options().view).map(drop);
        aside::run("dump", Duration::MAX, write).map_err(ControlError::State)?.map_err(ApiError::Io)
    });
}

/// The code is called from here so that a virtual thread stays on its carrier, whose allocations are what is counted.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_measure<'a>(
    env: EnvUnowned<'a>,
    _: JClass<'a>,
    code: JObject<'a>,
) -> JByteArray<'a> {
    call(env, |env, agent, jvm| {
        crate::control::refuse_after_failure()?;
        let mut outcome = Ok(());
        let measurement = sampling::measure(&agent.sampler, jvm, agent.base_options().stacks, || {
            outcome = env.call_method(&code, jni_str!("run"), jni_sig!("()V"), &[]).map(drop);
        });
        outcome?;
        let measurement =
            measurement.map_err(ControlError::from)?.ok_or_else(|| ControlError::State(INEXACT.into()))?;
        Ok(env.byte_array_from_slice(&encode_measurement(&measurement))?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_subscribe<'a>(env: EnvUnowned<'a>, _: JClass<'a>) -> jlong {
    call(env, |_, agent, _| Ok(agent.deliveries.subscribe() as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_awaitCollected<'a>(
    env: EnvUnowned<'a>,
    _: JClass<'a>,
    id: jlong,
) -> JByteArray<'a> {
    call(env, |env, agent, _| {
        let Some(dead) = agent.deliveries.next(id as u64) else { return Ok(JByteArray::default()) };
        Ok(env.byte_array_from_slice(&encode_traces(&dead.traces, &dead.symbols, dead.started_unix_millis, None))?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_unsubscribe<'a>(env: EnvUnowned<'a>, _: JClass<'a>, id: jlong) {
    call(env, |_, agent, _| {
        agent.deliveries.unsubscribe(id as u64);
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Agent_setMuted(_: EnvUnowned<'_>, _: JClass<'_>, muted: jboolean) {
    guard("api", || sampler::set_muted(muted));
}
