//! The process's one controller. It is never freed, since callbacks can arrive even after the JVM's death.

use std::sync::OnceLock;

use crate::controller::Controller;

pub static CONTROLLER: OnceLock<Controller> = OnceLock::new();
