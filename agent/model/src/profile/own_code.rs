//! Which code is the user's own.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::frame::{Frame, FrameKind};
use super::libraries::is_known_library;
use crate::names::{is_generated, package_name};
use crate::pattern::Pattern;

/// Whose code a frame is. A report names the innermost frame of the first kind that a stack has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    User,
    /// From a jar that the program depends on, and not known by name. In a container it may well be the user's.
    Dependency,
    Library,
    /// The JDK, generated classes, machine code and markers.
    Runtime,
}

/// The evidence beyond a frame's name. With none, all that is neither the JDK nor a well-known library is the user's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OwnCode {
    /// Loaded from a folder, which is where a build leaves the classes that it has just compiled.
    pub own_packages: BTreeSet<String>,
    pub dependency_packages: BTreeSet<String>,
    /// If there are any, no other code is the user's. This and the next come from flags, and overrule the rest.
    #[serde(skip)]
    pub chosen: Vec<Pattern>,
    #[serde(skip)]
    pub disowned: Vec<Pattern>,
}

impl OwnCode {
    pub fn owner(&self, frame: &Frame) -> Owner {
        let is_among = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(&frame.function));
        let package = package_name(frame.class());
        if matches!(frame.kind, FrameKind::Native | FrameKind::Marker) || frame.line == 0 && is_generated(frame.class())
        {
            Owner::Runtime
        } else if is_among(&self.chosen) && !is_among(&self.disowned) {
            Owner::User
        } else if frame.is_jdk() {
            Owner::Runtime
        } else if !self.chosen.is_empty() || is_among(&self.disowned) {
            Owner::Library
        } else if self.own_packages.contains(package) {
            Owner::User
        } else if is_known_library(&frame.function) {
            Owner::Library
        } else if self.dependency_packages.contains(package) {
            Owner::Dependency
        } else {
            Owner::User
        }
    }

    /// Adds what another profile knows.
    pub fn extend(&mut self, other: &Self) {
        self.own_packages.extend(other.own_packages.iter().cloned());
        self.dependency_packages.extend(other.dependency_packages.iter().cloned());
    }
}
