//! The machine code behind Java's native methods, and the functions that libjvm exports for the JDK's own libraries.

use std::ffi::{CStr, c_void};

use crate::exports::{Exports, Unsupported};
use crate::memory::read;
use crate::os::jvm_symbol;
use crate::probe::follow_if_readable;
use crate::quirks::Quirks;

/// The address of a function such as `JVM_CurrentThread`. It takes the dynamic loader's lock.
pub fn exported_function(name: &CStr) -> Option<usize> {
    Some(jvm_symbol(name).expose_provenance()).filter(|&address| address != 0)
}

/// A method's id points to a pointer to its `Method`. The function of a native one is in the word that follows that.
#[derive(Clone, Copy)]
pub struct NativeMethods {
    method_bytes: usize,
}

impl NativeMethods {
    /// Proves that on the id of `Thread.currentThread`, whose function is known.
    pub fn prove(current_thread: *mut c_void) -> Result<Self, Unsupported> {
        let quirks = Quirks::get();
        // In later releases an id need not be a pointer.
        quirks.is_known.then_some(()).ok_or(Unsupported::Release(quirks.release))?;
        let methods = Self { method_bytes: Exports::get()?.type_size("Method")? };
        let method = follow_if_readable(current_thread.expose_provenance());
        let function = method.and_then(|method| follow_if_readable(method.wrapping_add(methods.method_bytes)));
        let is_right = function.is_some() && function == exported_function(c"JVM_CurrentThread");
        is_right.then_some(methods).ok_or(Unsupported::Unproved("the function of a native method"))
    }

    /// # Safety
    /// `method` is the id of a native method whose class is never unloaded.
    pub unsafe fn function(self, method: *mut c_void) -> usize {
        // SAFETY: the caller's promise. After a redefinition the old `Method` stays until a later safepoint, in metaspace
        // that the boot loader never gives back.
        unsafe { read(read::<usize>(method.expose_provenance()) + self.method_bytes) }
    }
}
