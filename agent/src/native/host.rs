//! What the native tracker is told about this JVM.

use std::sync::Arc;

use heapmon_model::native::{FileRange, JavaHeap, Owners, RssBreakdown};
use heapmon_model::profile::{Frame, FrameId};
use heapmon_native::{Callers, Host};
use heapmon_process::OwnRss;
use heapmon_sampling::stores::{Label, LabelTable};
use heapmon_sampling::symbols::Symbols;

use super::resumed::Call;
use super::{ledger, parts};
use crate::classes::Classes;
use crate::jvm::Jvmti;
use crate::jvm::stacks::StackCapture;
use crate::labels;
use crate::support::allocator::malloc_has_failed;
use crate::support::clock::Clock;

/// The second maps the JDK's class image.
const RUNTIME_LIBRARIES: [&str; 2] = ["libjvm.so", "libjimage.so"];

#[derive(Clone)]
pub struct JvmHost {
    pub jvmti: Jvmti,
    pub classes: Arc<Classes>,
    pub symbols: Arc<Symbols>,
    pub labels: Arc<LabelTable>,
    pub stacks: Arc<StackCapture>,
    pub clock: Clock,
    /// Each tracker has its own, from when it starts.
    pub rss: Arc<OwnRss>,
}

impl Host for JvmHost {
    fn now_millis(&self) -> u64 {
        self.clock.millis()
    }

    fn java_stack(&self, frames: &mut Vec<FrameId>, callers: Callers<'_>) {
        self.stacks.capture_in_hook(self.jvmti, frames, |jvm, innermost, running| {
            let (method, libraries) = (&*self.symbols.frame(innermost).function, &(callers.libraries)());
            Call { method, libraries, running, is_mapping: callers.is_mapping, is_jni_checked: jvm.is_checked() }
                .may_ask_the_jvm()
        });
    }

    fn labels(&self, bytes: f64) -> Vec<Label> {
        let mut found = Vec::new();
        labels::read(self.jvmti, &self.labels, bytes, &mut found);
        found
    }

    fn is_out_of_memory(&self) -> bool {
        malloc_has_failed()
    }

    fn java_frame(&self, id: FrameId) -> Frame {
        self.classes.at_call_site(self.symbols.frame(id))
    }

    fn java_heap(&self) -> JavaHeap {
        ledger::java_heap()
    }

    fn rss_breakdown(&self, owners: Owners) -> Option<RssBreakdown> {
        self.rss.breakdown(Owners { jvm: ledger::jvm_figures(), ..owners }).ok()
    }

    fn file_ranges(&self) -> Vec<FileRange> {
        self.rss.file_ranges()
    }

    fn runtime_part(&self, frames: &[Frame]) -> Option<&'static str> {
        parts::part_of(frames)
    }

    fn is_runtime_library(&self, name: &str) -> bool {
        RUNTIME_LIBRARIES.contains(&name)
    }
}
