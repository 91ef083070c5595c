//! Reads what Netty's leak detector has found. It changes nothing, so Netty still logs each leak.

use jni::errors::Result;
use jni::objects::{JClass, JObject, JString, JValue};
use jni::signature::RuntimeFieldSignature;
use jni::strings::JNIStr;
use jni::{Env, jni_sig, jni_str};

use super::handles::{JWeak, Local};
use super::jni::{Jvm, jni_call};

/// The class that has the detector, after a prefix that copies of Netty add.
pub const DETECTOR_HOLDER: &str = "io.netty.buffer.AbstractByteBuf";
/// Of each of the detector's two sets, and of one buffer's records.
const MAX_ENTRIES: usize = 64;
/// Of the buffers that it follows, most of which may be in proper use.
const MAX_FOLLOWED: usize = 4096;

impl Jvm<'_> {
    /// The texts of leaks: those that have been logged, and those that will be at one of the next allocations.
    ///
    /// `holder` is a [`DETECTOR_HOLDER`] with that `prefix`. A Netty with other fields gives none.
    pub fn netty_leak_reports(self, holder: &JWeak, prefix: &str) -> Vec<String> {
        let detector_type = format!("L{}io/netty/util/ResourceLeakDetector", prefix.replace('.', "/"));
        let mut reports = Vec::new();
        let _ = self.quietly(|env| {
            // SAFETY: the weak reference is valid, and the new one is null or a class, and lasts as long as the frame.
            let holder = unsafe { JClass::from_raw(env, jni_call!(self, v1_2.NewLocalRef(holder.raw()))) };
            // SAFETY: `holder` outlives its use here. Reading a field would run the initialiser of a class that has not.
            if holder.is_null() || !self.is_initialised(unsafe { Local::new(holder.as_raw()) }) {
                return Ok(());
            }
            let signature = RuntimeFieldSignature::from_str(format!("{detector_type};"))?;
            let detector = env.get_static_field(&holder, jni_str!("leakDetector"), signature.field_signature())?.l()?;
            visit_set(env, &detector, jni_str!("reportedLeaks"), MAX_ENTRIES, |env, _, report| {
                reports.push(text_of(env, report)?);
                Ok(())
            })?;
            let record_type = RuntimeFieldSignature::from_str(format!("{detector_type}$TraceRecord;"))?;
            visit_set(env, &detector, jni_str!("allLeaks"), MAX_FOLLOWED, |env, set, tracker| {
                if reports.len() < 2 * MAX_ENTRIES && is_leak(env, set, &tracker)? {
                    reports.push(records(env, &tracker, &record_type)?);
                }
                Ok(())
            })
        });
        reports
    }
}

fn visit_set(
    env: &mut Env<'_>,
    owner: &JObject<'_>,
    field: &JNIStr,
    most: usize,
    mut visit: impl FnMut(&mut Env<'_>, &JObject<'_>, JObject<'_>) -> Result<()>,
) -> Result<()> {
    let set = env.get_field(owner, field, jni_sig!("Ljava/util/Set;"))?.l()?;
    let entries = env.call_method(&set, jni_str!("iterator"), jni_sig!("()Ljava/util/Iterator;"), &[])?.l()?;
    for _ in 0..most {
        let has_more = env.with_local_frame(16, |env| -> Result<bool> {
            let has_next = env.call_method(&entries, jni_str!("hasNext"), jni_sig!("()Z"), &[])?.z()?;
            if has_next {
                let entry = env.call_method(&entries, jni_str!("next"), jni_sig!("()Ljava/lang/Object;"), &[])?.l()?;
                visit(env, &set, entry)?;
            }
            Ok(has_next)
        })?;
        if !has_more {
            break;
        }
    }
    Ok(())
}

/// A release takes the tracker out of the set and then clears it, so one that is cleared and still there had none.
fn is_leak(env: &mut Env<'_>, set: &JObject<'_>, tracker: &JObject<'_>) -> Result<bool> {
    let buffer = env.call_method(tracker, jni_str!("get"), jni_sig!("()Ljava/lang/Object;"), &[])?.l()?;
    let contains = jni_sig!("(Ljava/lang/Object;)Z");
    Ok(buffer.is_null() && env.call_method(set, jni_str!("contains"), contains, &[JValue::Object(tracker)])?.z()?)
}

/// As the detector would log them: the latest access first, and the creation last.
fn records(env: &mut Env<'_>, tracker: &JObject<'_>, record_type: &RuntimeFieldSignature) -> Result<String> {
    env.with_local_frame(4 * MAX_ENTRIES, |env| {
        let mut record = env.get_field(tracker, jni_str!("head"), record_type.field_signature())?.l()?;
        let mut text = String::new();
        for _ in 0..MAX_ENTRIES {
            if record.is_null() {
                break;
            }
            match env.get_field(&record, jni_str!("pos"), jni_sig!("I"))?.i()? {
                ..0 => break,
                0 => text += "Created at:\n",
                _ => {}
            }
            let lines = env.call_method(&record, jni_str!("toString"), jni_sig!("()Ljava/lang/String;"), &[])?.l()?;
            text += &text_of(env, lines)?;
            record = env.get_field(&record, jni_str!("next"), record_type.field_signature())?.l()?;
        }
        Ok(text)
    })
}

fn text_of(env: &mut Env<'_>, string: JObject<'_>) -> Result<String> {
    env.cast_local::<JString>(string)?.try_to_string(env)
}
