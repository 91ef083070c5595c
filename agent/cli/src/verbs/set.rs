//! `heapmon set`.

use anyhow::{Result, ensure};
use heapmon_model::channel::Request;
use heapmon_model::profile::State;

use crate::agent_flags::{Rates, checked};
use crate::jvm::Agent;
use crate::output::remark;
use crate::verbs::stats::describe_sampling;

/// Change how a JVM is sampled, keeping what has been sampled so far
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapmon set 4242 --interval 64k
  heapmon set 4242 --native detail")]
#[command(mut_group("Rates", |group| group.required(true)))]
pub struct Args {
    /// A JVM that has the agent
    pid: u32,
    #[command(flatten)]
    rates: Rates,
}

pub fn run(args: Args) -> Result<()> {
    let items = checked(args.rates.items())?;
    let (agent, pid) = (Agent::of(args.pid)?, args.pid);
    let is_sampling = agent.command(&Request::Stats)?.state == State::Sampling;
    ensure!(is_sampling, "JVM {pid} is not sampling; start with `heapmon attach {pid}`, which takes the same flags");
    let stats = agent.command(&Request::Set { items: items.clone() })?;
    remark(&format!("Set {}. JVM {pid} is {}.", items.join(", "), describe_sampling(&stats)));
    Ok(())
}
