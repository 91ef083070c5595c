//! The flags of `heapmon diff`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use heapmon_model::format::Format;
use heapmon_reports::report::{Grouping, Limit, Query};

use crate::flags::{RowFlags, ViewFlag};
use crate::heap::DumpFlags;
use crate::output::Output;

/// Show what grew and what shrank between two profiles, or two heap dumps
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapmon diff morning.pb.gz 4242 --gc                         Growth since `dump --gc` in the morning
  heapmon diff v1.pb.gz v2.pb.gz --view alloc --fail-above 5%  Fail a build that allocates more
  heapmon diff main/ branch/ --fail-above 5% -o comment.md     Each benchmark, for a pull request
  heapmon diff v1.pb.gz v2.pb.gz -o diff.html                  A red and blue flame graph
  heapmon diff morning.hprof evening.hprof                     Two heap dumps, by holder")]
pub struct Args {
    /// A saved profile, a folder of them, a heap dump, or a pid
    pub before: PathBuf,
    /// A saved profile, a folder of them, a heap dump, or a pid
    pub after: PathBuf,
    /// Have each JVM collect its whole heap first, which pauses it
    #[arg(long)]
    pub gc: bool,
    /// Exit with 3 if the view grew by over LIMIT, such as 5% or 10m, or with 4 if the samples cannot tell; given
    /// twice, growth must be over both
    #[arg(long, value_name = "LIMIT", value_parser = Limit::parse, allow_hyphen_values = true)]
    pub fail_above: Vec<Limit>,
    /// Give figures per operation: N in each run, or N before and M after; the default view is then alloc
    #[arg(long, visible_alias = "ops", value_name = "N[:M]", value_parser = operations)]
    pub operations: Option<[u64; 2]>,
    #[command(flatten)]
    pub view: ViewFlag,
    #[command(flatten)]
    pub rows: RowFlags,
    #[command(flatten)]
    pub dumps: DumpFlags,
    /// Write Markdown instead of a table; a file's name that ends in .md implies it
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    pub output: Output,
}

impl Args {
    pub fn is_markdown(&self) -> bool {
        let extension = self.output.file().and_then(|file| file.extension()).unwrap_or_default();
        self.markdown || ["md", "markdown"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    }

    /// A gate names lines, in JSON too.
    pub fn query(&self) -> Result<Query> {
        let format = self.output.format();
        ensure!(
            format == Format::Text || !self.is_markdown(),
            "both Markdown and another format are asked for; end the file's name in .md, and leave --json out"
        );
        match format {
            Format::Json if !self.fail_above.is_empty() => self.rows.query_or(Grouping::Line, 0),
            _ => self.rows.query(format),
        }
    }
}

/// A comma separates thousands, where it can.
fn operations(text: &str) -> Result<[u64; 2], String> {
    let count = |text: &str| {
        let is_grouped = text.split(',').skip(1).all(|group| group.trim().len() == 3);
        text.trim().replace([',', '_'], "").parse().ok().filter(|&count| is_grouped && count > 0)
    };
    let (before, after) = text.split_once(':').unwrap_or((text, text));
    let advice = || "write a count above 0 such as 5000, or one for each run such as 5000:4800".to_owned();
    count(before).zip(count(after)).map(Into::into).ok_or_else(advice)
}
