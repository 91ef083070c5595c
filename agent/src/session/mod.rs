//! One run of sampling, from a start to a stop: its samples on the heap and off it, and their profile.

mod heap;
mod interval;
mod upkeep;
mod whole;

pub use upkeep::Upkeep;
pub use whole::Session;
