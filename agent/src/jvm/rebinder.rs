//! `RegisterNatives` for the JDK's own methods.
//!
//! HotSpot prints a warning on the program's stdout unless the caller's caller is a class of the boot loader. So the
//! agent defines one, of two methods: `call(long)` calls the native `bind(long)`, which is [`bind`].

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use jni::sys::{JNI_OK, JNIEnv, JNINativeMethod, jclass, jlong, jmethodID, jvalue};

use super::jni::{Jvm, jni_call};

const CLASS: &CStr = c"dev/heapmon/boot/Rebinder";
const SIGNATURE: &CStr = c"(J)V";

pub struct Rebinder {
    class: jclass,
    call: jmethodID,
}

// SAFETY: the reference is global, and a class of the boot loader is never unloaded.
unsafe impl Send for Rebinder {}

struct Request {
    class: jclass,
    method: JNINativeMethod,
    is_done: bool,
}

impl Rebinder {
    /// Once in a JVM. An exception stays pending.
    pub fn define(jvm: Jvm<'_>) -> Option<Self> {
        let (bytes, bind) = (class_file(), native_method(c"bind", SIGNATURE, bind as *const () as usize));
        // SAFETY: the names are C strings, the buffer has that length, and `bind` has the type of its method. Each result
        // is checked before the next call.
        unsafe {
            let local =
                jni_call!(jvm, v1_1.DefineClass(CLASS.as_ptr(), null_mut(), bytes.as_ptr().cast(), bytes.len() as i32));
            (!local.is_null()
                && jni_call!(jvm, v1_1.RegisterNatives(local, &bind, 1)) == JNI_OK
                && !jvm.has_exception())
            .then_some(())?;
            let call = jni_call!(jvm, v1_1.GetStaticMethodID(local, c"call".as_ptr(), SIGNATURE.as_ptr()));
            let class = (!call.is_null()).then(|| jni_call!(jvm, v1_1.NewGlobalRef(local)))?;
            (!class.is_null()).then_some(Self { class, call })
        }
    }

    /// Says whether it worked.
    ///
    /// # Safety
    /// `class` is a global reference, and `function` can serve as that native method of it for the life of the process.
    pub unsafe fn bind(&self, jvm: Jvm<'_>, class: jclass, name: &CStr, signature: &CStr, function: usize) -> bool {
        let mut request = Request { class, method: native_method(name, signature, function), is_done: false };
        let argument = jvalue { j: (&raw mut request).expose_provenance() as jlong };
        // SAFETY: the method takes a `long`, and the request outlives the call.
        unsafe { jni_call!(jvm, v1_1.CallStaticVoidMethodA(self.class, self.call, &argument)) };
        jvm.clear_exception();
        request.is_done
    }
}

unsafe extern "system" fn bind(jni: *mut JNIEnv, _class: jclass, request: jlong) {
    // SAFETY: only `Rebinder::bind` calls this private method, with its request.
    unsafe {
        let request = &mut *std::ptr::with_exposed_provenance_mut::<Request>(request as usize);
        request.is_done = ((**jni).v1_1.RegisterNatives)(jni, request.class, &request.method, 1) == JNI_OK;
    }
}

fn native_method(name: &CStr, signature: &CStr, function: usize) -> JNINativeMethod {
    JNINativeMethod {
        name: name.as_ptr().cast_mut(),
        signature: signature.as_ptr().cast_mut(),
        fnPtr: function as *mut c_void,
    }
}

fn class_file() -> Vec<u8> {
    let words = |words: &[u16]| Vec::from_iter(words.iter().flat_map(|word| word.to_be_bytes()));
    let entry = |tag: u8, indexes: &[u16]| [vec![tag], words(indexes)].concat();
    let text = |text: &CStr| [&entry(1, &[text.count_bytes() as u16]), text.to_bytes()].concat();
    [
        // Java 8's format, with ten constants.
        words(&[0xCAFE, 0xBABE, 0, 52, 11]),
        text(CLASS),
        entry(7, &[1]),
        text(c"java/lang/Object"),
        entry(7, &[3]),
        text(c"bind"),
        text(SIGNATURE),
        entry(12, &[5, 6]),
        entry(10, &[2, 7]),
        text(c"call"),
        text(c"Code"),
        // A final class with no interface, no field and two methods.
        words(&[0x0030, 2, 4, 0, 0, 2]),
        // private static native void bind(long)
        words(&[0x010A, 5, 6, 0]),
        // private static void call(long), whose code is lload_0, invokestatic bind, return.
        words(&[0x000A, 9, 6, 1, 10, 0, 17, 2, 2, 0, 5]),
        vec![0x1E, 0xB8, 0, 8, 0xB1],
        // No exception table, and no attribute of the code or of the class.
        words(&[0, 0, 0]),
    ]
    .concat()
}
