//! Why a file cannot be read.

use super::wire::FORMAT_VERSION;

/// Reads on from a file's name and a colon.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("it is empty; check that the program that wrote it has finished")]
    Empty,
    #[error("it is cut short; copy or write it again")]
    Cut,
    #[error("it is not a pprof profile; heapmon reads .pb.gz files, and only writes the other formats")]
    NotPprof,
    #[error("it is damaged ({0}); copy or write it again")]
    Damaged(String),
    #[error("it is past the limit of {0}; record a smaller profile")]
    TooLarge(String),
    #[error("it is a pprof profile of {0}, not of memory; give a heap or allocation profile")]
    NotMemory(String),
    #[error(
        "a newer heapmon saved it in format version {0}, and this one reads version {FORMAT_VERSION}; upgrade heapmon"
    )]
    Newer(u64),
}

impl ReadError {
    pub(super) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(crate::report::visible(&cause.to_string()).chars().take(200).collect())
    }
}
