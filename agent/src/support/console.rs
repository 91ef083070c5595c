//! The agent's few words on stderr.

use std::fmt::Display;
use std::io::Write;

pub fn warn(message: impl Display) {
    // In one piece, so that lines from other threads do not cut into it. A closed stderr is no reason to panic.
    let _ = std::io::stderr().write_all(format!("heapmon: {message}\n").as_bytes());
}
