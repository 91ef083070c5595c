//! `heapmon stats`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use heapmon_model::channel::Request;
use heapmon_model::profile::{Coverage, StackStats, State, Stats};
use heapmon_model::units::{human_bytes, human_millis};
use heapmon_reports::report::{Align, Colour, Table, Tone};

use crate::jvm::Agent;
use crate::output::{Output, json};
use crate::source;

/// Show the agent's state, what it has sampled and what that has cost
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapmon stats 4242
  heapmon stats app.pb.gz --json")]
pub struct Args {
    /// The pid of a JVM that has the agent, or a saved profile
    source: PathBuf,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<()> {
    let stats = match source::pid(&args.source) {
        Some(pid) => Agent::of(pid)?.command(&Request::Stats)?,
        None => {
            let meta = source::load(&args.source, false)?.meta;
            ensure!(!meta.foreign, "another tool wrote this profile, so it has no stats; try `heapmon top`");
            meta.stats
        }
    };
    args.output.report(|colour| text(&stats, colour), json(&stats))
}

/// Reads on from "the JVM is".
pub fn describe_sampling(stats: &Stats) -> String {
    match (stats.state, stats.refined_interval_bytes.unwrap_or(stats.interval_bytes)) {
        (State::Paused, _) => "paused".to_owned(),
        (State::Stopped, _) if stats.stop_reason.is_empty() => "stopped".to_owned(),
        (State::Stopped, _) => format!("stopped: {}", stats.stop_reason),
        (State::Sampling, 0) => "sampling every allocation".to_owned(),
        (State::Sampling, bytes) => format!("sampling every {}", human_bytes(bytes.into())),
    }
}

fn text(stats: &Stats, colour: Colour) -> String {
    let bytes = |count: u64| human_bytes(count as f64);
    let time = |nanos: u64| human_millis(nanos / 1_000_000);
    let micros_each = stats.sampling_nanos as f64 / 1000.0 / stats.samples.max(1) as f64;
    let lines = [
        ("State", describe_sampling(stats)),
        (
            "Samples",
            format!("{} taken, {} live, {} collected", stats.samples, stats.live_samples, stats.collected_samples),
        ),
        (
            "Losses",
            format!(
                "{} thinned out, {} with a shortened stack, {} without their thread, {} not told to listeners",
                stats.dropped_samples, stats.coarsened_samples, stats.unattributed_samples, stats.undelivered_samples
            ),
        ),
        ("Allocated", describe_coverage(stats.coverage)),
        ("Mean interval", human_bytes(stats.mean_interval_bytes)),
        ("Mean stack depth", format!("{:.1} frames", stats.mean_stack_depth)),
        ("Sites", stats.sites.to_string()),
        ("Collections", format!("{}, with {} sweeps", stats.collections, stats.sweeps)),
        ("Memory", format!("{} of {}", bytes(stats.memory_bytes), bytes(stats.memory_cap_bytes))),
        (
            "Time sampling",
            format!("{} on the program's threads, {micros_each:.1} µs a sample", time(stats.sampling_nanos)),
        ),
        ("Time sweeping", format!("{} on the agent's thread", time(stats.sweeping_nanos))),
        ("Stacks", describe_stacks(&stats.stacks)),
    ];
    let mut table = Table::new(&[("", Align::Left); 2]);
    let rare_losses = [
        (stats.unfollowed_samples, "of the thinned were never followed, to spare the collector"),
        (stats.folded_labels, "values of labels folded into [other]"),
        (stats.refused_names, "frames and classes left without a name"),
        (stats.lost_history_points, "points missing from histories"),
    ];
    for (name, value) in lines {
        table.row([Tone::Strong.cell(name), value.into()]);
        for (count, loss) in rare_losses.iter().filter(|(count, _)| name == "Losses" && *count > 0) {
            table.continuation(format!("{count} {loss}").into());
        }
        if let Some(native) = stats.native_losses.filter(|_| name == "Losses") {
            let losses = format!(
                "{} thinned out, {} with a shortened stack, {} idle sites retired, {} mappings joined",
                native.thinned_samples, native.shortened_stacks, native.retired_sites, native.merged_mappings
            );
            table.row([Tone::Strong.cell("Native losses"), losses.into()]);
        }
    }
    for (cause, count) in &stats.stacks.fallbacks {
        table.continuation(format!("{count} left to JVMTI: {cause}").into());
    }
    for (part, why) in &stats.plain_jvmti {
        table.row([Tone::Strong.cell("Plain JVMTI"), format!("for {part}: {why}").into()]);
    }
    table.render(colour)
}

fn describe_coverage(coverage: Coverage) -> String {
    let bytes = |count: u64| human_bytes(count as f64);
    let Some(allocated_bytes) = coverage.allocated_bytes else {
        let bias = (coverage.bias_bytes > 0)
            .then(|| format!("; error bars allow for a bias of {}", bytes(coverage.bias_bytes)));
        return format!("the JVM's count is not known{}", bias.unwrap_or_default());
    };
    let mut text =
        format!("{} by the JVM's count, {} of it unseen", bytes(allocated_bytes), bytes(coverage.unseen_bytes));
    if coverage.virtual_stack_bytes > 0 {
        text += &format!(", and {} in virtual threads' stacks", bytes(coverage.virtual_stack_bytes));
    }
    format!("{text}; {} events", coverage.events)
}

fn describe_stacks(stacks: &StackStats) -> String {
    let mut text = stacks.path.clone();
    if !stacks.reason.is_empty() {
        text += &format!(" ({})", stacks.reason);
    }
    if stacks.walked > 0 {
        text += &format!(", {} walked", stacks.walked);
    }
    if stacks.verified > 0 {
        text += &format!(", {} verified with {} mismatches", stacks.verified, stacks.mismatches);
    }
    text
}
