//! When a hook may ask the JVM for the frames that a resumed virtual thread still has in the heap.
//!
//! Asking waits for any safepoint, so the hook's callers must hold no lock that the JVM's own threads could need.

use heapmon_hotspot::walker::Running;

/// Their locks are everyone's.
const SYSTEM_LIBRARIES: [&str; 6] = ["libjvm.", "libc.", "libc-", "ld-", "libdl", "libpthread"];
const UNSAFE_ALLOCATORS: [&str; 2] =
    ["jdk.internal.misc.Unsafe.allocateMemory0", "jdk.internal.misc.Unsafe.reallocateMemory0"];
/// Their own frame and two of `os::malloc`. The work that a thread does for a safepoint on its way in lies deeper.
const MAX_UNSAFE_FRAMES: usize = 3;

/// A call that a hook has caught.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// The innermost Java frame's.
    pub method: &'a str,
    /// Those of the native frames between the hook and that.
    pub libraries: &'a [String],
    pub is_mapping: bool,
    pub running: Running,
    pub is_jni_checked: bool,
}

impl Call<'_> {
    pub fn may_ask_the_jvm(self) -> bool {
        let all_in = |library| !self.libraries.is_empty() && self.libraries.iter().all(|name| name == library);
        let is_system = |name: &String| SYSTEM_LIBRARIES.iter().any(|system| name.starts_with(system));
        match (self.running, self.is_mapping) {
            (_, false) if UNSAFE_ALLOCATORS.contains(&self.method) => {
                all_in("libjvm.so") && self.libraries.len() <= MAX_UNSAFE_FRAMES
            }
            (Running::JvmCode, _) => false,
            // Any other may be an allocator, which maps memory while it holds its locks.
            (Running::NativeCode, true) => all_in("libnio.so"),
            // A library may be inside a JNI critical section, where the check complains of any call.
            (Running::NativeCode, false) => !self.is_jni_checked && !self.libraries.iter().any(is_system),
        }
    }
}

#[test]
fn callers_that_may_hold_a_shared_lock_are_not_kept_waiting() {
    use Running::{JvmCode, NativeCode};
    for (method, libraries, is_mapping, running, expected) in [
        (UNSAFE_ALLOCATORS[0], "libjvm.so libjvm.so", false, JvmCode, true),
        (UNSAFE_ALLOCATORS[0], "libjvm.so libjvm.so libjvm.so libjvm.so", false, JvmCode, false),
        ("a.Zip.init", "libz.so.1 libzip.so", false, NativeCode, true),
        ("a.Zip.init", "libzip.so", false, JvmCode, false),
        ("a.Zip.init", "libjvm.so", false, NativeCode, false),
        ("a.Codec.load", "libcodec.so ld-linux-x86-64.so.2", false, NativeCode, false),
        ("a.Codec.open", "libjemalloc.so.2", true, NativeCode, false),
        ("a.File.map", "libnio.so", true, NativeCode, true),
    ] {
        let libraries: &[String] = &Vec::from_iter(libraries.split(' ').map(str::to_owned));
        let call = Call { method, libraries, is_mapping, running, is_jni_checked: false };
        assert_eq!(call.may_ask_the_jvm(), expected, "{method} {libraries:?}");
    }
}
