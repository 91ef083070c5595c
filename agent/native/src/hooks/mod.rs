//! The code that runs in place of malloc, mmap and their kin, on the program's threads.
//!
//! ```text
//! GOT entry ─> thunk ─> hook ─┬─> the real function            (nearly always: a tail call)
//!            (finds its       └─> gate ─> tables               (a sample, a sampled block, a mapping)
//!             binding)
//! ```

pub mod binding;
mod blocks;
mod functions;
pub mod gate;
mod lender;
mod mappings;
pub mod patcher;
mod route;
