//! The labels of each thread's open scopes. docs/labels.md says how they get here.

mod cells;
mod scopes;

pub use cells::chunk;
pub use scopes::{claim_cell, on_thread_end, read, wake_api};
