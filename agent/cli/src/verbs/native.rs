//! `heapmon native`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use heapmon_model::channel::Request;
use heapmon_model::native::Unit;
use heapmon_reports::native_text::NativeText;

use crate::jvm::Agent;
use crate::output::{Output, json, remark};
use crate::source;

const BASELINE_TIMEOUT: Duration = Duration::from_secs(60);

/// Show the memory outside the Java heap, and where the resident size went
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapmon attach 4242 --native detail   Start tracking
  heapmon native 4242                   By library, and the ledger of the resident size
  heapmon native 4242 --baseline        Remember this moment...
  heapmon native 4242 --diff --detail   ...and see which sites have grown since
  heapmon top 4242 --view native        By line of Java code")]
pub struct Args {
    /// The pid of a JVM that has the agent, or a saved profile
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
        Agent::of(pid)?.ask(&Request::NativeBaseline, BASELINE_TIMEOUT)?;
        remark(&format!("The baseline is set. See what changes with `heapmon native {pid} --diff`."));
        return Ok(());
    }

    let report = source::load(&args.source, false)?.meta.native.with_context(|| match pid {
        Some(pid) => format!("{pid} is not tracking native memory; start with `heapmon set {pid} --native detail`"),
        None => "this profile has no native report; record one with the option native=detail".to_owned(),
    })?;
    let text = |colour| NativeText { detail: args.detail, unit: args.unit.unwrap_or_default(), colour };
    if !args.diff {
        return args.output.report(|colour| text(colour).report(&report), json(&report));
    }
    let difference = report.difference().with_context(|| match pid {
        Some(pid) => format!("no baseline is set; set one with `heapmon native {pid} --baseline`"),
        None => "this profile has no baseline; to compare two files, use `heapmon diff --view native`".to_owned(),
    })?;
    args.output.report(|colour| text(colour).difference(&report, &difference), json(&difference))
}
