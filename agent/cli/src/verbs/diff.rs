//! `heapmon diff`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use heapmon_heap::report::{self, Questions};
use heapmon_model::format::Format;
use heapmon_model::profile::View;
use heapmon_reports::html;
use heapmon_reports::report::{Changes, Diff, line_up_native, tracks_native};

use crate::flags::{RowFlags, ViewFlag};
use crate::heap::{self, DumpFlags};
use crate::output::{self, Output};
use crate::source;

/// Show what grew and what shrank between two profiles, or two heap dumps
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapmon diff morning.pb.gz 4242 --gc                     Growth since `dump --gc` in the morning
  heapmon diff v1.pb.gz v2.pb.gz --view alloc --by method  Two builds, whose line numbers differ
  heapmon diff v1.pb.gz v2.pb.gz -o diff.html              A red and blue flame graph
  heapmon diff morning.hprof evening.hprof                 Two heap dumps, by holder")]
pub struct Args {
    /// A saved profile, a heap dump, or a pid
    before: PathBuf,
    /// A saved profile, a heap dump, or a pid
    after: PathBuf,
    /// Have each JVM collect its whole heap first, which pauses it
    #[arg(long)]
    gc: bool,
    #[command(flatten)]
    view: ViewFlag,
    #[command(flatten)]
    rows: RowFlags,
    #[command(flatten)]
    dumps: DumpFlags,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<()> {
    if heap::is_dump(&args.before) || heap::is_dump(&args.after) {
        return compare_dumps(&args);
    }
    let query = args.rows.query(args.output.format())?;
    let has_jvm = source::pid(&args.before).or(source::pid(&args.after)).is_some();
    ensure!(has_jvm || !args.gc, source::GC_NEEDS_A_JVM);
    let (mut before, mut after) = (source::load(&args.before, args.gc)?, source::load(&args.after, args.gc)?);
    args.rows.check_labels(&[&before, &after])?;
    line_up_native(&mut before, &mut after);
    [&mut before, &mut after].into_iter().try_for_each(|profile| args.rows.prepare(profile, args.view.get()))?;
    if let Some(file) = args.output.file().filter(|_| args.output.format() == Format::Html) {
        let page = html::render_diff(&before, &after, args.view.get());
        let file = output::write_file(file, |out| out.write_all(page.as_bytes()))?;
        output::remark(&format!("Wrote {}", file.display()));
        return Ok(());
    }
    let diff = Diff::of(&before, &after, args.view.get());
    let has_native = args.view.get().is_none() && tracks_native(&before) && tracks_native(&after);
    let native = has_native.then(|| Diff::of(&before, &after, Some(View::Native)));
    let mut changes = Changes::of(&before, &after, &diff, &query);
    if let Some(native) = &native {
        changes = changes.with_native(native, &query);
    }
    args.output.report(|colour| changes.text(colour), |out| changes.write_json(out))
}

/// A pid stands for a dump of that JVM. One dump is in memory at a time.
fn compare_dumps(args: &Args) -> Result<()> {
    let query = args.rows.query(args.output.format())?;
    let is_for_profiles = args.view.get().is_some() || args.rows.chooses_rows();
    ensure!(
        !is_for_profiles,
        "--view, --filter and the other flags that choose rows are for profiles, and these are heap dumps; leave them out"
    );
    ensure!(
        matches!(args.output.format(), Format::Text | Format::Json),
        "two heap dumps are compared in a table or in JSON; end the file's name in .txt or .json"
    );
    for source in [&args.before, &args.after].into_iter().filter(|source| source.is_file()) {
        ensure!(heap::is_dump(source), "{} is not a heap dump; give two dumps, or two profiles", source.display());
    }
    let read = |source| heap::load(source, &args.dumps, &heap::Taking::default())?.report(&Questions::default());
    let mut diff = report::Diff::of(&read(&args.before)?, &read(&args.after)?);
    if let Some(rows) = query.limit.filter(|_| args.output.format() == Format::Json) {
        diff.holders.truncate(rows);
        diff.classes.truncate(rows);
    }
    args.output.report(|colour| heapmon_heap::text::diff(&diff, query.limit, colour), output::json(&diff))
}
