//! Linux, where the command reaches other processes.

mod files;
mod folder;
mod processes;
mod signals;

pub use files::*;
pub use folder::Folder;
pub use processes::*;
pub use signals::*;
