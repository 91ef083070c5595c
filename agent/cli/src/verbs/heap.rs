//! `heapmon heap`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use heapmon_heap::report::{Questions, Report};
use heapmon_heap::{page, text};
use heapmon_model::format::Format;
use heapmon_reports::report::Colour;

use crate::heap::{self, DumpFlags, Samples, Taking};
use crate::output::{self, Output, remark, suggest};
use crate::source;

const DEFAULT_HOLDERS: usize = 10;
const DEFAULT_ROWS: usize = 20;

/// Show what holds the memory, in a heap dump or in any running JVM
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapmon heap 4242                        The largest holders, which pauses the JVM for a dump
  heapmon heap 4242 --keep app.hprof       The same, and keep the dump for more questions
  heapmon heap app.hprof --children 1      What the first holder retains
  heapmon heap app.hprof --paths Session   What keeps a class's instances alive
  heapmon heap app.hprof -o heap.html      A page in which to walk down the tree")]
pub struct Args {
    /// A .hprof or .hprof.gz file, or the pid of a JVM, which needs no agent
    #[arg(value_name = "SOURCE")]
    source: PathBuf,
    /// Show what a holder retains: its number, such as 2 or 2.1, or a part of its path
    #[arg(long, value_name = "HOLDER")]
    children: Option<String>,
    /// Show the paths from the GC roots to the instances of CLASS; * is any text
    #[arg(long, value_name = "CLASS")]
    paths: Option<String>,
    /// Show a histogram of classes, with retained sizes
    #[arg(long, visible_alias = "histogram")]
    classes: bool,
    /// Show the threads, with what their stacks hold
    #[arg(long)]
    threads: bool,
    /// Show the class loaders, and classes that are loaded more than once
    #[arg(long)]
    loaders: bool,
    /// Also show the start of the largest string or array of bytes in a row, which may be a secret
    #[arg(long)]
    contents: bool,
    /// Keep a JVM's dump as FILE
    #[arg(long, value_name = "FILE")]
    keep: Option<PathBuf>,
    /// Have a JVM dump its garbage too, and not collect first
    #[arg(long)]
    all: bool,
    /// Show N rows; 0 shows all [default: 10 holders, or 20 other rows; all in JSON]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    dumps: DumpFlags,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<()> {
    let format = args.output.format();
    let is_for_jvm = args.keep.is_some() || args.all;
    ensure!(!is_for_jvm || source::pid(&args.source).is_some(), "--keep and --all need a running JVM, not a file");
    ensure!(
        matches!(format, Format::Text | Format::Json | Format::Html),
        "this report is a table, JSON or a page: end the file's name in .txt, .json or .html"
    );
    ensure!(
        format != Format::Html || (args.children.is_none() && args.paths.is_none()),
        "--children and --paths give a table or JSON; leave them out for the page, which has the whole tree"
    );
    if let Some(file) = args.output.file() {
        let is_dump = heap::is_dump(file) || file.extension().is_some_and(|end| end == "hprof");
        ensure!(!is_dump, "-o writes the report, and {} names a dump; --keep saves one", file.display());
        // Before a JVM is paused for nothing.
        let folder = std::path::absolute(file)?.with_file_name("");
        folder.metadata().map_err(|error| output::write_error(file, error))?;
    }

    let taking = Taking { all: args.all, keep: args.keep.clone(), samples: Samples::IfAny };
    let mut report = heap::load(&args.source, &args.dumps, &taking)?.report(&Questions {
        children: args.children.clone(),
        rows: args.rows(DEFAULT_ROWS),
        paths: args.paths.clone(),
        threads: args.threads,
        loaders: args.loaders,
        page: format == Format::Html,
        contents: args.contents,
    })?;
    if format == Format::Html {
        output::write(args.output.file(), |out| out.write_all(page::render(report).as_bytes()))?;
        args.output.file().inspect(|file| remark(&format!("Wrote {}", file.display())));
        return Ok(());
    }
    if let Some(rows) = args.rows(DEFAULT_ROWS).filter(|_| format == Format::Json) {
        report.truncate(rows);
    }
    args.output.report(|colour| args.text(&report, colour), output::json(&report))?;
    if format == Format::Text && args.output.file().is_none() && args.answers(&report, Colour::Off).is_empty() {
        args.suggest_next(&report);
    }
    Ok(())
}

impl Args {
    fn rows(&self, in_table: usize) -> Option<usize> {
        self.limit.or((self.output.format() == Format::Text).then_some(in_table)).filter(|&rows| rows > 0)
    }

    fn text(&self, report: &Report, colour: Colour) -> String {
        let mut parts = self.answers(report, colour);
        if parts.is_empty() {
            parts.push(text::holders(report, self.rows(DEFAULT_HOLDERS), colour));
        }
        format!("{}\n{}", text::heading(report, colour), parts.join("\n"))
    }

    /// To the questions that flags have asked.
    fn answers(&self, report: &Report, colour: Colour) -> Vec<String> {
        let rows = self.rows(DEFAULT_ROWS);
        let answers = [
            report.children.as_ref().map(|branch| text::children(branch, colour)),
            report.paths.as_ref().map(|paths| text::paths(paths, rows, colour)),
            self.classes.then(|| text::classes(report, rows, colour)),
            report.threads.as_ref().map(|threads| text::threads(threads, rows, colour)),
            report.loaders.as_ref().map(|loaders| text::loaders(loaders, rows, colour)),
        ];
        answers.into_iter().flatten().collect()
    }

    fn suggest_next(&self, report: &Report) {
        let file = self.keep.as_ref().unwrap_or(&self.source);
        if let Some(pid) = source::pid(file) {
            let mut commands =
                vec![(format!("heap {pid} --keep heap.hprof -o heap.html"), "dump again, to look further")];
            if report.holders.iter().all(|holder| holder.sites.is_none()) {
                commands.push((format!("attach {pid}"), "from now on, also learn which lines fill the holders"));
            }
            return suggest(&commands);
        }
        // A pipe is used up.
        if !file.is_file() {
            return;
        }
        let name = file.display().to_string();
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "/._-+".contains(c));
        let name = if is_plain { name } else { format!("'{}'", name.replace('\'', r"'\''")) };
        suggest(&[
            (format!("heap {name} --children 1"), "what the first holder retains"),
            (format!("heap {name} -o heap.html"), "walk down the tree in a browser"),
        ]);
    }
}
