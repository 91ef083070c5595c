//! `heapmon diff`.

mod args;
mod folders;
mod pair;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use heapmon_heap::report::{self, Questions};
use heapmon_model::format::Format;
use heapmon_reports::report::{Changes, Outcome};

use crate::heap;
use crate::output;
pub use args::Args;
use pair::Pair;

pub fn run(args: Args) -> Result<ExitCode> {
    let outcome = if args.before.is_dir() || args.after.is_dir() {
        folders::compare(&args)?
    } else if heap::is_dump(&args.before) || heap::is_dump(&args.after) {
        compare_dumps(&args).map(|()| None)?
    } else {
        compare_profiles(&args)?
    };
    Ok(outcome.map_or(0, Outcome::exit_status).into())
}

fn compare_profiles(args: &Args) -> Result<Option<Outcome>> {
    let query = args.query()?;
    let pair = Pair::load(&args.before, &args.after, args)?;
    let page = args.output.file().filter(|_| args.output.format() == Format::Html);
    let report = |changes: &Changes| {
        if page.is_none() {
            let text = |colour| if args.is_markdown() { changes.markdown() } else { changes.text(colour) };
            args.output.report(text, |out| changes.write_json(out))?;
        }
        // A build's log should say why it stopped, wherever the report went.
        if let Some(verdict) = args.output.file().and_then(|_| changes.verdict(output::colour_of(&io::stderr()))) {
            let _ = io::stderr().write_all(verdict.as_bytes());
        }
        anyhow::Ok(changes.gate.as_ref().map(|gate| gate.outcome))
    };
    let outcome = if page.is_some() && args.fail_above.is_empty() { None } else { pair.report(args, &query, report)? };
    if let Some(file) = page {
        let page = pair.into_page();
        let file = output::write_file(file, |out| out.write_all(page.as_bytes()))?;
        output::remark(&format!("Wrote {}", file.display()));
    }
    Ok(outcome)
}

/// A pid stands for a dump of that JVM. One dump is in memory at a time.
fn compare_dumps(args: &Args) -> Result<()> {
    let query = args.rows.query(args.output.format())?;
    ensure!(
        args.fail_above.is_empty() && args.operations.is_none() && !args.is_markdown(),
        "--fail-above, --operations and Markdown are for profiles, and these are heap dumps; compare profiles taken with --gc"
    );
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
