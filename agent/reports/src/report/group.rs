//! Gathering sites into the rows of a report.

use std::hash::Hash;
use std::ops::AddAssign;

use foldhash::HashMap;
use heapmon_model::profile::{Frame, FrameId, Labels, OwnCode};

use super::grouper::Grouper;
use super::query::{Grouping, Query};
use super::unattributed::Unattributed;

/// What can be added up and ranked.
pub trait Amount: Default + Clone + AddAssign {
    fn rank(&self) -> f64;

    /// The bytes, if one figure can stand for it.
    fn plain_bytes(&self) -> Option<f64> {
        None
    }
}

/// What one thread has at one site.
pub struct Part<'a, T> {
    pub stack: &'a [FrameId],
    pub class: &'a str,
    pub thread: &'a str,
    pub labels: &'a Labels,
    pub amount: T,
}

/// One row of a report.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Group<'a, T> {
    /// Innermost first: all of them by stack, the charged one by line, method and caller, and otherwise none.
    pub stack: &'a [FrameId],
    /// The class with the largest amount.
    pub class: &'a str,
    pub other_classes: usize,
    /// Of the library's methods that allocated on the row's behalf, the one with the largest amount.
    pub via: Option<&'a str>,
    pub other_vias: usize,
    /// Empty unless the grouping is by thread.
    pub thread: &'a str,
    /// Empty unless the grouping is by label.
    pub labels: Labels,
    pub amount: T,
    /// By caller, the part of `amount` that is beneath no other row's method. Otherwise all of it.
    pub exclusive: T,
}

impl<T> Group<'_, T> {
    /// The frames as a report shows them: by method without file and line.
    pub fn frame_names(&self, frames: &[Frame], by: Grouping) -> impl Iterator<Item = String> {
        let name = move |frame: &Frame| if by.is_by_method() { frame.function.to_string() } else { frame.to_string() };
        self.stack.iter().map(move |id| name(&frames[id.index()]))
    }
}

/// All that is in `groups`, counted once where they overlap.
pub fn total<'g, 'a: 'g, T: Amount + 'g>(groups: impl IntoIterator<Item = &'g Group<'a, T>>) -> T {
    let mut total = T::default();
    groups.into_iter().for_each(|group| total += group.exclusive.clone());
    total
}

/// The groups that pass the filters, largest first: those within the limit, and the rest. Then what may
/// be in the wrong group, or on the wrong side of a filter, for lack of a name.
///
/// Equals stay in the order of `parts`.
pub fn gather<'a, T: Amount>(
    frames: &'a [Frame],
    own_code: &OwnCode,
    parts: impl Iterator<Item = Part<'a, T>>,
    query: &Query,
) -> (Vec<Group<'a, T>>, Vec<Group<'a, T>>, Unattributed) {
    let mut grouper = Grouper::new(frames, own_code, query);
    let mut groups: Vec<Group<T>> = Vec::new();
    let mut places = HashMap::default();
    let (mut classes, mut vias) = (Ranking::default(), Ranking::default());
    let mut unattributed = Unattributed::default();
    for Part { stack, class, thread, labels, amount } in parts {
        let (passes, loss) = grouper.admits(stack, class, thread, labels);
        let rank = amount.rank().abs();
        loss.into_iter().for_each(|loss| unattributed.add(loss, rank));
        if !passes {
            continue;
        }
        let via = grouper.via(stack).map(|id| &*frames[id.index()].function);
        for (depth, (key, stack)) in grouper.rows(stack, class, thread, labels).into_iter().enumerate() {
            let place = *places.entry(key).or_insert_with(|| {
                let thread = if query.by == Grouping::Thread { thread } else { "" };
                groups.push(Group { stack, class, thread, labels: query.row_labels(labels), ..Group::default() });
                groups.len() - 1
            });
            if !matches!(query.by, Grouping::Stack | Grouping::Class) {
                classes.add(place, class, rank);
                vias.add(place, via, rank);
            }
            if depth == 0 {
                groups[place].exclusive += amount.clone();
            }
            groups[place].amount += amount.clone();
        }
    }
    for (place, (class, others)) in classes.largest() {
        (groups[place].class, groups[place].other_classes) = (class, others);
    }
    for (place, (via, others)) in vias.largest() {
        (groups[place].via, groups[place].other_vias) = (via, others);
    }
    groups.sort_by(|a, b| b.amount.rank().total_cmp(&a.amount.rank()));
    let rest = groups.split_off(query.limit.unwrap_or(usize::MAX).min(groups.len()));
    (groups, rest, unattributed)
}

/// The amounts of the names within each group.
#[derive(Default)]
struct Ranking<N>(HashMap<(usize, N), f64>);

impl<N: Copy + Ord + Hash> Ranking<N> {
    fn add(&mut self, place: usize, name: N, rank: f64) {
        *self.0.entry((place, name)).or_default() += rank;
    }

    /// For each group its largest name, and how many others it has.
    fn largest(self) -> Vec<(usize, (N, usize))> {
        let mut all: Vec<_> = self.0.into_iter().collect();
        all.sort_unstable_by(|((a, a_name), a_rank), ((b, b_name), b_rank)| {
            a.cmp(b).then(b_rank.total_cmp(a_rank)).then(a_name.cmp(b_name))
        });
        all.chunk_by(|a, b| a.0.0 == b.0.0).map(|names| (names[0].0.0, (names[0].0.1, names.len() - 1))).collect()
    }
}
