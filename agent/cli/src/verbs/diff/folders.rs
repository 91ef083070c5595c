//! Two folders of profiles, such as the JMH profiler leaves, compared name by name.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use heapmon_model::format::Format;
use heapmon_reports::report::markdown::code_span;
use heapmon_reports::report::{Changes, Colour, Outcome, Tone};
use serde_json::{Value, json};

use super::args::Args;
use super::pair::Pair;
use crate::output::{self, remark};

struct Section {
    name: String,
    outcome: Option<Outcome>,
    /// In the format that is asked for.
    report: String,
}

/// Returns the worst outcome. A profile that is on one side only is named, and fails nothing.
pub fn compare(args: &Args) -> Result<Option<Outcome>> {
    ensure!(
        args.before.is_dir() && args.after.is_dir(),
        "only one of them is a folder; give two folders, or two profiles"
    );
    ensure!(
        matches!(args.output.format(), Format::Text | Format::Json),
        "two folders are compared in tables, Markdown or JSON; end the file's name in .txt, .md or .json"
    );
    let (query, before, after) = (args.query()?, profiles(&args.before)?, profiles(&args.after)?);
    let colour = args.output.colour();
    let mut sections = Vec::new();
    for name in before.intersection(&after) {
        let pair = Pair::load(&args.before.join(name), &args.after.join(name), args).with_context(|| name.clone())?;
        sections.push(pair.report(args, &query, |changes| section(name, changes, args, colour))?);
    }
    ensure!(
        !sections.is_empty(),
        "the folders have no .pb.gz file of the same name; give two runs of the same benchmarks"
    );
    sections.sort_by_key(|section| std::cmp::Reverse(section.outcome));
    let (outcome, summary) = (sections[0].outcome, summary(&sections));
    let [gone, new] = [before.difference(&after), after.difference(&before)].map(Vec::from_iter);

    let text = |colour| {
        let quote = |name: &str| if args.is_markdown() { code_span(name) } else { Tone::Strong.paint(name, colour) };
        let mark = if args.is_markdown() { "### " } else { "== " };
        let lone = [("before", &gone), ("after", &new)].into_iter();
        let lone =
            lone.flat_map(|(side, names)| names.iter().map(move |name| format!("Only {side}: {}\n", quote(name))));
        let reports = sections.iter().map(|it| format!("{mark}{}\n\n{}", quote(&it.name), it.report));
        summary.iter().map(|line| format!("{line}\n")).chain(lone).chain(reports).collect::<Vec<_>>().join("\n")
    };
    args.output.report(text, |out| {
        let entry = |it: &Section| Ok((it.name.clone(), serde_json::from_str(&it.report)?));
        let profiles: serde_json::Map<String, Value> = sections.iter().map(entry).collect::<serde_json::Result<_>>()?;
        output::json(&json!({"outcome": outcome, "only_before": gone, "only_after": new, "profiles": profiles}))(out)
    })?;
    summary.filter(|_| args.output.file().is_some()).inspect(|line| remark(line));
    Ok(outcome)
}

fn profiles(folder: &Path) -> Result<BTreeSet<String>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let names = entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
    Ok(names.filter(|name| matches!(Format::split_name(name), Some((.., Format::Pprof)))).collect())
}

fn section(name: &str, changes: &Changes, args: &Args, colour: Colour) -> Result<Section> {
    let report = if args.output.format() == Format::Json {
        let mut json = Vec::new();
        changes.write_json(&mut json)?;
        String::from_utf8(json)?
    } else if args.is_markdown() {
        changes.markdown()
    } else {
        changes.text(colour)
    };
    Ok(Section { name: name.to_owned(), outcome: changes.gate.as_ref().map(|gate| gate.outcome), report })
}

fn summary(sections: &[Section]) -> Option<String> {
    let count = |outcome| sections.iter().filter(|section| section.outcome == Some(outcome)).count();
    let [failed, undecided, passed] = [Outcome::Failed, Outcome::Undecided, Outcome::Passed].map(count);
    Some(format!(
        "{}: {failed} over the limit, {undecided} undecided and {passed} within it.",
        sections[0].outcome?.title()
    ))
}
