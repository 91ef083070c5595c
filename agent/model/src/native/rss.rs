//! Where the process's resident memory (RSS) is. Reports call it the ledger.

use serde::{Deserialize, Serialize};

use super::container::Container;
use super::jvm_figures::JvmFigures;

/// The parts of the JVM's own memory, as near as may be to the categories of HotSpot's own tracker.
pub mod jvm_part {
    pub const CODE_CACHE: &str = "code cache";
    pub const COLLECTOR: &str = "collector";
    pub const COMPILER: &str = "compiler";
    pub const METASPACE: &str = "metaspace";
    pub const SYMBOLS: &str = "symbols";
    pub const THREADS: &str = "threads";
    pub const OTHER: &str = "other";
    /// The JVM makes these calls, but the memory is the program's.
    pub const DIRECT: &str = "direct buffers and Unsafe";
    /// What can be said without a stack.
    pub const UNSPLIT: &str = "metaspace, GC tables and the rest";
    pub const BESIDE_METASPACE: &str = "GC tables and the rest";
}

/// The name of malloc's line for what a tracker has no sample of.
pub const UNSAMPLED_BLOCKS: &str = "headers, and blocks that are older or unsampled";

/// The lines and the unexplained rest add up to `resident_bytes` exactly.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RssBreakdown {
    /// When it was drawn up. One that was slow to draw up is reused for a while.
    pub millis: u64,
    /// The RSS, but with explicit huge pages, and with a heap in shared memory counted once and whole.
    pub resident_bytes: u64,
    /// As `ps` and `top` have it. Zero if unknown.
    pub rss_bytes: u64,
    /// By area, and largest first within one.
    pub lines: Vec<RssLine>,
    pub unexplained_bytes: u64,
    /// Whole sentences on whatever qualifies the lines.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// It is not resident, and so in no line.
    pub swap_bytes: u64,
    /// The part of the lines that is in huge pages, transparent or explicit.
    pub huge_page_bytes: u64,
    /// The explicit ones, which a memory cgroup charges only if it is mounted to.
    pub explicit_huge_page_bytes: u64,
    /// The most resident, and then those with the largest mappings.
    pub files: Vec<MappedFile>,
    /// How many are mapped, listed or not.
    pub file_count: usize,
    pub jvm: JvmFigures,
    pub container: Option<Container>,
    /// The option `limit`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub given_limit_bytes: Option<u64>,
    /// In an outline: what the process gained while its heap was counted. It is in malloc's line, but may be the heap's.
    #[serde(skip)]
    pub blurred_bytes: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MappedFile {
    pub path: String,
    pub resident_bytes: u64,
    pub mapped_bytes: u64,
    /// A library, or a file of the JDK's.
    pub is_runtime: bool,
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
    SharedMemory,
    Heapmon,
    /// Anonymous mappings that are older than tracking.
    Older,
    /// An area that a later version added.
    #[serde(other)]
    Other,
}

impl RssBreakdown {
    pub fn bytes(&self, area: Area) -> u64 {
        self.lines.iter().filter(|line| line.area == area).map(|line| line.bytes).fold(0, u64::saturating_add)
    }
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
            Self::SharedMemory => "Shared memory",
            Self::Heapmon => "heapmon",
            Self::Older => "Mapped before tracking began",
            Self::Other => "Other",
        };
        if part.is_empty() { area.into() } else { format!("{area}: {part}") }
    }
}
