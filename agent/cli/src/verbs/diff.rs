//! `heapmon diff`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use heapmon_model::format::Format;
use heapmon_reports::html;
use heapmon_reports::report::{Changes, Diff};

use crate::flags::{RowFlags, ViewFlag};
use crate::output::{self, Output};
use crate::source;

/// Show what grew and what shrank between two profiles
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapmon diff morning.pb.gz 4242 --gc                     What has grown since the morning
  heapmon diff v1.pb.gz v2.pb.gz --view alloc --by method  Two builds, whose line numbers differ
  heapmon diff v1.pb.gz v2.pb.gz -o diff.html              A red and blue flame graph")]
pub struct Args {
    /// A saved profile, or a pid
    before: PathBuf,
    /// A saved profile, or a pid
    after: PathBuf,
    /// Have each JVM collect its whole heap first, which pauses it
    #[arg(long)]
    gc: bool,
    #[command(flatten)]
    view: ViewFlag,
    #[command(flatten)]
    rows: RowFlags,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<()> {
    let has_jvm = source::pid(&args.before).or(source::pid(&args.after)).is_some();
    ensure!(has_jvm || !args.gc, source::GC_NEEDS_A_JVM);
    let (before, after) = (source::load(&args.before, args.gc)?, source::load(&args.after, args.gc)?);
    if let Some(file) = args.output.file().filter(|_| args.output.format() == Format::Html) {
        let page = html::render_diff(&before, &after, args.view.get());
        let file = output::write_file(file, |out| out.write_all(page.as_bytes()))?;
        output::remark(&format!("Wrote {}", file.display()));
        return Ok(());
    }
    let diff = Diff::of(&before, &after, args.view.get());
    let changes = Changes::of(&before, &after, &diff, &args.rows.query(args.output.format()));
    args.output.report(|colour| changes.text(colour), |out| changes.write_json(out))
}
