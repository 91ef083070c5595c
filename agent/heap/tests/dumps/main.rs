//! The analyser on dumps whose answers are known. Those that real JVMs write are in java-tests.

#[path = "../../../reports/tests/html/browser.rs"]
#[allow(dead_code, reason = "the profile's page uses the rest")]
mod browser;
mod common;
mod damage;
mod dominators;
mod holders;
mod page;
mod samples;
mod writer;
