//! The ways to look at a profile.

use std::fmt;

use serde::{Deserialize, Serialize};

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
}

impl View {
    pub const ALL: [Self; 9] = [
        Self::Live,
        Self::Cached,
        Self::Garbage,
        Self::Frequent,
        Self::Alloc,
        Self::Peak,
        Self::MediumLived,
        Self::Native,
        Self::NativeAlloc,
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
        }
    }

    pub fn is_native(self) -> bool {
        matches!(self, Self::Native | Self::NativeAlloc)
    }

    /// Reads a view's name. `in-use` gives `None`, since its meaning depends on the profile.
    pub fn parse(name: &str) -> Result<Option<Self>, String> {
        if name.trim().eq_ignore_ascii_case("inuse") {
            return Ok(None);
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
