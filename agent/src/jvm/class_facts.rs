//! What can be asked of a class that has only just been defined: no Java code runs, and no object is made.

use std::ptr::null_mut;

use heapmon_hotspot::natives::exported_function;
use jni::sys::{JNIEnv, jclass, jint};

use super::handles::Local;
use super::jni::Jvm;
use super::jvmti::check;
use super::sys;

type Count = unsafe extern "system" fn(*mut JNIEnv, jclass) -> jint;
type CodeLength = unsafe extern "system" fn(*mut JNIEnv, jclass, jint) -> jint;

#[derive(Debug, Clone, Copy)]
pub struct ClassShape {
    pub constants: u64,
    pub fields: u64,
    pub methods: u64,
    /// Only of a class that is not linked yet.
    pub code_bytes: Option<u64>,
}

/// The functions that libjvm exports for the bytecode verifier. JVMTI's answer only once a class is linked.
#[derive(Clone, Copy)]
pub struct Metadata {
    counts: [Count; 3],
    code_length: CodeLength,
}

impl Metadata {
    pub fn find() -> Option<Self> {
        let names = [c"JVM_GetClassCPEntriesCount", c"JVM_GetClassFieldsCount", c"JVM_GetClassMethodsCount"];
        let [constants, fields, methods] = names.map(exported_function);
        let code_length = exported_function(c"JVM_GetMethodIxByteCodeLength")?;
        // SAFETY: these are their types in the JDK's `jvm.h`.
        unsafe {
            let counts = [constants?, fields?, methods?].map(|address| std::mem::transmute::<usize, Count>(address));
            Some(Self { counts, code_length: std::mem::transmute::<usize, CodeLength>(code_length) })
        }
    }

    /// `class` is one that the JVM has loaded, and so no primitive. `None` for an array.
    pub fn shape(self, jvm: Jvm<'_>, class: Local<'_>) -> Option<ClassShape> {
        let status = jvm.class_status(class).ok().filter(|status| status & sys::CLASS_STATUS_ARRAY == 0)?;
        // SAFETY: JVMTI has found the reference to be a class, and no array.
        let [constants, fields, methods] = self.counts.map(|count| unsafe { count(jvm.jni, class.raw()) });
        // SAFETY: as above, and each index is of a method: a class is linked before a redefinition can take any away.
        let code_bytes =
            || (0..methods).map(|index| unsafe { (self.code_length)(jvm.jni, class.raw(), index) } as u64).sum();
        let code_bytes = (status & sys::CLASS_STATUS_PREPARED == 0).then(code_bytes);
        Some(ClassShape { constants: constants as u64, fields: fields as u64, methods: methods as u64, code_bytes })
    }
}

impl Jvm<'_> {
    pub fn is_linked(self, class: Local<'_>) -> bool {
        self.class_status(class).is_ok_and(|status| status & sys::CLASS_STATUS_PREPARED != 0)
    }

    /// Whether it is a hidden class, or before JDK 15 an anonymous one. Their names end in an address.
    pub fn is_hidden(self, class: Local<'_>) -> bool {
        // SAFETY: JVMTI checks that the reference is a class, and the call sets a new string.
        let signature =
            unsafe { self.jvmti.text(|text| sys::GetClassSignature(self.jvmti.0, class.raw(), text, null_mut())) };
        signature.is_ok_and(|signature| signature.contains(".0x") || signature.contains("/0x"))
    }

    /// Lends `work` the class's loader, which is `None` for the boot loader.
    pub fn with_loader<T>(self, class: Local<'_>, work: impl FnOnce(Option<Local<'_>>) -> Option<T>) -> Option<T> {
        let mut loader = null_mut();
        // SAFETY: JVMTI checks that the reference is a class. The new one is deleted after its last use.
        unsafe {
            check(sys::GetClassLoader(self.jvmti.0, class.raw(), &mut loader)).ok()?;
            let result = work((!loader.is_null()).then(|| Local::new(loader)));
            self.delete_local(loader);
            result
        }
    }
}
