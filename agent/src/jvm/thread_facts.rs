//! The platform threads, the size of their stacks, and what stands for them in the JVM.

use heapmon_hotspot::Quirks;
use jni::sys::jfieldID;
use jni::{jni_sig, jni_str};

use super::handles::Local;
use super::jni::{Jvm, jni_call};
use super::jvmti::JvmtiError;
use super::sys;
use super::thread_identity::ThreadFields;

/// Where `java.lang.Thread` keeps the size that was asked for, and its `JavaThread`.
#[derive(Clone, Copy)]
pub struct ThreadFacts {
    pub fields: ThreadFields,
    /// Since virtual threads, what only a platform thread has is in an object of its own.
    holder: Option<jfieldID>,
    stack_size: jfieldID,
    java_thread: jfieldID,
}

// SAFETY: a field id is valid on every thread while its class is loaded, and these classes are never unloaded.
unsafe impl Send for ThreadFacts {}
// SAFETY: as above.
unsafe impl Sync for ThreadFacts {}

/// In each method, `thread` is one that the JVM has handed out as a thread.
impl ThreadFacts {
    pub fn find(jvm: Jvm<'_>, fields: ThreadFields) -> Result<Self, String> {
        jvm.quietly(|env| {
            let (mut class, mut holder) = (env.find_class(jni_str!("java/lang/Thread"))?, None);
            let java_thread = env.get_field_id(&class, jni_str!("eetop"), jni_sig!("J"))?.into_raw();
            if Quirks::get().has_virtual_threads {
                let signature = jni_sig!("Ljava/lang/Thread$FieldHolder;");
                holder = Some(env.get_field_id(&class, jni_str!("holder"), signature)?.into_raw());
                class = env.find_class(jni_str!("java/lang/Thread$FieldHolder"))?;
            }
            let stack_size = env.get_field_id(&class, jni_str!("stackSize"), jni_sig!("J"))?.into_raw();
            Ok(Self { fields, holder, stack_size, java_thread })
        })
    }

    /// `None` if it takes the default.
    pub fn stack_bytes(self, jvm: Jvm<'_>, thread: Local<'_>) -> Option<u64> {
        // SAFETY: it is a thread, and each field is read from an object of its class. The caller's frame frees the holder.
        let bytes = unsafe {
            let owner =
                self.holder.map_or(thread.raw(), |holder| jni_call!(jvm, v1_1.GetObjectField(thread.raw(), holder)));
            (!owner.is_null()).then(|| jni_call!(jvm, v1_1.GetLongField(owner, self.stack_size)))?
        };
        u64::try_from(bytes).ok().filter(|&bytes| bytes > 0)
    }

    /// The address of its `JavaThread`, which may be freed at any moment. 0 once it has ended.
    pub fn java_thread(self, jvm: Jvm<'_>, thread: Local<'_>) -> usize {
        // SAFETY: it is a thread, and the field is its `long`.
        unsafe { jni_call!(jvm, v1_1.GetLongField(thread.raw(), self.java_thread)) as usize }
    }
}

impl Jvm<'_> {
    pub fn visit_threads(self, mut visit: impl FnMut(Local<'_>)) -> Result<(), JvmtiError> {
        self.in_frame(|jvm| {
            // SAFETY: the call sets an array of local references, which last as long as the frame.
            let threads = unsafe { jvm.jvmti.array(|count, list| sys::GetAllThreads(jvm.jvmti.0, count, list)) }?;
            // SAFETY: as above.
            threads.into_iter().for_each(|thread| visit(unsafe { Local::new(thread) }));
            Ok(())
        })
    }
}
