//! `heapmon run`.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use heapmon_model::format::Format;
use heapmon_model::profile::{Kind, Profile, View};
use heapmon_reports::leaks::Survey;
use heapmon_reports::report::{Query, Tone, Top};

use crate::agent_flags::AgentFlags;
use crate::bundle::AGENT;
use crate::jvm::check_launcher;
use crate::launch::{Landed, Landing, command_with_flags, flags_that_load, java_launcher, path_for_agent};
use crate::os;
use crate::output::{colour_of, complain, remark, suggest};

const SUMMARY_ROWS: usize = 10;
// As a shell has them.
const CANNOT_EXECUTE: u8 = 126;
const NOT_FOUND: u8 = 127;

/// Run a command with the agent in its JVMs, then show the top sites
#[derive(clap::Args)]
#[command(after_help = "\
Without -o, the profile goes to heapmon-PID.pb.gz. The summary goes to stderr.

Examples:
  heapmon run -- java -jar app.jar
  heapmon run --interval 64k --gc -o app.html -- java -jar app.jar
  heapmon run -o tests-%p.pb.gz -- mvn test")]
pub struct Args {
    #[command(flatten)]
    flags: AgentFlags,
    /// Load the agent, and sample only once `heapmon attach` or the program starts it
    #[arg(long)]
    paused: bool,
    /// java, or any command that starts it
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(Args { flags, paused, command }: Args) -> Result<ExitCode> {
    os::check_reaches_jvms()?;
    java_launcher(&command[0]).map_or(Ok(()), |java| check_launcher(&java, AGENT.bytes))?;
    let default = if flags.every.is_some() { "heapmon-%p-%t.pb.gz" } else { "heapmon-%p.pb.gz" };
    let outputs = if flags.files.is_empty() { vec![default.into()] } else { flags.files.clone() };
    outputs[1..].iter().try_for_each(|output| Landing::beside(output).map(drop))?;
    let landing = Landing::beside(&outputs[0])?;
    // Only the agent knows the time of writing, and can write while the program runs.
    let (by_agent, by_command): (Vec<PathBuf>, Vec<PathBuf>) =
        outputs.into_iter().partition(|output| flags.every.is_some() || output.to_string_lossy().contains("%t"));
    let mut items = flags.items(&[&[landing.pattern()], by_agent.as_slice()].concat(), path_for_agent)?;
    items.extend(paused.then(|| "paused".to_owned()));
    let jvm_flags = flags_that_load(&AGENT.unpack()?, &items.join(","));

    let status = match os::supervise(&mut command_with_flags(&command[0], &command[1..], &jvm_flags)) {
        Ok(status) => status,
        Err(error) => {
            complain(&format!("cannot run {}: {error}; check the name, and the PATH", command[0].display()));
            return Ok(if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_EXECUTE }.into());
        }
    };
    match landing.collect(&by_command, flags.view.get()) {
        Ok(landed) if landed.is_empty() => complain(&format!(
            "no JVM left a profile: none was started, or it crashed, was killed or is still running (see `heapmon ps`; \
             at its exit it writes {})",
            landing.pattern().display()
        )),
        Ok(landed) => summarize(&landed, &by_agent, flags.view.get()),
        // The program's failure matters more than heapmon's.
        Err(error) if status != 0 => complain(&format!("{error:#}")),
        Err(error) => return Err(error),
    }
    Ok(status.into())
}

fn summarize(landed: &[Landed], by_agent: &[PathBuf], view: Option<View>) {
    let largest = &landed[0];
    let is_empty = !largest.profile.has_sites(Kind::Heap) && !largest.profile.has_sites(Kind::Native);
    if is_empty {
        remark("heapmon took no sample, since the program allocated too little. A smaller --interval takes more.");
    } else {
        let _ = io::stderr().write_all(tables(&largest.profile, view).as_bytes());
    }
    for Landed { profile, files } in landed {
        let whose = if landed.len() > 1 {
            format!(" (pid {}, {})", profile.meta.pid, profile.meta.program)
        } else {
            String::new()
        };
        files.iter().for_each(|file| remark(&format!("Wrote {}{whose}", file.display())));
    }
    by_agent.iter().for_each(|pattern| remark(&format!("The agent wrote {}", pattern.display())));
    if !is_empty && let Some(file) = largest.files.iter().find(|file| Format::of_path(file) == Ok(Format::Pprof)) {
        let file = for_shell(file);
        suggest(&[
            (format!("convert {file} -o heap.html"), "a flame graph"),
            (format!("leaks {file}"), "what keeps growing"),
            (format!("top {file} --lifetimes"), "how long objects live"),
        ]);
    }
}

/// With no view chosen, what is in use, what was allocated, any native memory, and whatever grows.
fn tables(profile: &Profile, view: Option<View>) -> String {
    let (colour, query) = (colour_of(&io::stderr()), Query { limit: Some(SUMMARY_ROWS), ..Query::default() });
    let mut text = format!("\n{}\n", Top::of(profile, view, &query).text(colour));
    if view.is_none() {
        let allocated = Top::of(profile, Some(View::Alloc), &query);
        text += &format!("{}\n\n{}\n", Tone::Strong.paint(&allocated.title(), colour), allocated.table(colour));
        if profile.total(View::Native).samples > 0 {
            let native = Top::of(profile, Some(View::Native), &query);
            text += &format!("{}\n\n{}\n", Tone::Strong.paint(&native.title(), colour), native.table(colour));
        }
        let survey = Survey::of(profile, &Query::default());
        text.extend(survey.all.iter().filter_map(|leaks| leaks.alarm(colour)).map(|alarm| alarm + "\n"));
    }
    text
}

fn for_shell(file: &Path) -> String {
    let name = file.to_string_lossy();
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "._-/,+".contains(c));
    if is_plain { name.into_owned() } else { format!("'{}'", name.replace('\'', r"'\''")) }
}
