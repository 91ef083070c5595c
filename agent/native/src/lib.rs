//! Tracks malloc and mmap by patching the imports of loaded libraries. It knows no JVM. See docs/native.md.

mod imports;

pub use imports::{PatchError, replace_import};
