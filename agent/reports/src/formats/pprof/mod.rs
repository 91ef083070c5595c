//! pprof: a standard heap profile for other tools, and the saved form of a whole [`Profile`](heapmon_model::profile::Profile).

mod envelope;
mod extras;
mod foreign;
mod read;
mod strings;
mod wire;
mod write;

pub use envelope::MAX_PPROF_BYTES;
pub use read::read_pprof;
pub use write::write;

/// Raised only when an older reader would get wrong numbers. New fields and views do not raise it.
const FORMAT_VERSION: u64 = 1;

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
    fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(crate::report::visible(&cause.to_string()).chars().take(200).collect())
    }
}
