//! What an instance of a class can keep alive.

use std::ptr::null_mut;

use super::handles::Local;
use super::jni::{Jvm, jni_call};
use super::jvmti::{JvmtiError, check};
use super::sys;

const STATIC_MODIFIER: i32 = 8;
/// Final classes that lead to at most one array of numbers.
const VALUE_CLASSES: [&str; 9] =
    ["String", "Boolean", "Byte", "Character", "Short", "Integer", "Long", "Float", "Double"];
const PRIMITIVES: [&str; 8] = ["boolean", "byte", "char", "short", "int", "long", "float", "double"];

impl Jvm<'_> {
    /// False if an instance has nothing in it but numbers, boxes, strings and arrays of numbers. True if in doubt.
    pub fn holds_references(self, class: Local<'_>, name: &str) -> bool {
        match name.strip_suffix("[]") {
            Some(element) => !PRIMITIVES.contains(&element),
            None => self.has_reference_field(class).unwrap_or(true),
        }
    }

    fn has_reference_field(self, class: Local<'_>) -> Result<bool, JvmtiError> {
        if self.declares_reference_field(class)? {
            return Ok(true);
        }
        // SAFETY: JVMTI has accepted `class` as a class. The new reference is deleted after its last use.
        unsafe {
            let above = jni_call!(self, v1_1.GetSuperclass(class.raw()));
            if above.is_null() {
                return Ok(false);
            }
            let inherits_one = self.has_reference_field(Local::new(above));
            self.delete_local(above);
            inherits_one
        }
    }

    fn declares_reference_field(self, class: Local<'_>) -> Result<bool, JvmtiError> {
        let (jvmti, class) = (self.jvmti, class.raw());
        // SAFETY: JVMTI checks that the reference is a class, the ids are that class's, and each call sets what its
        // helper expects.
        unsafe {
            for field in jvmti.array(|count, list| sys::GetClassFields(jvmti.0, class, count, list))? {
                let mut modifiers = 0;
                check(sys::GetFieldModifiers(jvmti.0, class, field, &mut modifiers))?;
                let signature = |text| sys::GetFieldName(jvmti.0, class, field, null_mut(), text, null_mut());
                if modifiers & STATIC_MODIFIER == 0 && !is_value(&jvmti.text(signature)?) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

/// Takes a signature, such as `J`, `[B` or `Ljava/lang/String;`.
fn is_value(signature: &str) -> bool {
    let class = signature.strip_prefix("Ljava/lang/").and_then(|rest| rest.strip_suffix(';'));
    signature.len() <= 2 || class.is_some_and(|class| VALUE_CLASSES.contains(&class))
}
