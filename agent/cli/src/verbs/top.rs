//! `heapmon top`.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use heapmon_model::profile::{Kind, Profile, State, View};
use heapmon_model::units::parse_duration;
use heapmon_reports::report::{Ages, Grouping, Top, delta};

use crate::flags::{RowFlags, ViewFlag};
use crate::output::Output;
use crate::progress;
use crate::source::Source;

/// Show the lines that hold or allocate the most
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapmon top 4242 --gc                          What holds the memory now
  heapmon top 4242 --for 30s                     What allocates in the next 30 seconds
  heapmon top app.pb.gz --view alloc --by class  Which classes were allocated most
  heapmon top app.pb.gz --view alloc --caller Test Which tests allocate most, with all that they call
  heapmon top 4242 --gc --min-age 10m            What has been held for ten minutes
  heapmon top 4242 --gc --by tenant              Which value of that label holds the heap
  heapmon top 4242 --view threads                Which lines started the threads; also classes and direct
  heapmon top app.pb.gz --filter Cache --by stack
  heapmon top app.pb.gz --lifetimes --view medium-lived")]
pub struct Args {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    view: ViewFlag,
    #[command(flatten)]
    rows: RowFlags,
    /// Show how old each row's objects were when they died; the view, alloc by default, ranks the rows
    #[arg(long)]
    lifetimes: bool,
    /// Watch a JVM for DURATION and count only that time; the default view is then alloc
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_duration)]
    window: Option<Duration>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<()> {
    let query = args.rows.query(args.output.format())?;
    let takes_ages = !args.lifetimes && args.window.is_none();
    ensure!(
        takes_ages || query.min_age_millis.is_none(),
        "--min-age does not go with --lifetimes or --for; leave one out"
    );
    let view = if args.lifetimes || args.window.is_some() { args.view.or(View::Alloc) } else { args.view.get() };
    if args.lifetimes {
        ensure!(query.by != Grouping::Thread, "lifetimes are not kept per thread; choose another --by");
        let kind = view.map_or(Kind::Heap, View::kind);
        ensure!(kind == Kind::Heap, "lifetimes are not kept for {}; choose another --view", kind.noun());
    }
    let mut profile = match args.window {
        Some(window) => watch(&args.source, window, view)?,
        None => args.source.load()?,
    };
    args.rows.check_labels(&[&profile])?;
    let view = view.or(args.view.of(&profile));
    args.rows.prepare(&mut profile, view)?;
    if args.lifetimes {
        ensure!(
            !profile.meta.foreign,
            "another tool wrote this profile, and it has no lifetimes; leave --lifetimes out"
        );
        let ages = Ages::of(&profile, profile.view_or_in_use(view), &query);
        args.output.report(|colour| ages.text(colour), |out| ages.write_json(out))
    } else {
        let top = Top::of(&profile, view, &query);
        args.output.report(|colour| top.text(colour), |out| top.write_json(out))
    }
}

fn watch(source: &Source, window: Duration, view: Option<View>) -> Result<Profile> {
    let pid = source.pid().context("--for needs a running JVM; to compare two files, use `heapmon diff`")?;
    let subtracts = !matches!(view, Some(View::Garbage | View::Frequent | View::Peak));
    ensure!(subtracts, "that view cannot be limited to a time; leave --for out, or choose another --view");
    let earlier = source.load()?;
    ensure!(earlier.meta.stats.state == State::Sampling, "{pid} is not sampling; start with `heapmon attach {pid}`");
    progress::sleep("Watching", window);
    Ok(delta(&earlier, &source.load()?)?)
}
