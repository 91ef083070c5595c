//! `heapmon completions`.

use anyhow::Result;
use clap_complete::Shell;

use crate::output;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(heapmon completions bash)
  heapmon completions fish > ~/.config/fish/completions/heapmon.fish")]
pub struct Args {
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: Args, mut command: clap::Command) -> Result<()> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "heapmon", &mut script);
    output::write(None, |out| out.write_all(&script))
}
