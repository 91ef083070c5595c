//! `heapmon convert`.

use std::path::PathBuf;

use anyhow::Result;

use crate::flags::Files;
use crate::source;

/// Write a saved profile in another format
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapmon convert app.pb.gz -o app.html
  heapmon convert app.pb.gz --view alloc -o alloc.collapsed
  heapmon convert app.pb.gz -o app.jfr     For an IDE or Mission Control")]
pub struct Args {
    /// A saved profile
    #[arg(value_name = "FILE")]
    input: PathBuf,
    #[command(flatten)]
    files: Files,
}

pub fn run(args: Args) -> Result<()> {
    args.files.save(&source::load(&args.input, false)?)
}
