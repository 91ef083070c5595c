//! The code that runs in place of malloc, mmap and their kin, on the program's threads.
//!
//! ```text
//! library's import ─> thunk ─> hook ─┬─> the real function            (nearly always: a tail call)
//!                   (finds its       └─> gate ─> tables               (a sample, a sampled block, a mapping)
//!                    binding)
//! ```

mod binding;
mod blocks;
mod function;
pub mod gate;
mod look_ups;
mod mappings;
pub mod thread;

pub use binding::{Binding, Target};
pub use function::Function;
