//! The figures of native memory tracking.

use serde::{Deserialize, Serialize};

/// This is saved as JSON inside pprof files: add fields freely, but never rename one or change its meaning.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NativeReport {
    /// Why tracking stopped, in words. Empty while it runs.
    pub stop_reason: String,
}
