//! `heapmon path`.

use anyhow::Result;

use crate::{bundle, output};

/// Unpack the agent or the jar, and print its path
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  java -agentpath:\"$(heapmon path agent)\"=file=app.pb.gz -jar app.jar
  javac -cp \"$(heapmon path jar)\" Budget.java")]
pub struct Args {
    #[arg(ignore_case = true)]
    part: Part,
}

#[derive(Clone, clap::ValueEnum)]
enum Part {
    /// The agent's library, for -agentpath
    Agent,
    /// heapmon.jar, the Java API
    Jar,
}

pub fn run(args: Args) -> Result<()> {
    let path = match args.part {
        Part::Agent => bundle::AGENT.unpack()?,
        Part::Jar => bundle::JAR.unpack()?,
    };
    output::write(None, |out| writeln!(out, "{}", path.display()))
}
