//! `heapmon serve`.

use anyhow::{Result, bail};

/// Not built yet
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<()> {
    bail!("serve is not built yet")
}
