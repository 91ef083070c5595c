//! Where the memory accumulates: like objects taken together, and the groups at which a descent of the tree stops.

mod descent;
mod groups;
mod links;

pub use descent::{Descent, Stop};
pub use groups::{Group, Grouper, Summary};
pub use links::Link;
