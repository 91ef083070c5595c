//! Answers the questions that were asked of a dump.

use heapmon_model::units::human_count;
use heapmon_reports::report::Pattern;

use super::branches::{Extent, branch};
use super::classes::Histogram;
use super::holders::holders;
use super::sites::PlacedSamples;
use super::threads::threads;
use super::values::{Branch, Holder, Report};
use crate::dominators::Tree;
use crate::error::{Error, Result};
use crate::graph::{Graph, texts};
use crate::holders::{Group, Grouper};
use crate::hprof::Node;
use crate::parallel;
use crate::progress::{Progress, Stage};
use crate::samples::{Samples, references};

/// The page can walk down from so many holders.
const PAGE_HOLDERS: usize = 100;

/// Holders and classes are always answered.
#[derive(Debug, Clone, Default)]
pub struct Questions {
    /// A holder's number, with those of children after dots, or a part of its path.
    pub children: Option<String>,
    /// How many of those to list. `None` means all.
    pub rows: Option<usize>,
    /// A class.
    pub paths: Option<String>,
    pub threads: bool,
    pub loaders: bool,
    /// Threads, loaders, and as much of the tree as suits a page.
    pub page: bool,
    /// Show the start of strings and of arrays of bytes.
    pub contents: bool,
}

pub fn assemble(
    source: &str,
    graph: &Graph,
    samples: Option<&Samples>,
    asked: &Questions,
    progress: Progress,
) -> Result<Report> {
    let tree = &Tree::of(graph, progress)?;
    let grouper = Grouper { graph, tree };
    Stage::Reporting.tell(progress, 0, 2);
    let all_bytes = || (1..graph.bound() as Node).map(|node| graph.bytes(node)).sum::<u64>();
    let ((histogram, all_bytes), found) = parallel::join(|| (Histogram::of(grouper), all_bytes()), || holders(grouper));
    let (mut holders, paths) = found?;
    Stage::Reporting.tell(progress, 1, 2);

    let placed = samples.map(|samples| PlacedSamples::of(samples, graph, tree)).transpose()?;
    let texts = texts(graph, holders.iter().filter(|_| asked.contents).map(|(_, group)| tree.node(group.largest)))?;
    let extent =
        |opened, first_width| Extent { opened, depth: 40, widths: [first_width, 12], contents: asked.contents };
    for (number, (holder, group)) in holders.iter_mut().enumerate() {
        holder.sites = placed.as_ref().map(|placed| placed.sites(group, tree));
        holder.contents = texts.get(&tree.node(group.largest)).cloned();
        if asked.page && number < PAGE_HOLDERS {
            holder.tree = Some(branch(group, extent(10 + 400 / (number + 1), 30), grouper)?);
        }
    }
    let children = match &asked.children {
        _ if asked.page => Some(branch(&grouper.top()?, extent(2000, 200), grouper)?),
        Some(which) => Some(children(which, &holders, asked, grouper)?),
        None => None,
    };

    let (objects, bytes) = (u64::from(tree.end(0) - 1), tree.retained_bytes(0));
    let strengths = tree.strengths().filter(|(_, places)| !places.is_empty());
    Ok(Report {
        source: source.to_owned(),
        taken_unix_millis: graph.index.unix_millis,
        layout: graph.layout.to_string(),
        complete: graph.index.damage.is_empty(),
        notes: notes(graph, samples),
        objects,
        bytes,
        bytes_by_strength: strengths.map(|(strength, places)| (strength, tree.bytes(places))).collect(),
        unreachable_objects: graph.bound() as u64 - 1 - objects,
        unreachable_bytes: all_bytes - bytes,
        holders: holders.into_iter().map(|(holder, _)| holder).collect(),
        classes: histogram.rows(grouper),
        children,
        paths: asked.paths.as_ref().map(|class| histogram.paths_to(class, grouper, &paths)).transpose()?,
        threads: (asked.threads || asked.page).then(|| threads(grouper, &paths)).transpose()?,
        loaders: (asked.loaders || asked.page).then(|| histogram.loaders(grouper, &paths)).transpose()?,
    })
}

/// The branch's link is the number of the holder or child, and its class has the way there before it.
fn children(which: &str, holders: &[(Holder, Group)], asked: &Questions, grouper: Grouper) -> Result<Branch> {
    let numbers: Option<Vec<usize>> =
        which.trim().trim_matches(['#', '.']).split('.').map(|part| part.parse().ok()).collect();
    let by_path = || {
        let pattern = Pattern::new(&which.replace("->", "→"));
        let fits = |holder: &Holder| pattern.matches(&holder.path) || pattern.matches(&holder.steps.join(" → "));
        vec![holders.iter().position(|(holder, _)| fits(holder)).map_or(0, |place| place + 1)]
    };
    let numbers = numbers.unwrap_or_else(by_path);
    let no_such =
        || Error::NoSuch(format!("there is no holder {which}; give a number from the report, or a part of a path"));
    let (holder, group) = holders.get(numbers[0].wrapping_sub(1)).ok_or_else(no_such)?;
    let mut below: Option<Group> = None;
    for &number in &numbers[1..] {
        let parent = below.as_ref().unwrap_or(group);
        let mut children = grouper.children(parent, &grouper.summarise_children(parent), number)?;
        below = Some(children.pop().filter(|_| children.len() + 1 == number).ok_or_else(no_such)?);
    }
    let widths = [asked.rows.unwrap_or(usize::MAX), 4];
    let branch = branch(
        below.as_ref().unwrap_or(group),
        Extent { opened: 8, depth: 3, widths, contents: asked.contents },
        grouper,
    )?;
    let number = numbers.iter().map(usize::to_string).collect::<Vec<_>>().join(".");
    Ok(Branch { link: format!("{number} {}", holder.path), ..branch })
}

fn notes(graph: &Graph, samples: Option<&Samples>) -> Vec<String> {
    let (index, mut notes) = (&graph.index, Vec::new());
    if !index.damage.is_empty() {
        let lost =
            (graph.dangling > 0).then(|| format!("{} references lead nowhere", human_count(graph.dangling as f64)));
        let damage = index.damage.iter().cloned().chain(lost).collect::<Vec<_>>().join("; ");
        notes
            .push(format!("The dump is incomplete: {damage}. Sizes may be too small, and paths may lack their start."));
    }
    if index.shortened_arrays > 0 {
        notes.push(format!(
            "A dump cuts arrays off at 4 GiB, so {} of them are larger than shown.",
            index.shortened_arrays
        ));
    }
    if graph.classes.iter().any(|class| *class.name == *"java.lang.VirtualThread") && graph.roots.threads.len() > 1000 {
        notes.push("A dump leaves out the size of virtual threads' stacks, but not the objects on them.".to_owned());
    }
    if samples.is_some_and(|samples| samples.pins.late_start) {
        notes.push("The agent came late, so objects from before then have no lines.".to_owned());
    }
    if samples.is_some_and(|samples| graph.roots.pinned.len() < references(&samples.pins).len()) {
        notes.push("The dump began after the agent had let go of its samples, so lines are missing.".to_owned());
    }
    notes
}
