//! Finds the site of an allocation that has been picked: its stack and its class.

mod classes;
mod closing;
mod resolver;

pub use resolver::SiteResolver;
