//! `heapmon stop`.

use anyhow::Result;
use heapmon_model::channel::Request;
use heapmon_model::profile::State;

use crate::jvm::Agent;
use crate::output::remark;

/// Stop sampling; what has been sampled stays readable
#[derive(clap::Args)]
#[command(after_help = "Example:\n  heapmon stop 4242")]
pub struct Args {
    /// A JVM that has the agent
    pid: u32,
}

pub fn run(Args { pid }: Args) -> Result<()> {
    let stats = Agent::of(pid)?.command(&Request::Stop)?;
    if stats.state == State::Paused {
        remark(&format!("JVM {pid} has not started sampling."));
        return Ok(());
    }
    remark(&format!("JVM {pid} has stopped sampling, after {} samples.", stats.samples));
    remark(&format!("`heapmon top {pid}` still shows them, and `heapmon attach {pid}` begins afresh."));
    Ok(())
}
