//! `heapmon merge`.

use std::path::PathBuf;

use anyhow::Result;
use heapmon_reports::report::Merger;

use crate::flags::Files;
use crate::{progress, source};

/// Add up the profiles of many JVMs; of several from one run, the latest counts
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapmon merge pod-*.pb.gz -o fleet.pb.gz
  heapmon merge 4242 4243 -o both.html")]
pub struct Args {
    /// Saved profiles, or pids
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,
    #[command(flatten)]
    files: Files,
}

pub fn run(args: Args) -> Result<()> {
    let mut merger = Merger::default();
    for source in progress::bar("Merging", args.sources.len() as u64).wrap_iter(args.sources.iter()) {
        merger.add(source::load_quietly(source, false)?);
    }
    args.files.save(&merger.finish())
}
