//! Where the process's resident memory (RSS) is. Reports call it the ledger.

use serde::{Deserialize, Serialize};

/// The lines and the unexplained rest add up to `resident_bytes` exactly.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RssBreakdown {
    /// When it was drawn up. One that was slow to draw up is reused for a while.
    pub millis: u64,
    pub resident_bytes: u64,
    /// By area, and largest first within one.
    pub lines: Vec<RssLine>,
    pub unexplained_bytes: u64,
    /// Whole sentences on whatever qualifies the lines.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RssLine {
    pub area: Area,
    /// The part of the area, such as a library. Empty where the area has no parts.
    pub name: String,
    pub bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Area {
    JavaHeap,
    Jvm,
    ThreadStacks,
    Malloc,
    AllocatorFree,
    Mmap,
    MappedFiles,
    Heapmon,
    /// Anonymous mappings that are older than tracking.
    Older,
    /// An area that a later version added.
    #[serde(other)]
    Other,
}

impl Area {
    pub fn label(self, part: &str) -> String {
        let area = match self {
            Self::JavaHeap => "Java heap",
            Self::Jvm => "JVM",
            Self::ThreadStacks => "Thread stacks",
            Self::Malloc => "malloc",
            Self::AllocatorFree => "Held free by the allocator",
            Self::Mmap => "mmap",
            Self::MappedFiles => "Mapped files",
            Self::Heapmon => "heapmon",
            Self::Older => "Mapped before tracking began",
            Self::Other => "Other",
        };
        if part.is_empty() { area.into() } else { format!("{area}: {part}") }
    }
}
