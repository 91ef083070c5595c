//! What the sampler has to say about the session that it serves.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use heapmon_hotspot::Quirks;
use heapmon_model::profile::Coverage;
use heapmon_sampling::sampler::unarmed_share;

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

    pub fn why_two_stage(&self) -> Option<&String> {
        self.why_two_stage.get()
    }

    pub fn coverage(&self, estimated_bytes: f64) -> Coverage {
        let counted = self.counts.total();
        let share = self.why_two_stage().map_or(0.0, |_| unarmed_share(Quirks::get().alarm));
        Coverage { bias_bytes: counted.bias_bytes + (share * estimated_bytes) as u64, ..counted }
    }

    /// What a reader of the numbers should know, if anything.
    pub fn note(&self) -> Option<String> {
        let why = self.why_two_stage.get()?;
        Some(format!(
            "The JVM chooses its own sample points, since {why}. They repeat from thread to thread, and before JDK 25 \
             they are biased. The error bars of totals are widened for that, but not those of changes and leaks."
        ))
    }
}
