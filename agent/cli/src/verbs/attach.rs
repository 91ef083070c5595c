//! `heapmon attach`.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use heapmon_model::channel::Request;
use heapmon_model::profile::State;

use crate::agent_flags::AgentFlags;
use crate::jvm::{Agent, load_agent};
use crate::output::{remark, suggest};
use crate::progress::while_waiting;
use crate::verbs::stats::describe_sampling;

/// Start sampling in a running JVM
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapmon attach 4242
  heapmon attach 4242 --interval 128k --native detail
  heapmon attach 4242 --every 10m -o /var/log/app/heap-%t.pb.gz")]
pub struct Args {
    /// A JVM from `heapmon ps`
    pid: u32,
    #[command(flatten)]
    flags: AgentFlags,
}

pub fn run(Args { pid, flags }: Args) -> Result<()> {
    let items = flags.items(&flags.files, absolute_pattern)?;
    let agent = Agent::of(pid)?;
    let tracks_native = items.iter().any(|item| item.starts_with("native=") && item != "native=off");
    let outcome = while_waiting(&format!("Attaching to {pid}"), || {
        if !agent.is_listening()? {
            load_agent(&agent.process)?;
        }
        // A start would throw away what has been sampled.
        let stats = agent.command(&Request::Stats)?;
        if stats.state == State::Sampling {
            let advice = format!("change its rate with `heapmon set`, or `heapmon stop {pid}` first");
            ensure!(items.is_empty(), "JVM {pid} is already sampling; {advice}");
            return Ok(format!("JVM {pid} is already {}.", describe_sampling(&stats)));
        }
        let stats = agent.command(&Request::Start { items })?;
        Ok(format!("JVM {pid} is {}. Objects that it allocated before are not seen.", describe_sampling(&stats)))
    })?;
    remark(&outcome);
    let mut next = vec![
        (format!("top {pid}"), "what holds the memory"),
        (format!("top {pid} --view alloc"), "what allocates"),
        (format!("leaks {pid}"), "what keeps growing"),
        (format!("dump {pid} -o heap.html"), "a flame graph"),
    ];
    next.extend(tracks_native.then(|| (format!("native {pid}"), "what is outside the heap")));
    suggest(&next);
    Ok(())
}

/// The JVM has a working folder of its own.
fn absolute_pattern(pattern: &Path) -> Result<String> {
    let folder = if pattern.is_absolute() { PathBuf::new() } else { env::current_dir()? };
    let absolute = Path::new(&folder.to_string_lossy().replace('%', "%%")).join(pattern);
    Ok(absolute.display().to_string())
}
