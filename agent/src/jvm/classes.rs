//! Questions about the classes that are loaded.

use std::ffi::CStr;

use heapmon_hotspot::Quirks;
use heapmon_model::source_map::SourceMap;
use jni::objects::{JClass, JObject, JString};
use jni::{jni_sig, jni_str};

use super::handles::Local;
use super::jni::{Jvm, jni_call};
use super::jvmti::{JvmtiError, check};
use super::sys;

impl Jvm<'_> {
    /// Shows `visit` each loaded class and its name. No class can be unloaded meanwhile.
    pub fn visit_classes(self, mut visit: impl FnMut(Local<'_>, &str)) -> Result<(), JvmtiError> {
        self.with_classes(|classes| {
            classes.iter().try_for_each(|&class| self.jvmti.class_name(class).map(|name| visit(class, &name)))
        })?
    }

    /// Lends `work` all loaded classes, arrays included.
    pub fn with_classes<T>(self, work: impl FnOnce(&[Local<'_>]) -> T) -> Result<T, JvmtiError> {
        self.in_frame(|jvm| {
            // SAFETY: the call sets an array of local references, which last as long as the frame.
            let classes = unsafe { jvm.jvmti.array(|count, list| sys::GetLoadedClasses(jvm.jvmti.0, count, list)) }?;
            // SAFETY: as above.
            Ok(work(&Vec::from_iter(classes.into_iter().map(|class| unsafe { Local::new(class) }))))
        })
    }

    /// The URL that a class was loaded from, or nothing. No Java code runs, since that may allocate in a heap that is full.
    pub fn code_source(self, class: Local<'_>) -> String {
        let url = self.quietly(|env| {
            // SAFETY: the reference is valid, and outlives its use here.
            let class = unsafe { JObject::from_raw(env, class.raw()) };
            let domain = if Quirks::get().has_protection_domain_field {
                env.get_field(&class, jni_str!("protectionDomain"), jni_sig!("Ljava/security/ProtectionDomain;"))?
            } else {
                let signature = jni_sig!("()Ljava/security/ProtectionDomain;");
                env.call_method(&class, jni_str!("getProtectionDomain0"), signature, &[])?
            };
            let source = env.get_field(domain.l()?, jni_str!("codesource"), jni_sig!("Ljava/security/CodeSource;"))?;
            let url = env.get_field(source.l()?, jni_str!("location"), jni_sig!("Ljava/net/URL;"))?.l()?;
            let [protocol, path] = [jni_str!("protocol"), jni_str!("path")].map(|name| {
                let text = env.get_field(&url, name, jni_sig!("Ljava/lang/String;"))?.l()?;
                // SAFETY: the field holds a string or null. A checked cast would look the class up through a loader.
                unsafe { JString::from_raw(env, text.into_raw()) }.try_to_string(env)
            });
            Ok(format!("{}:{}", protocol?, path?))
        });
        url.unwrap_or_default()
    }

    /// The JDK's own count of what direct buffers hold. Its class is not initialised for this: a failure, on a stack or
    /// a heap that is nearly full, would break it for good.
    pub fn direct_buffer_bytes(self) -> Option<u64> {
        let read = |class: Local<'_>| {
            self.quietly(|env| {
                // SAFETY: the reference is a class, and outlives its use here.
                let class = unsafe { JClass::from_raw(env, class.raw()) };
                let signature = jni_sig!("Ljava/util/concurrent/atomic/AtomicLong;");
                let count = env.get_static_field(&class, jni_str!("RESERVED_MEMORY"), signature)?.l()?;
                Ok(env.get_field(count, jni_str!("value"), jni_sig!("J"))?.j()?.cast_unsigned())
            })
        };
        let mut bytes = Some(0);
        let visited = self.visit_classes(|class, name| {
            if name == "java.nio.Bits" && self.is_initialised(class) {
                bytes = read(class).ok();
            }
        });
        visited.ok().and(bytes)
    }

    /// The JVM keeps the attribute only for an agent that was there from its start. The constants it always has.
    pub fn source_map(self, class: Local<'_>) -> Option<SourceMap> {
        let (jvmti, class, mut constants) = (self.jvmti, class.raw(), 0);
        // SAFETY: JVMTI checks that the reference is a class, and each call sets what its helper expects.
        unsafe {
            if let Ok(text) = jvmti.text(|text| sys::GetSourceDebugExtension(jvmti.0, class, text)) {
                return SourceMap::parse(&text);
            }
            let pool = jvmti.array(|size, bytes| sys::GetConstantPool(jvmti.0, class, &mut constants, size, bytes));
            SourceMap::in_constant_pool(&pool.ok()?)
        }
    }

    /// Sets a static `boolean`, if the class has been initialised and has one of that name.
    pub fn raise_flag(self, class: Local<'_>, name: &CStr) {
        if !self.is_initialised(class) {
            return;
        }
        // SAFETY: the reference is a class, since it has a status, and the field is used only if it was found.
        unsafe {
            match jni_call!(self, v1_1.GetStaticFieldID(class.raw(), name.as_ptr(), c"Z".as_ptr())) {
                field if field.is_null() => self.clear_exception(),
                field => jni_call!(self, v1_1.SetStaticBooleanField(class.raw(), field, true)),
            }
        }
    }

    pub(super) fn is_initialised(self, class: Local<'_>) -> bool {
        self.class_status(class).is_ok_and(|status| status & sys::CLASS_STATUS_INITIALIZED != 0)
    }

    pub(super) fn class_status(self, class: Local<'_>) -> Result<u32, JvmtiError> {
        let mut status = 0;
        // SAFETY: JVMTI checks that the reference is a class, and `status` is a valid place for the result.
        check(unsafe { sys::GetClassStatus(self.jvmti.0, class.raw(), &mut status) }).map(|()| status.cast_unsigned())
    }
}
