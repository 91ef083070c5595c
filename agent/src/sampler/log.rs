//! What the sampler has to say about the session that it serves.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::coverage::ThreadCounts;

#[derive(Default)]
pub struct SamplerLog {
    pub counts: Arc<ThreadCounts>,
    pub(super) jvm_interval_bytes: AtomicU32,
    pub(super) why_two_stage: OnceLock<String>,
}

impl SamplerLog {
    pub fn jvm_interval_bytes(&self) -> u32 {
        self.jvm_interval_bytes.load(Relaxed)
    }

    /// What a reader of the numbers should know, if anything.
    pub fn note(&self) -> Option<String> {
        let why = self.why_two_stage.get()?;
        Some(format!(
            "The JVM chooses its own sample points, since {why}. They repeat from thread to thread, and before JDK 25 \
             they are biased, so totals may be off by more than their error bars."
        ))
    }
}
