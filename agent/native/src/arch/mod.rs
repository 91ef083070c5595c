//! What differs by CPU. Another one needs a file with the same items, and its name in `lib.rs`.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod cpu;

pub(crate) use cpu::*;
