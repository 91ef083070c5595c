//! The HPROF file: its bytes, its records, and an index of them that one pass builds.

mod cursor;
mod ids;
mod index;
mod input;
mod records;
mod symbols;
mod unpack;

pub use cursor::{Stop, read_id};
pub use ids::Node;
pub use index::{Chunk, Index};
pub use input::Input;
pub use records::{ClassDump, Record, RootKind, Type};
pub use unpack::{is_heap_dump, open};
