//! The agent's options as flags. Values stay text: the agent's own parser checks them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use heapmon_model::options::Options;

use crate::flags::{ViewFlag, profile_file};

// The options that can change while sampling.
#[derive(clap::Args)]
pub struct Rates {
    /// Mean bytes allocated between two samples; 0 samples everything [default: 512k, and down to 16k while little is allocated]
    #[arg(long, value_name = "SIZE", allow_negative_numbers = true)]
    interval: Option<String>,
    /// Track native memory: off, summary or detail [default: off]
    #[arg(long, value_name = "LEVEL")]
    native: Option<String>,
    /// As --interval, for native memory [default: 512k]
    #[arg(long, value_name = "SIZE", allow_negative_numbers = true)]
    native_interval: Option<String>,
}

impl Rates {
    pub fn items(&self) -> Vec<String> {
        items([("interval", &self.interval), ("native", &self.native), ("native-interval", &self.native_interval)])
    }
}

#[derive(clap::Args)]
pub struct AgentFlags {
    /// Write FILE at exit: .pb.gz, .html, .jfr, .collapsed, .json or .txt; %p is the pid, %h the host and %t the time; may repeat
    #[arg(short = 'o', long = "file", alias = "output", value_name = "FILE", value_parser = profile_file)]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    rates: Rates,
    #[command(flatten)]
    pub view: ViewFlag,
    /// Collect the whole heap before writing at exit
    #[arg(long)]
    gc: bool,
    /// Write the files periodically too
    #[arg(long, value_name = "DURATION")]
    pub every: Option<String>,
    /// How many periodic files to keep [default: 24]
    #[arg(long, value_name = "N")]
    keep: Option<String>,
    /// Where the profile goes at OutOfMemoryError, or off [default: heapmon-%p-oom.pb.gz]
    #[arg(long, value_name = "FILE")]
    oom: Option<String>,
    /// Write that profile too as the JVM nears this much memory, or off [default: the container's limit]
    #[arg(long, value_name = "SIZE")]
    limit: Option<String>,
    /// Give all samples this label; %p is the pid and %h the host; may repeat
    #[arg(long, value_name = "KEY=VALUE")]
    label: Vec<String>,
    /// Cap on the agent's own memory [default: 64m, or 1/32 of a container under 2g]
    #[arg(long, value_name = "SIZE")]
    memory: Option<String>,
    /// Most frames kept of a stack [default: 1024]
    #[arg(long, value_name = "N")]
    depth: Option<String>,
    /// Capacity of each of the two garbage stores [default: 1000]
    #[arg(long, value_name = "N")]
    garbage: Option<String>,
    /// How stacks are captured: auto, jvmti or verify [default: auto]
    #[arg(long, value_name = "HOW")]
    stacks: Option<String>,
    /// How allocations are picked: auto, or jvmti to write none of the JVM's data [default: auto]
    #[arg(long, value_name = "HOW")]
    sampler: Option<String>,
}

impl AgentFlags {
    /// Checked `key=value` items, with `files` in place of the flags' own. `for_agent` says how a path is written.
    pub fn items(&self, files: &[PathBuf], for_agent: impl Fn(&Path) -> Result<String>) -> Result<Vec<String>> {
        let oom = match &self.oom {
            Some(file) if !file.eq_ignore_ascii_case("off") => Some(for_agent(file.as_ref())?),
            other => other.clone(),
        };
        let mut all = self.rates.items();
        all.extend(items([
            ("view", &self.view.get().map(|view| view.to_string())),
            ("every", &self.every),
            ("keep", &self.keep),
            ("oom", &oom),
            ("limit", &self.limit),
            ("memory", &self.memory),
            ("depth", &self.depth),
            ("garbage", &self.garbage),
            ("stacks", &self.stacks),
            ("sampler", &self.sampler),
        ]));
        all.extend(self.label.iter().map(|label| format!("label={label}")));
        all.extend(self.gc.then(|| "gc".to_owned()));
        for file in files {
            all.push(format!("file={}", for_agent(file)?));
        }
        checked(all)
    }
}

fn items<const N: usize>(flags: [(&str, &Option<String>); N]) -> Vec<String> {
    flags.into_iter().filter_map(|(key, value)| Some(format!("{key}={}", value.as_ref()?))).collect()
}

/// Refuses what the agent would refuse, before any JVM is touched.
pub fn checked(items: Vec<String>) -> Result<Vec<String>> {
    Options::default().with_items(items.iter().map(String::as_str))?;
    Ok(items)
}
