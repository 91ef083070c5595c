//! Arrays of integers that live in memory while a bound allows it, and in files after that.

mod array;
mod bits;
mod budget;
mod list;

pub use array::{Array, prefetch};
pub use bits::Bits;
pub use budget::{Limits, MIN_MEMORY_BYTES, Storage};
pub use list::List;
