//! Finds the lines of one build in the next, after edits have moved them.
//!
//! A profile has no source text. It does show what each line allocates and calls, and an edit shifts all that follows
//! it by one amount. So each file's lines are aligned as `diff` aligns text: in order, alike with alike, and with as few
//! changes of shift as will do.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use heapmon_model::names::package_name;
use heapmon_model::profile::{Frame, FrameKind, Profile, View};

use super::diff::is_same_run;

/// A pair of lines scores from 1 to 3 if they do the same, by how alike their bytes are.
const UNRELATED_SCORE: f64 = 0.1;
/// A line with few samples may be missing from a profile by chance, so it cannot pay for a change of shift alone.
const FEW_SAMPLES: u64 = 5;
const FEW_SAMPLES_SCORE: f64 = 0.25;
const SHIFT_COST: f64 = 0.6;
/// Edits seldom cancel exactly. Between lines that have stayed, another line is other code.
const RETURN_COST: f64 = 3.0;
/// Of lines before times lines after. It bounds the time for a file.
const MAX_PAIRS: usize = 1 << 24;

/// Gives the frames of `before` the lines that they have in `after`. Returns how many have moved.
///
/// In a file where any has, those that are not found are said to be in `old Name.java`, so they join no other row.
pub fn line_up_moved(before: &mut Profile, after: &Profile) -> usize {
    if is_same_run(&before.meta, &after.meta) {
        return 0;
    }
    let mut changed: HashMap<Frame, Frame> = HashMap::default();
    let mut moved = 0;
    let new_files = files(after);
    for (file, old) in files(before) {
        let Some(new) = new_files.get(&file).filter(|new| old.len() * new.len() <= MAX_PAIRS) else { continue };
        let found = find(&old, new);
        let count = found.iter().filter(|(old, new)| old != new).count();
        for line in old.iter().filter(|_| count > 0) {
            let gone = || Frame { file: format!("old {}", line.frame.file).into(), ..line.frame.clone() };
            changed.insert(line.frame.clone(), found.get(line.frame).map_or_else(gone, |&frame| frame.clone()));
        }
        moved += count;
    }
    for frame in &mut before.frames {
        if let Some(new) = changed.get(frame) {
            *frame = new.clone();
        }
    }
    moved
}

struct Line<'a> {
    frame: &'a Frame,
    method: Cow<'a, str>,
    /// The classes that it allocates and the methods that it calls.
    targets: BTreeSet<Cow<'a, str>>,
    /// Allocated at it and beneath it, per operation where those are known.
    bytes: f64,
    samples: u64,
}

/// By package and name, each in the order of its lines.
fn files(profile: &Profile) -> HashMap<(&str, &str), Vec<Line<'_>>> {
    let names: Vec<Cow<str>> = profile.frames.iter().map(|frame| without_numbers(&frame.function)).collect();
    let operations = profile.meta.operations.unwrap_or(1).max(1) as f64;
    let mut lines: HashMap<&Frame, Line> = HashMap::default();
    for site in &profile.sites {
        let amount = site.total(if site.is_native() { View::NativeAlloc } else { View::Alloc });
        let class = without_numbers(&site.class);
        let targets = [&class].into_iter().chain(site.stack.iter().map(|id| &names[id.index()]));
        for (id, target) in site.stack.iter().zip(targets) {
            let frame = profile.frame(*id);
            if frame.kind == FrameKind::Java && frame.line > 0 {
                let method = || names[id.index()].clone();
                let new = || Line { frame, method: method(), targets: BTreeSet::new(), bytes: 0.0, samples: 0 };
                let line = lines.entry(frame).or_insert_with(new);
                line.targets.insert(target.clone());
                line.bytes += amount.bytes.abs() / operations;
                line.samples = line.samples.saturating_add(amount.samples);
            }
        }
    }
    let mut files: HashMap<_, Vec<Line>> = HashMap::default();
    for (frame, line) in lines {
        files.entry((package_name(frame.class()), &*frame.file)).or_default().push(line);
    }
    files.values_mut().for_each(|lines| lines.sort_by_key(|line| (line.frame.line, &line.frame.function)));
    files
}

/// A new lambda or anonymous class renumbers those after it: `lambda$run$3` and `Main$2`.
fn without_numbers(name: &str) -> Cow<'_, str> {
    match name.split_once('$') {
        None => name.into(),
        Some((first, rest)) => {
            let parts = rest.split('$').map(|part| part.trim_start_matches(|c: char| c.is_ascii_digit()));
            [first].into_iter().chain(parts).collect::<Vec<_>>().join("$").into()
        }
    }
}

fn find<'a, 'b>(old: &[Line<'a>], new: &[Line<'b>]) -> HashMap<&'a Frame, &'b Frame> {
    let in_order = align(&Vec::from_iter(old), &Vec::from_iter(new));
    // A method that has changed places with another is out of that order, and is aligned by itself.
    let mut methods: BTreeMap<&str, (Vec<&Line>, Vec<&Line>)> = BTreeMap::new();
    old.iter().for_each(|line| methods.entry(&line.method).or_default().0.push(line));
    new.iter().for_each(|line| methods.entry(&line.method).or_default().1.push(line));
    for (line, _) in &in_order {
        methods.remove(&*line.method);
    }
    let out_of_order = methods.values().flat_map(|(old, new)| align(old, new));
    in_order.iter().copied().chain(out_of_order).map(|(old, new)| (old.frame, new.frame)).collect()
}

/// The best alignment that ends in one pair.
#[derive(Clone, Copy)]
struct Chain {
    score: f64,
    pair: (usize, usize),
    previous: Option<usize>,
}

fn align<'l, 'a, 'b>(old: &[&'l Line<'a>], new: &[&'l Line<'b>]) -> Vec<(&'l Line<'a>, &'l Line<'b>)> {
    let mut chains: Vec<Chain> = Vec::new();
    // Of the chains through earlier old lines: the best that ends before each new line, and the best with each shift.
    let mut best_before: Vec<Option<usize>> = vec![None; new.len() + 1];
    let mut best_with_shift: HashMap<i64, usize> = HashMap::default();
    let shift = |(i, j): (usize, usize)| i64::from(new[j].frame.line) - i64::from(old[i].frame.line);
    for (i, line) in old.iter().enumerate() {
        let first_of_row = chains.len();
        for j in (0..new.len()).filter(|&j| line.method == new[j].method) {
            let own_shift = shift((i, j));
            let (start_cost, change_cost) = if own_shift == 0 { (0.0, RETURN_COST) } else { (SHIFT_COST, SHIFT_COST) };
            let same = best_with_shift.get(&own_shift).copied().filter(|&at| chains[at].pair.1 < j);
            let onwards =
                [same.map(|at| (chains[at].score, at)), best_before[j].map(|at| (chains[at].score - change_cost, at))];
            let (score, previous) = onwards
                .into_iter()
                .flatten()
                .fold((-start_cost, None), |best, (score, at)| if score > best.0 { (score, Some(at)) } else { best });
            chains.push(Chain { score: score + likeness(line, new[j]), pair: (i, j), previous });
        }
        for (at, chain) in chains.iter().enumerate().skip(first_of_row) {
            let is_better = |other: usize| chain.score > chains[other].score;
            let best = best_with_shift.entry(shift(chain.pair)).or_insert(at);
            *best = if is_better(*best) { at } else { *best };
            best_before[chain.pair.1 + 1..]
                .iter_mut()
                .take_while(|best| best.is_none_or(is_better))
                .for_each(|best| *best = Some(at));
        }
    }
    let last = best_before[new.len()].filter(|&at| chains[at].score > 0.0);
    let path = std::iter::successors(last, |&at| chains[at].previous);
    path.map(|at| (old[chains[at].pair.0], new[chains[at].pair.1])).collect()
}

fn likeness(old: &Line, new: &Line) -> f64 {
    if old.targets.is_disjoint(&new.targets) {
        UNRELATED_SCORE
    } else if old.samples.min(new.samples) < FEW_SAMPLES {
        FEW_SAMPLES_SCORE
    } else {
        1.0 + 2.0 * old.bytes.min(new.bytes) / old.bytes.max(new.bytes).max(f64::MIN_POSITIVE)
    }
}
