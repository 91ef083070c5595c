//! Running JVMs: finding them, loading the agent into them and talking to it. All of it is Linux's.

mod agent;
mod folder;
mod process;

pub use agent::Agent;
pub use folder::Folder;
pub use process::Process;
