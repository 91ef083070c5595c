//! The ways to look at a profile.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::kind::Kind;
use crate::choice::choice;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum View {
    Live,
    Cached,
    Garbage,
    /// Scaled up from the reservoir, so that it estimates all garbage since the start.
    Frequent,
    Alloc,
    Peak,
    /// Objects that survived at least one collection and then died.
    MediumLived,
    Native,
    NativeAlloc,
    /// The classes that are loaded, by the size of their metadata.
    Classes,
    /// The platform threads that are alive, by the size of their stacks.
    Threads,
    Direct,
}

impl View {
    pub const ALL: [Self; 12] = [
        Self::Live,
        Self::Cached,
        Self::Garbage,
        Self::Frequent,
        Self::Alloc,
        Self::Peak,
        Self::MediumLived,
        Self::Native,
        Self::NativeAlloc,
        Self::Classes,
        Self::Threads,
        Self::Direct,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Cached => "cached",
            Self::Garbage => "garbage",
            Self::Frequent => "frequent",
            Self::Alloc => "alloc",
            Self::Peak => "peak",
            Self::MediumLived => "medium-lived",
            Self::Native => "native",
            Self::NativeAlloc => "native-alloc",
            Self::Classes => "classes",
            Self::Threads => "threads",
            Self::Direct => "direct",
        }
    }

    pub fn kind(self) -> Kind {
        match self {
            Self::Native | Self::NativeAlloc => Kind::Native,
            Self::Classes => Kind::Classes,
            Self::Threads => Kind::Threads,
            Self::Direct => Kind::Direct,
            _ => Kind::Heap,
        }
    }

    pub fn is_native(self) -> bool {
        self.kind() == Kind::Native
    }

    /// Whether it is a total since the start, which grows with the work done.
    pub fn is_cumulative(self) -> bool {
        matches!(self, Self::Alloc | Self::NativeAlloc | Self::MediumLived | Self::Frequent)
    }

    /// Reads a view's name. `in-use` gives `None`, since its meaning depends on the profile.
    pub fn parse(name: &str) -> Result<Option<Self>, String> {
        let other_names = [
            ("inuse", None),
            ("heap", None),
            ("class", Some(Self::Classes)),
            ("metaspace", Some(Self::Classes)),
            ("thread", Some(Self::Threads)),
            ("buffers", Some(Self::Direct)),
            ("direct-buffers", Some(Self::Direct)),
        ];
        if let Ok(view) = choice(name, &other_names) {
            return Ok(view);
        }
        let named = Self::ALL.map(|view| (view.name(), Some(view)));
        choice(name, &[&[("in-use", None)], named.as_slice()].concat())
    }
}

impl fmt::Display for View {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}
