//! `heapmon native`.

use anyhow::{Result, bail};

use crate::output::Output;
use crate::source::Source;

/// Not built yet
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    output: Output,
}

pub fn run(_args: Args) -> Result<()> {
    bail!("native is not built yet")
}
