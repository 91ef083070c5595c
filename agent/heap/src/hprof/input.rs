//! The bytes of a dump, which any thread can read from anywhere.
//!
//! They are read and not mapped, so that they never count as the process's memory.

use std::fs::File;
use std::io;

pub const MAGIC: &[u8] = b"JAVA PROFILE 1.0";

pub enum Input {
    File { file: File, len: u64 },
    Bytes(Vec<u8>),
}

impl Input {
    pub fn size(&self) -> u64 {
        match self {
            Self::File { len, .. } => *len,
            Self::Bytes(bytes) => bytes.len() as u64,
        }
    }

    /// Reads as much as comes at once.
    pub fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<usize> {
        match self {
            #[cfg(unix)]
            Self::File { file, .. } => std::os::unix::fs::FileExt::read_at(file, into, offset),
            #[cfg(windows)]
            Self::File { file, .. } => std::os::windows::fs::FileExt::seek_read(file, into, offset),
            Self::Bytes(bytes) => io::Read::read(&mut bytes.get(offset as usize..).unwrap_or_default(), into),
        }
    }
}
