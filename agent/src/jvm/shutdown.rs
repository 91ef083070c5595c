//! Whether the JVM has run its shutdown hooks. It stops its collector after those, and only then tells agents of its end.

use jni::sys::{jclass, jfieldID, jint};
use jni::{jni_sig, jni_str};

use super::jni::{Jvm, jni_call};

/// Where the JDK keeps the stage of life that it is in.
pub struct ShutdownState {
    /// A global reference.
    class: jclass,
    level: jfieldID,
    last_level: jint,
}

// SAFETY: the reference is global, and the class is never unloaded.
unsafe impl Send for ShutdownState {}
// SAFETY: as above.
unsafe impl Sync for ShutdownState {}

impl ShutdownState {
    /// It may allocate, so it cannot wait until the heap is full.
    pub fn find(jvm: Jvm<'_>) -> Option<Self> {
        let found = jvm.quietly(|env| {
            let class = env.find_class(jni_str!("jdk/internal/misc/VM"))?;
            let level = env.get_static_field_id(&class, jni_str!("initLevel"), jni_sig!("I"))?.into_raw();
            let last_level = env.get_static_field(&class, jni_str!("SYSTEM_SHUTDOWN"), jni_sig!("I"))?.i()?;
            // SAFETY: `class` is a live reference.
            Ok(Self { class: unsafe { jni_call!(jvm, v1_1.NewGlobalRef(class.as_raw())) }, level, last_level })
        });
        found.ok().filter(|state| !state.class.is_null())
    }

    pub fn are_hooks_over(&self, jvm: Jvm<'_>) -> bool {
        // SAFETY: the field is a static `int` of that class.
        self.last_level == unsafe { jni_call!(jvm, v1_1.GetStaticIntField(self.class, self.level)) }
    }
}
