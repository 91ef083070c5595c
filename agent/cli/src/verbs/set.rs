//! `heapmon set`.

use anyhow::Result;
use heapmon_core::channel::Request;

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
    let stats = Agent::of(args.pid)?.command(&Request::Set { items: items.clone() })?;
    remark(&format!("Set {}. JVM {} is {}.", items.join(", "), args.pid, describe_sampling(&stats)));
    Ok(())
}
