//! `heapmon leaks`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use heapmon_model::format::Format;
use heapmon_model::profile::{Kind, View};
use heapmon_model::roots::Suspect;
use heapmon_model::units::{human_millis, parse_duration};
use heapmon_reports::leaks::{Doubt, GrowthLimit, LeakGate, Leaks, Survey, Verdict};
use heapmon_reports::report::{AGED_VIEWS, Colour, Grouping};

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
  heapmon leaks 4242 --gc            Judge the heap, classes, threads, direct buffers and native memory
  heapmon leaks 4242 --gc --roots    Also show the fields that hold what grows
  heapmon leaks app.pb.gz            The same verdicts, from a saved profile
  heapmon leaks 4242 --caller Rest   Judge all that each REST method allocates
  heapmon leaks app.pb.gz --fail-above 10m/h
  heapmon leaks 4242 --view threads")]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// Judge only in-use (the heap), classes, threads, direct or native [default: all]
    #[arg(long, value_name = "NAME", value_parser = judged_kind)]
    view: Option<Kind>,
    /// Exit with 3 if memory grows by over LIMIT, such as 10m/h, 50m in the run, or 0; with 4 if that cannot be told
    #[arg(long, value_name = "LIMIT", value_parser = GrowthLimit::parse, allow_hyphen_values = true)]
    fail_above: Option<GrowthLimit>,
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

pub fn run(args: Args) -> Result<ExitCode> {
    let (pid, kind) = (args.source.pid(), args.view.unwrap_or(Kind::Heap));
    ensure!(!args.roots || pid.is_some(), "--roots needs a running JVM, not a file; leave it out, or give a pid");
    ensure!(
        !args.roots || kind != Kind::Native,
        "--roots follows Java references, and native memory has none; leave it out"
    );
    ensure!(
        !args.roots || kind == Kind::Heap,
        "--roots follows the heap's samples; leave --view out, or use `heapmon heap`"
    );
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
    ensure!(
        kind != Kind::Native || profile.has_sites(kind),
        "no native memory was sampled; the option native=detail turns that on"
    );
    let mut survey =
        args.view.map_or_else(|| Survey::of(&profile, &query), |kind| Survey::of_kind(&profile, kind, &query));
    let heap = survey.all.iter_mut().find(|leaks| leaks.view.kind() == Kind::Heap);
    if let Some((pid, leaks)) = pid.filter(|_| args.roots).zip(heap) {
        find_roots(leaks, pid, &args)?;
    }

    let gate = args.fail_above.map(|limit| LeakGate::judge(&survey.all, limit));
    let verdict = |colour| gate.as_ref().map(|gate| gate.text(colour) + "\n").unwrap_or_default();
    let text = |colour| verdict(colour) + &survey.text(query.limit, colour);
    args.output.report(text, |out| survey.write_json(query.limit, gate.as_ref(), out))?;
    if args.output.file().is_some() {
        verdict(Colour::Off).trim_end().lines().for_each(remark);
    }
    if let Some(pid) = pid.filter(|_| is_table) {
        suggest_next(&survey, pid, args.roots);
    }
    Ok(gate.map_or(0, |gate| gate.outcome.exit_status()).into())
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

fn suggest_next(survey: &Survey, pid: u32, has_roots: bool) {
    let findings = || survey.all.iter().flat_map(|leaks| leaks.findings.iter().map(|it| (leaks.view.kind(), it)));
    let growing = |kind| findings().find(|(of, it)| *of == kind && it.verdict.is_growing()).map(|(_, it)| it);
    let needs_gc =
        survey.has_unconfirmed() || findings().any(|(_, it)| it.verdict == Verdict::Unclear(Doubt::NoCollection));
    let next = [
        needs_gc.then(|| (format!("leaks {pid} --gc"), "collect the whole heap, and judge again")),
        growing(Kind::Classes).map(|_| (format!("heap {pid} --loaders"), "what pins the class loaders")),
        growing(Kind::Heap).filter(|_| !has_roots).map(|_| (format!("leaks {pid} --roots"), "what holds the objects")),
        growing(Kind::Direct).map(|_| (format!("heap {pid} --paths DirectByteBuffer"), "what holds the buffers")),
    ];
    let commands: Vec<_> = next.into_iter().flatten().collect();
    if !commands.is_empty() {
        suggest(&commands);
    }
}

fn judged_kind(name: &str) -> Result<Kind, String> {
    match View::parse(name)? {
        None => Ok(Kind::Heap),
        Some(view) if AGED_VIEWS.contains(&view) => Ok(view.kind()),
        Some(_) => {
            Err("only memory that is held can leak; choose in-use, classes, threads, direct or native".to_owned())
        }
    }
}
