//! The figures of native memory tracking.
//!
//! They are saved as JSON inside pprof files: add fields freely, but never rename one or change its meaning.

use serde::{Deserialize, Serialize};

use super::rss::RssBreakdown;
use super::usage::Usage;
use crate::units::human_bytes;

/// The category that is read from the kernel's list of mappings.
pub const JAVA_HEAP: &str = "Java heap";
/// The category that has parts.
pub const LIBJVM: &str = "libjvm.so";
const LATE_START: &str = "Native tracking began after the program had started: older memory shows only in the ledger.";

/// Fields that end in `millis` count from the start of sampling.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NativeReport {
    /// Whether call sites are recorded.
    pub detail: bool,
    /// The interval now in force, which the memory cap may have raised.
    pub interval_bytes: u32,
    pub started_millis: u64,
    /// Tracking began after the program had started.
    pub late_start: bool,
    /// Why tracking stopped, in words. Empty while it runs.
    pub stop_reason: String,
    /// Whole sentences on whatever qualifies the numbers.
    pub notes: Vec<String>,
    pub now: Totals,
    pub baseline: Option<Totals>,
    /// The largest sites, and those that have changed most since the baseline.
    pub sites: Vec<SiteUsage>,
    /// How many sites hold memory, and how many have changed since the baseline, listed or not. Zero if unknown.
    #[serde(skip_serializing_if = "is_zero")]
    pub live_site_count: usize,
    #[serde(skip_serializing_if = "is_zero")]
    pub changed_site_count: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Totals {
    pub millis: u64,
    /// Largest first.
    pub categories: Vec<Category>,
    /// The parts of `libjvm.so`'s category, largest first. They have no peaks. Empty if it has no symbols.
    pub jvm_parts: Vec<Category>,
    pub malloc_peak_bytes: u64,
    pub ledger: Option<RssBreakdown>,
}

/// The library that made the calls, or the Java heap.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Category {
    pub name: String,
    #[serde(flatten)]
    pub usage: Usage,
    pub malloc_peak_bytes: u64,
    pub malloc_peak_blocks: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SiteUsage {
    pub category: String,
    /// `malloc`, `new`, `mmap` or `mmap file`.
    #[serde(rename = "class")]
    pub call: String,
    /// Innermost first. A long stack ends in a count of the rest, such as `[7 more]`.
    pub frames: Vec<String>,
    /// The most resident of the files that it has mapped.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    #[serde(flatten, serialize_with = "super::json::site_usage")]
    pub usage: Usage,
    pub baseline: Option<Usage>,
}

impl NativeReport {
    /// Whole sentences on all that qualifies the numbers, here and in the native views.
    pub fn caveats(&self) -> Vec<String> {
        let stopped = format!("Native tracking has stopped: {}. These are its last figures.", self.stop_reason);
        let stopped_early = !["", crate::stats::JVM_EXITED].contains(&&*self.stop_reason);
        let late = self.late_start.then(|| LATE_START.to_owned());
        let on_rss = self.now.ledger.iter().flat_map(|ledger| &ledger.notes);
        stopped_early
            .then_some(stopped)
            .into_iter()
            .chain(late)
            .chain(self.notes.iter().chain(on_rss).cloned())
            .collect()
    }

    /// A sentence on how the figures were found.
    pub fn method(&self) -> String {
        match self.interval_bytes {
            0 if self.now.usage().malloc_variance == 0.0 => "Every malloc and every mapping is counted.".to_owned(),
            0 => "Every malloc and mapping is counted now; ± is the 95% interval of earlier samples.".to_owned(),
            bytes => format!(
                "Malloc is sampled every {}; ± is its 95% interval. Mappings are exact.",
                human_bytes(bytes.into())
            ),
        }
    }
}

impl Totals {
    pub fn category(&self, name: &str) -> Option<&Category> {
        self.categories.iter().find(|category| category.name == name)
    }

    pub fn usage(&self) -> Usage {
        self.categories.iter().map(|category| category.usage).sum()
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}
