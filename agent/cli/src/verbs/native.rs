//! `heapmon native`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use heapmon_model::channel::Request;
use heapmon_model::native::{Area, JvmFigures, NativeReport, Owners, RssBreakdown, Unit};
use heapmon_model::profile::State;
use heapmon_process::{ProcDir, heap_range_of_size, java_heap, rss_breakdown};
use heapmon_reports::native_text::{Finding, NativeText, findings};

use crate::jvm::{Agent, Jvm, Process};
use crate::output::{Output, json, remark};
use crate::source;

const NO_COUNTERS: &str = "The JVM shares no counters, so metaspace and GC tables are unexplained";

/// Show where a container's and a JVM's memory went, and what to do about it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapmon native 4242                   The container's charge and the JVM's RSS, with no agent
  heapmon attach 4242 --native detail   Start tracking
  heapmon native 4242                   The same, and malloc and mmap by library
  heapmon native 4242 --baseline        Remember this moment...
  heapmon native 4242 --diff --detail   ...and see which sites have grown since
  heapmon top 4242 --view native        By line of Java code")]
pub struct Args {
    /// The pid of a JVM, or a saved profile
    source: PathBuf,
    /// Have the JVM remember its figures, for --diff
    #[arg(long, conflicts_with_all = ["diff", "detail", "unit", "json", "output"])]
    baseline: bool,
    /// Show the change since the baseline
    #[arg(long)]
    diff: bool,
    /// List the largest call sites too
    #[arg(long)]
    detail: bool,
    /// Show sizes in B, KiB, MiB or GiB [default: whichever suits each]
    #[arg(long, value_parser = Unit::parse)]
    unit: Option<Unit>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<()> {
    let pid = source::pid(&args.source);
    if args.baseline {
        let pid =
            pid.context("--baseline needs a running JVM; to compare two files, use `heapmon diff --view native`")?;
        Agent::of(pid)?.ask(&Request::NativeBaseline)?;
        remark(&format!("The baseline is set. See what changes with `heapmon native {pid} --diff`."));
        return Ok(());
    }

    let unit = args.unit.unwrap_or_default();
    let text = |colour| NativeText { detail: args.detail, unit, colour };
    let has_profile = |agent: Agent| -> Result<bool> {
        Ok(agent.is_listening()? && agent.command(&Request::Stats)?.state != State::Paused)
    };
    let has_profile = pid.map_or(Ok(true), |pid| has_profile(Agent::of(pid)?))?;
    let meta = has_profile.then(|| source::load(&args.source, false)).transpose()?.unwrap_or_default().meta;
    let death = meta.death_note().cloned();
    let Some(mut report) = meta.native else {
        let wants_tracking = args.diff || args.detail;
        let mut rss = match pid {
            Some(pid) => untracked(pid, has_profile, wants_tracking)?,
            None => (meta.ledger.filter(|_| !wants_tracking))
                .context("this profile has no native report; record one with the option native=detail")?,
        };
        rss.given_limit_bytes = meta.limit_bytes;
        rss.notes.extend(death);
        let figures =
            serde_json::json!({ "tracked": false, "now": { "ledger": rss }, "findings": findings(&rss, unit) });
        return args.output.report(|colour| text(colour).rss_alone(&rss), json(&figures));
    };
    report.notes.extend(death);
    if !args.diff {
        let findings = report.now.ledger.as_ref().map(|ledger| findings(ledger, unit)).unwrap_or_default();
        return args
            .output
            .report(|colour| text(colour).report(&report), json(&Concluded { report: &report, findings }));
    }
    let difference = report.difference().with_context(|| match pid {
        Some(pid) => format!("no baseline is set; set one with `heapmon native {pid} --baseline`"),
        None => "this profile has no baseline; to compare two files, use `heapmon diff --view native`".to_owned(),
    })?;
    args.output.report(|colour| text(colour).difference(&report, &difference), json(&difference))
}

#[derive(serde::Serialize)]
struct Concluded<'a> {
    #[serde(flatten)]
    report: &'a NativeReport,
    findings: Vec<Finding>,
}

fn untracked(pid: u32, has_agent: bool, wants_tracking: bool) -> Result<RssBreakdown> {
    let (jvm, verb) = (Jvm::of(Process::of(pid)?)?, if has_agent { "set" } else { "attach" });
    let advice = format!("{pid} is not tracking native memory; start with `heapmon {verb} {pid} --native detail`");
    ensure!(!wants_tracking, advice);
    let mut rss = rss_from_outside(&jvm).map_err(|error| jvm.process.inspection_error(error))?;
    rss.notes.push(format!("JVM {advice}."));
    Ok(rss)
}

/// It only reads /proc and the cgroup's files: the JVM is not contacted.
fn rss_from_outside(jvm: &Jvm) -> std::io::Result<RssBreakdown> {
    let process = ProcDir::of(jvm.process.pid);
    jvm.process.inspect(|| {
        let (mappings, mut owners) = (process.maps()?, Owners { jvm: jvm.counters.figures(), ..Owners::default() });
        let JvmFigures { max_heap_bytes, committed_heap_bytes, .. } = owners.jvm;
        let reserved = heap_range_of_size(&mappings, max_heap_bytes as usize, committed_heap_bytes as usize);
        owners.claim(Area::JavaHeap, "", java_heap(&mappings, reserved).ranges.iter());
        let mut rss = rss_breakdown(&process, owners)?;
        let heap_too = if rss.bytes(Area::JavaHeap) == 0 { ", as is the Java heap, which was not found" } else { "" };
        rss.notes.extend((rss.jvm.committed_heap_bytes == 0).then(|| format!("{NO_COUNTERS}{heap_too}.")));
        Ok(rss)
    })
}
