//! The objects of a dump and the references between them, in two flat arrays.

mod build;
mod classes;
mod contents;
mod layout;
mod objects;
mod roots;

pub use build::build;
pub use classes::{Role, Shape, Strength};
pub use contents::texts;
pub use objects::{Graph, Kind};
pub use roots::Thread;
