//! What differs by CPU. Another one needs a file with the same items, and its name in `lib.rs`.

mod x86_64;

pub(crate) use x86_64::*;
