//! The stores, on a heap that is a set of numbers.

mod caps;
mod heap;
mod labels;
mod listeners;
mod names;
mod retention;
mod threads;
mod views;
