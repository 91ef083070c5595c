//! Why a dump could not be analysed.

use std::io;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("it is not a heap dump; give a .hprof or .hprof.gz file, as `jcmd PID GC.heap_dump FILE` writes")]
    NotADump,
    #[error("it holds no objects{0}; take the dump again")]
    Empty(String),
    #[error("{0}, which cannot be true; the file is damaged, so copy it or take the dump again")]
    Absurd(String),
    #[error("it has over 4 billion {0}, which is more than heapmon can number")]
    TooLarge(&'static str),
    #[error("it changed while it was being read; wait until it is complete")]
    Changed,
    #[error("cannot keep working files in {folder}: {cause}; name another folder with --temp, or raise --memory")]
    NoRoom { folder: String, cause: String },
    /// What was asked about is not in the dump.
    #[error("{0}")]
    NoSuch(String),
}
