//! Drives the native tracker with C and C++ libraries, and no JVM.

mod blocks;
mod harness;
mod lifecycle;
mod loading;
mod mappings;
mod rss;
mod stalls;
