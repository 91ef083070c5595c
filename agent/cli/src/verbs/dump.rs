//! `heapmon dump`.

use anyhow::Result;

use crate::flags::Files;
use crate::source;

/// Save a running JVM's profile
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapmon dump 4242 -o app.pb.gz       Everything, for later reports
  heapmon dump 4242 --gc -o heap.html  A flame graph of what a full collection leaves")]
pub struct Args {
    /// A JVM that has the agent
    pid: u32,
    /// Have the JVM collect its whole heap first, which pauses it
    #[arg(long)]
    gc: bool,
    #[command(flatten)]
    files: Files,
}

pub fn run(args: Args) -> Result<()> {
    args.files.save(&source::load(args.pid.to_string().as_ref(), args.gc)?)
}
