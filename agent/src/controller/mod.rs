//! Starts, changes and ends sessions, and joins each to the sampler, the worker and its files.

mod collection;
mod error;
mod exit;
mod lifecycle;
mod run;
mod state;

pub use error::ControlError;
pub use state::Controller;
