//! Getting at a heap dump: reading a file, or having a JVM write one where it does no harm.

mod load;
mod place;
mod private_folder;
mod room;
mod serviceability;
mod take;

pub use load::{DumpFlags, is_dump, load};
pub use take::{Samples, Taking, attach, expected_pause};
