//! The dominator tree: an object's parent is the nearest one that every path from the roots passes through.

mod depth_first;
mod semi_nca;
mod tree;

pub use tree::{Place, Tree};
