//! The analyser on dumps whose answers are known. Those that real JVMs write are in java-tests.

mod common;
mod damage;
mod dominators;
mod holders;
mod samples;
mod writer;
