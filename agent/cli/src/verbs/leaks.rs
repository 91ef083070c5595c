//! `heapmon leaks`.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use heapmon_model::format::Format;
use heapmon_model::profile::View;
use heapmon_model::roots::Suspect;
use heapmon_model::units::{human_millis, parse_duration};
use heapmon_reports::leaks::{Doubt, Leaks, Verdict};
use heapmon_reports::report::Grouping;

use crate::flags::RowFlags;
use crate::heap::{self, DumpFlags, Samples, Taking};
use crate::output::{Output, remark, suggest};
use crate::progress::while_waiting;
use crate::source::Source;

const DEFAULT_ROWS: usize = 10;

/// Say which sites keep growing, and what holds their objects
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapmon leaks 4242 --gc            Judge each site that holds memory
  heapmon leaks 4242 --gc --roots    Also show the fields that hold what grows
  heapmon leaks app.pb.gz            The same verdicts, from a saved profile
  heapmon leaks 4242 --caller Rest   Judge all that each REST method allocates
  heapmon leaks 4242 --view native")]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// in-use (the default) or native
    #[arg(long, value_name = "NAME", value_parser = judged_view)]
    view: Option<View>,
    /// Find a path from a GC root to each suspect's objects, in a heap dump, which pauses the JVM
    #[arg(long)]
    roots: bool,
    /// With --roots, take no dump that is expected to pause the JVM for over DURATION
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = parse_duration, requires = "roots")]
    pause_limit: Duration,
    #[command(flatten)]
    rows: RowFlags,
    #[command(flatten)]
    dumps: DumpFlags,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<()> {
    let (pid, is_native) = (args.source.pid(), args.view == Some(View::Native));
    ensure!(!args.roots || pid.is_some(), "--roots needs a running JVM, not a file; leave it out, or give a pid");
    ensure!(!args.roots || !is_native, "--roots follows Java references, and native memory has none; leave it out");
    let is_table = args.output.format() == Format::Text;
    let query = args.rows.query_or(Grouping::Line, if is_table { DEFAULT_ROWS } else { 0 })?;
    ensure!(
        query.by != Grouping::Thread,
        "ages are not kept per thread, so threads cannot be judged; choose another --by"
    );
    let mut profile = args.source.load()?;
    args.rows.check_labels(&[&profile])?;
    args.rows.set_own_code(&mut profile);
    args.rows.note_threads(&mut profile, "so a site is judged whole if one of its threads passes the filter");
    if let Some(obstacle) = Leaks::obstacle(&profile) {
        bail!(obstacle);
    }
    let has_native_sites = profile.sites.iter().any(|site| site.is_native());
    ensure!(!is_native || has_native_sites, "no native memory was sampled; the option native=detail turns that on");
    let mut leaks = Leaks::of(&profile, if is_native { View::Native } else { profile.in_use_view() }, &query);
    if let Some(pid) = pid.filter(|_| args.roots) {
        find_roots(&mut leaks, pid, &args)?;
    }

    args.output.report(|colour| leaks.text(query.limit, colour), |out| leaks.write_json(query.limit, out))?;
    if let Some(pid) = pid.filter(|_| is_table && !is_native) {
        suggest_next(&leaks, pid, args.roots, has_native_sites);
    }
    Ok(())
}

/// With no suspect, it asks about the largest site: that is the next thing that one wants to know.
fn find_roots(leaks: &mut Leaks, pid: u32, args: &Args) -> Result<()> {
    let suspects = leaks.findings.iter().filter(|finding| finding.verdict.is_suspect()).count();
    let asked = leaks.findings.iter().take(suspects.max(1));
    let suspects: Vec<Suspect> = asked.map(|finding| leaks.suspect(finding)).collect();
    if suspects.is_empty() {
        return Ok(());
    }
    // Nothing can cut a dump short, so the limit decides whether one is begun.
    let pause = heap::expected_pause(&heap::attach(pid)?);
    if pause > args.pause_limit {
        let time = human_millis(pause.as_millis() as u64);
        remark(&format!(
            "No roots were looked for: JVM {pid} would pause for about {time}; --pause-limit allows that."
        ));
        return Ok(());
    }
    let taking = Taking { samples: Samples::Needed, ..Taking::default() };
    let loaded = heap::load(pid.to_string().as_ref(), &args.dumps, &taking)?;
    let holders = while_waiting("Finding paths", || loaded.dump.holders_of(&suspects))?;
    leaks.findings.iter_mut().zip(holders).for_each(|(finding, holders)| finding.holders = Some(holders));
    Ok(())
}

fn suggest_next(leaks: &Leaks, pid: u32, has_roots: bool, has_native_sites: bool) {
    let any = |test: fn(&Verdict) -> bool| leaks.findings.iter().any(|finding| test(&finding.verdict));
    let needs_gc = any(|verdict| matches!(verdict, Verdict::Unclear(Doubt::Unconfirmed(_) | Doubt::NoCollection)));
    let next = [
        (needs_gc, "--gc", "collect the whole heap, and judge again"),
        (any(Verdict::is_growing) && !has_roots, "--roots", "what holds the objects"),
        (has_native_sites, "--view native", "the same for native memory"),
    ];
    let fitting = next.into_iter().filter(|&(fits, ..)| fits);
    let commands: Vec<_> = fitting.map(|(_, flag, purpose)| (format!("leaks {pid} {flag}"), purpose)).collect();
    if !commands.is_empty() {
        suggest(&commands);
    }
}

fn judged_view(name: &str) -> Result<View, String> {
    match View::parse(name)? {
        None | Some(View::Cached | View::Live) => Ok(View::Cached),
        Some(View::Native) => Ok(View::Native),
        Some(_) => Err("only memory that is held can leak; choose in-use or native".to_owned()),
    }
}
