//! The kinds of memory that a program can hold, leak and run out of.

use crate::units::human_count;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Heap,
    Native,
    Classes,
    Threads,
    /// Direct buffers, and all else that comes from `Unsafe.allocateMemory`.
    Direct,
}

impl Kind {
    pub const ALL: [Self; 5] = [Self::Heap, Self::Native, Self::Classes, Self::Threads, Self::Direct];

    /// Classes, threads and direct buffers, which are counted one by one for as long as there are few.
    pub fn is_resource(self) -> bool {
        !matches!(self, Self::Heap | Self::Native)
    }

    /// As in "the sites that hold threads".
    pub fn noun(self) -> &'static str {
        match self {
            Self::Heap => "memory",
            Self::Native => "native memory",
            Self::Classes => "classes",
            Self::Threads => "threads",
            Self::Direct => "direct buffers",
        }
    }

    /// What a column counts.
    pub fn items(self) -> &'static str {
        match self {
            Self::Heap | Self::Native => "objects",
            Self::Classes | Self::Threads => self.noun(),
            Self::Direct => "buffers",
        }
    }

    /// Such as `1 class` or `12 direct buffers`.
    pub fn counted(self, count: f64) -> String {
        let noun = match (self, count.round() == 1.0) {
            (Self::Heap | Self::Native, _) => self.items(),
            (Self::Classes, true) => "class",
            (_, true) => self.noun().trim_end_matches('s'),
            (_, false) => self.noun(),
        };
        format!("{} {noun}", human_count(count))
    }

    /// What a site's `class` is.
    pub fn class_title(self) -> &'static str {
        match self {
            Self::Classes => "LOADER",
            Self::Threads => "NAME",
            _ => "CLASS",
        }
    }
}
