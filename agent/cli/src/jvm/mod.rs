//! Running JVMs: finding them, loading the agent into them and talking to it.

mod agent;
mod attach;
mod counters;
mod fit;
mod hotspot;
mod load;
mod mounts;
mod process;

pub use agent::Agent;
pub use attach::Attach;
pub use fit::check_launcher;
pub use hotspot::{Jvm, list};
pub use load::load_agent;
pub use process::{Process, user_name};
