//! Finds the site of an allocation that has been picked.

mod classes;
mod describer;
pub mod measure;

pub use describer::Describer;
pub use measure::{Measurement, measure};
