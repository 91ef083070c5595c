//! The command reaches running JVMs only on Linux, so elsewhere nothing listens.

use crate::controller::Controller;

pub fn is_served_by_another_copy() -> bool {
    false
}

pub fn open(_controller: &'static Controller) {}

pub fn close() {}

pub fn withdraw() {}
