//! One line of a stack.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, bytemuck::NoUninit)]
#[repr(transparent)]
pub struct FrameId(pub u32);

impl FrameId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum FrameKind {
    Java,
    /// A Java method declared `native`.
    JavaNative,
    /// Machine code. The frame's `file` is its source file where known, else its library.
    Native,
    /// No code, but a remark in square brackets, such as `[truncated]`.
    Marker,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Frame {
    /// Such as `java.util.ArrayList.grow`.
    pub function: Arc<str>,
    /// Empty when unknown.
    pub file: Arc<str>,
    /// Zero when unknown.
    pub line: u32,
    pub kind: FrameKind,
}

impl Frame {
    pub fn java(function: &str, file: &str, line: u32) -> Self {
        Self { function: function.into(), file: file.into(), line, kind: FrameKind::Java }
    }

    pub fn marker(text: &str) -> Self {
        Self { function: text.into(), file: "".into(), line: 0, kind: FrameKind::Marker }
    }

    /// Of a Java frame.
    pub fn class(&self) -> &str {
        self.function.rsplit_once('.').map_or("", |(class, _)| class)
    }

    /// Whether this is the JDK's code, as opposed to the program's or a library's.
    pub fn is_jdk(&self) -> bool {
        const PACKAGES: [&str; 5] = ["java.", "javax.", "jdk.", "sun.", "com.sun."];
        matches!(self.kind, FrameKind::Java | FrameKind::JavaNative)
            && PACKAGES.iter().any(|package| self.function.starts_with(package))
    }
}

/// As in a Java stack trace: `java.util.ArrayList.grow(ArrayList.java:237)`.
impl fmt::Display for Frame {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { function, file, line, kind } = self;
        let gap = if *kind == FrameKind::Native { " " } else { "" };
        match (kind, file.is_empty(), line) {
            (FrameKind::JavaNative, ..) => write!(out, "{function}(Native Method)"),
            (_, true, _) => write!(out, "{function}"),
            (_, false, 0) => write!(out, "{function}{gap}({file})"),
            (_, false, _) => write!(out, "{function}{gap}({file}:{line})"),
        }
    }
}
