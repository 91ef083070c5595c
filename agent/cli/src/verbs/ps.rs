//! `heapmon ps`.

use anyhow::Result;
use heapmon_reports::report::{Align, Colour, Table};
use serde::Serialize;

use crate::jvm::{self, Jvm, user_name};
use crate::output::{Output, json};

/// List the running JVMs, without contacting them
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  heapmon ps\n  sudo heapmon ps    Other users' JVMs too")]
pub struct Args {
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Listing {
    jvms: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    pid: u32,
    user: String,
    java: Option<String>,
    agent_loaded: bool,
    program: String,
}

pub fn run(args: Args) -> Result<()> {
    crate::os::check_reaches_jvms()?;
    let entry = |jvm: &Jvm| Entry {
        pid: jvm.process.pid,
        user: user_name(jvm.process.uid),
        java: jvm.java_version(),
        agent_loaded: jvm.agent_library.is_some(),
        program: jvm.program(),
    };
    let listing = Listing { jvms: jvm::list().iter().map(entry).collect() };
    args.output.report(|colour| text(&listing.jvms, colour), json(&listing))
}

fn text(entries: &[Entry], colour: Colour) -> String {
    if entries.is_empty() {
        return "No JVM was found. Only root sees those of other users.\n".to_owned();
    }
    let left = |title| (title, Align::Left);
    let mut table = Table::new(&[("PID", Align::Right), left("USER"), left("JAVA"), left("AGENT"), left("PROGRAM")]);
    for Entry { pid, user, java, agent_loaded, program } in entries {
        let agent = if *agent_loaded { "loaded" } else { "-" };
        table.row([&pid.to_string(), user, java.as_deref().unwrap_or("?"), agent, program].map(Into::into));
    }
    table.render(colour)
}
