//! Java's `PhantomReference`s, which unlike JNI's weak references show in a heap dump, and the room for them.

use std::ptr::{NonNull, null_mut};

use jni::sys::jvalue;
use jni::{jni_sig, jni_str};

use super::handles::{JGlobal, JWeak};
use super::jni::{Jvm, jni_call};

impl Jvm<'_> {
    /// What the heap could still take, with its garbage counted as used.
    pub fn free_heap_bytes(self) -> Result<u64, String> {
        self.quietly(|env| {
            let (class, getter) = (jni_str!("java/lang/Runtime"), jni_str!("getRuntime"));
            let runtime = env.call_static_method(class, getter, jni_sig!("()Ljava/lang/Runtime;"), &[])?.l()?;
            let mut ask = |method| env.call_method(&runtime, method, jni_sig!("()J"), &[])?.j();
            let uncommitted = ask(jni_str!("maxMemory"))? - ask(jni_str!("totalMemory"))?;
            Ok(uncommitted.saturating_add(ask(jni_str!("freeMemory"))?).max(0).cast_unsigned())
        })
    }

    /// Adds to `made` a `PhantomReference` with no queue for each object, in order. It stops when the heap is full.
    pub fn new_phantoms(self, objects: &[JWeak], made: &mut Vec<JGlobal>) -> Result<(), String> {
        self.quietly(|env| {
            let class = env.find_class(jni_str!("java/lang/ref/PhantomReference"))?;
            let signature = jni_sig!("(Ljava/lang/Object;Ljava/lang/ref/ReferenceQueue;)V");
            let constructor = env.get_method_id(&class, jni_str!("<init>"), signature)?.into_raw();
            for object in objects {
                // The JVM looks at a weak argument only after it has allocated, so a collection for that keeps no garbage.
                let arguments = [jvalue { l: object.raw() }, jvalue { l: null_mut() }];
                // SAFETY: the arguments are valid or null, and fit the constructor. The local is deleted after its last use.
                let global = unsafe {
                    let local = jni_call!(self, v1_1.NewObjectA(class.as_raw(), constructor, arguments.as_ptr()));
                    if jni_call!(self, v1_2.ExceptionCheck()) {
                        return Err(jni::errors::Error::JavaException);
                    }
                    let global = jni_call!(self, v1_1.NewGlobalRef(local));
                    self.delete_local(local);
                    global
                };
                made.push(JGlobal(NonNull::new(global).ok_or(jni::errors::Error::NullPtr("NewGlobalRef"))?));
            }
            Ok(())
        })
    }
}
