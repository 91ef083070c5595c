//! The native methods of `dev.heapmon.Recording`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use heapmon_model::format::Format;
use heapmon_model::profile::{Profile, View};
use heapmon_reports::formats::read_pprof;
use heapmon_reports::report::{Colour, Query, Top, join_stretches, stretch};
use jni::EnvUnowned;
use jni::objects::{JByteArray, JClass};
use jni::sys::{jint, jlong};
use parking_lot::Mutex;

use super::call::{ApiError, call, text};
use crate::controller::{ControlError, Controller};
use crate::jvm::Jvm;
use crate::output;
use crate::support::helper_thread;

/// The profile at the beginning of each open recording. On the Java heap it would count as the program's allocation.
static BEGINNINGS: Mutex<Vec<(jlong, Profile)>> = Mutex::new(Vec::new());
static LAST_ID: AtomicI64 = AtomicI64::new(0);

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Recording_open<'a>(env: EnvUnowned<'a>, _: JClass<'a>) -> jlong {
    call(env, |_, controller, jvm| {
        let (profile, id) = (profile_now(controller, jvm)?, LAST_ID.fetch_add(1, Relaxed) + 1);
        BEGINNINGS.lock().push((id, profile));
        Ok(id)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Recording_discard<'a>(env: EnvUnowned<'a>, _: JClass<'a>, id: jlong) {
    call(env, |_, _, _| {
        take_beginning(id);
        Ok(())
    });
}

/// Returns the bytes that were allocated.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Recording_save<'a>(
    env: EnvUnowned<'a>,
    _: JClass<'a>,
    id: jlong,
    path: JByteArray<'a>,
    operations: jlong,
) -> jlong {
    call(env, |env, controller, jvm| {
        let path = pprof_path(text(env, &path)?)?;
        let earlier = take_beginning(id).ok_or_else(|| ControlError::State("this recording has ended".into()))?;
        let later = profile_now(controller, jvm)?;
        let save = move || {
            let restarted = |_| ControlError::State("sampling was started afresh during the recording".into());
            let mut part = stretch(&earlier, &later, operations as u64).map_err(restarted)?;
            part.meta.program = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            part.meta.program.truncate(Format::split_name(&part.meta.program).map_or(0, |(stem, ..)| stem.len()));
            let bytes = part.meta.stats.coverage.allocated_bytes.unwrap_or(part.total(View::Alloc).bytes as u64);
            let sum = read(&path)?.into_iter().fold(part, |part, so_far| join_stretches(so_far, part));
            output::write(&sum, &path, Some(View::Alloc)).map_err(ApiError::Io)?;
            Ok(bytes as jlong)
        };
        helper_thread::run("recording", Duration::MAX, save).map_err(ControlError::State)?
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_heapmon_Recording_table<'a>(
    env: EnvUnowned<'a>,
    _: JClass<'a>,
    path: JByteArray<'a>,
    rows: jint,
) -> JByteArray<'a> {
    call(env, |env, _, _| {
        let path = pprof_path(text(env, &path)?)?;
        let table = move || {
            let profile = read(&path)?.ok_or_else(|| ApiError::Io(format!("there is no {}", path.display())))?;
            let query = Query { limit: Some(rows as usize), ..Query::default() };
            Ok::<_, ApiError>(Top::of(&profile, Some(View::Alloc), &query).text(Colour::Off))
        };
        let table = helper_thread::run("recording", Duration::MAX, table).map_err(ControlError::State)??;
        Ok(env.byte_array_from_slice(table.as_bytes())?)
    })
}

fn profile_now(controller: &Controller, jvm: Jvm<'_>) -> Result<Profile, ControlError> {
    ControlError::unless_out_of_native_memory()?;
    let is_off = || ControlError::State("sampling is off; start it before a recording, and stop it after".into());
    let session = controller.running_session().ok_or_else(is_off)?;
    session.refresh(jvm);
    helper_thread::run("recording", Duration::MAX, move || session.profile()).map_err(ControlError::State)
}

fn take_beginning(id: jlong) -> Option<Profile> {
    BEGINNINGS.lock().extract_if(.., |(known, _)| *known == id).next().map(|(_, profile)| profile)
}

fn pprof_path(path: String) -> Result<PathBuf, ControlError> {
    match Format::of_path(Path::new(&path)) {
        Ok(Format::Pprof) => Ok(path.into()),
        _ => Err(ControlError::Argument(format!("a recording cannot go to {path}; end the name in .pb.gz"))),
    }
}

/// `None` if there is no such file.
fn read(path: &Path) -> Result<Option<Profile>, ApiError> {
    let refusal = |why: &dyn std::fmt::Display| ApiError::Io(format!("cannot read {}: {why}", path.display()));
    let profile = match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        bytes => read_pprof(&bytes.map_err(|error| refusal(&error))?).map_err(|error| refusal(&error))?,
    };
    profile.meta.operations.ok_or_else(|| refusal(&"it is a profile, but no recording; choose another name"))?;
    Ok(Some(profile))
}
