//! Loaded classes and their fields.

use std::ptr::null_mut;

use jni::sys::jobject;

use super::handles::Local;
use super::jni::{Jvm, jni_call};
use super::jvmti::JvmtiError;
use super::sys;

impl Jvm<'_> {
    /// Lends out every loaded class. None is unloaded meanwhile.
    pub fn with_loaded_classes<T>(
        self,
        work: impl for<'frame> FnOnce(Jvm<'frame>, &[Local<'frame>]) -> Result<T, JvmtiError>,
    ) -> Result<T, JvmtiError> {
        self.in_frame(|jvm| {
            // SAFETY: the call sets an array of local references, which last as long as the frame.
            let classes =
                unsafe { locals(jvm.jvmti.array(|count, list| sys::GetLoadedClasses(jvm.jvmti.0, count, list))?) };
            work(jvm, &classes)
        })
    }

    /// Whether `class` is `ancestor` or extends it.
    ///
    /// # Safety
    /// Both are classes.
    pub(super) unsafe fn extends(self, class: Local<'_>, ancestor: Local<'_>) -> bool {
        // SAFETY: the caller vouches for the classes.
        unsafe { jni_call!(self, v1_1.IsAssignableFrom(class.raw(), ancestor.raw())) }
    }

    /// The names of a class's fields, in the order of the indexes that a heap walk reports: one place for each field of
    /// its interfaces, then the fields of its superclasses from `Object` down, then its own.
    pub(super) fn field_names(self, class: Local<'_>) -> Result<Vec<String>, JvmtiError> {
        self.in_frame(|jvm| {
            let mut names = jvm.own_field_names(class)?;
            let mut pending = jvm.interfaces(class)?;
            let superclass = |class: Local<'_>| {
                // SAFETY: JVMTI has accepted `class` as a class, and each superclass is one. An interface has none.
                let above = unsafe { Local::new(jni_call!(jvm, v1_1.GetSuperclass(class.raw()))) };
                (!above.raw().is_null()).then_some(above)
            };
            for above in std::iter::successors(superclass(class), |&above| superclass(above)) {
                names.splice(0..0, jvm.own_field_names(above)?);
                pending.extend(jvm.interfaces(above)?);
            }
            let mut seen: Vec<Local<'_>> = Vec::new();
            while let Some(interface) = pending.pop() {
                // SAFETY: both references are valid.
                let is_same =
                    |other: &Local<'_>| unsafe { jni_call!(jvm, v1_1.IsSameObject(other.raw(), interface.raw())) };
                if !seen.iter().any(is_same) {
                    names.splice(0..0, jvm.own_field_names(interface)?);
                    pending.extend(jvm.interfaces(interface)?);
                    seen.push(interface);
                }
            }
            Ok(names)
        })
    }

    fn own_field_names(self, class: Local<'_>) -> Result<Vec<String>, JvmtiError> {
        let jvmti = self.jvmti;
        // SAFETY: JVMTI checks that the reference is a class, the ids are that class's, and each call sets what its
        // helper expects.
        unsafe {
            let fields = jvmti.array(|count, list| sys::GetClassFields(jvmti.0, class.raw(), count, list))?;
            let name =
                |field| jvmti.text(|name| sys::GetFieldName(jvmti.0, class.raw(), field, name, null_mut(), null_mut()));
            fields.into_iter().map(name).collect()
        }
    }
}

impl<'frame> Jvm<'frame> {
    fn interfaces(self, class: Local<'_>) -> Result<Vec<Local<'frame>>, JvmtiError> {
        let list = |count, list| {
            // SAFETY: JVMTI checks that the reference is a class, and the two places are the helper's.
            unsafe { sys::GetImplementedInterfaces(self.jvmti.0, class.raw(), count, list) }
        };
        // SAFETY: the call sets an array of local references, which last as long as the frame.
        Ok(unsafe { locals(self.jvmti.array(list)?) })
    }
}

/// # Safety
/// The references stay valid on this thread for the lifetime.
unsafe fn locals<'frame>(references: Vec<jobject>) -> Vec<Local<'frame>> {
    // SAFETY: the caller vouches for each.
    references.into_iter().map(|reference| unsafe { Local::new(reference) }).collect()
}
