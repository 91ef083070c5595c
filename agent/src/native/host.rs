//! What the native tracker is told about this JVM.

use std::ops::Range;
use std::sync::Arc;

use heapmon_model::profile::{Frame, FrameId};
use heapmon_native::Host;
use heapmon_sampling::symbols::Symbols;

use crate::clock::Clock;
use crate::jvm::stacks::StackCapture;

/// How the names of the files behind a heap start: ZGC's, and that of `-XX:AllocateHeapAt`.
const HEAP_FILES: [&str; 3] = ["memfd:java_heap", "java_heap.", "jvmheap."];
/// The second maps the JDK's class image.
const RUNTIME_LIBRARIES: [&str; 2] = ["libjvm.so", "libjimage.so"];

#[derive(Clone)]
pub struct JvmHost {
    pub symbols: Arc<Symbols>,
    pub stacks: Arc<StackCapture>,
    pub clock: Clock,
}

impl Host for JvmHost {
    fn now_millis(&self) -> u64 {
        self.clock.millis()
    }

    fn java_stack(&self, frames: &mut Vec<FrameId>) {
        self.stacks.capture_in_hook(frames);
    }

    fn java_frame(&self, id: FrameId) -> Frame {
        self.symbols.frame(id)
    }

    fn heap_range(&self) -> Option<Range<usize>> {
        heapmon_hotspot::heap::reserved_range()
    }

    fn is_heap_file(&self, path: &str) -> bool {
        let name = path.rsplit_once('/').map_or("", |(_, name)| name);
        name.ends_with(" (deleted)") && HEAP_FILES.iter().any(|start| name.starts_with(start))
    }

    fn is_runtime_library(&self, name: &str) -> bool {
        RUNTIME_LIBRARIES.contains(&name)
    }
}
