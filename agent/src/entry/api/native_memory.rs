//! The native methods of `dev.heapmon.NativeMemory`.

use std::time::Duration;

use heapmon_model::native::Unit;
use heapmon_reports::native_text::NativeText;
use heapmon_reports::report::Colour;
use jni::EnvUnowned;
use jni::objects::{JClass, JString};
use jni::sys::{jboolean, jint};

use super::call::call;
use crate::controller::ControlError;
use crate::support::helper_thread;

/// In the order of `NativeMemory.Unit`.
const UNITS: [Unit; 5] = [Unit::Auto, Unit::B, Unit::KiB, Unit::MiB, Unit::GiB];
const NEVER_ON: &str = "native memory has not been tracked; start sampling with the option native=detail";
const NO_BASELINE: &str = "there is no baseline; call NativeMemory.baseline() first";

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_NativeMemory_render<'a>(
    env: EnvUnowned<'a>,
    _: JClass<'a>,
    unit: jint,
    detail: jboolean,
    diff: jboolean,
) -> JString<'a> {
    call(env, |env, controller, _| {
        ControlError::unless_out_of_native_memory()?;
        let make = || controller.session().ok().and_then(|session| session.native_report());
        let report = helper_thread::run("report", Duration::MAX, make).map_err(ControlError::State)?;
        let report = report.ok_or_else(|| ControlError::State(NEVER_ON.into()))?;
        let text = NativeText { detail, unit: UNITS[unit as usize], colour: Colour::Off };
        Ok(env.new_string(if diff {
            text.difference(&report, &report.difference().ok_or_else(|| ControlError::State(NO_BASELINE.into()))?)
        } else {
            text.report(&report)
        })?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_NativeMemory_setBaseline<'a>(env: EnvUnowned<'a>, _: JClass<'a>) {
    call(env, |_, controller, _| {
        let session = controller.session().ok().ok_or_else(|| ControlError::State(NEVER_ON.into()))?;
        Ok(session.set_native_baseline().map_err(ControlError::State)?)
    });
}
