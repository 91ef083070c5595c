//! Filtering sites and gathering them into the rows of a report.

use std::ops::AddAssign;

use foldhash::HashMap;
use heapmon_model::choice::choice;
use heapmon_model::names::simple_name;
use heapmon_model::profile::{Frame, FrameId, first_user_frame};

use super::unattributed::{Loss, Unattributed};
use super::{Align, Cell, Pattern, Table, Tone};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Grouping {
    #[default]
    Line,
    Method,
    Class,
    /// By site: the whole stack and the class.
    Stack,
    Thread,
}

impl Grouping {
    const ALL: [Self; 5] = [Self::Line, Self::Method, Self::Class, Self::Stack, Self::Thread];

    pub fn name(self) -> &'static str {
        match self {
            Self::Line => "line",
            Self::Method => "method",
            Self::Class => "class",
            Self::Stack => "stack",
            Self::Thread => "thread",
        }
    }

    pub fn parse(name: &str) -> Result<Self, String> {
        choice(name, &Self::ALL.map(|grouping| (grouping.name(), grouping)))
    }
}

/// Which rows a report has. The default is every line, with the JDK's frames charged to their caller.
#[derive(Debug, Clone, Default)]
pub struct Query {
    pub by: Grouping,
    /// Charge the innermost frame, even if it is the JDK's.
    pub innermost: bool,
    /// Keep only what has a frame, a class or a thread that matches one of these. Empty keeps all.
    pub filters: Vec<Pattern>,
    /// Leave out what has a frame, a class or a thread that matches one of these.
    pub excludes: Vec<Pattern>,
    /// How many rows to show. `None` is all.
    pub limit: Option<usize>,
}

impl Query {
    pub fn is_filtered(&self) -> bool {
        !self.filters.is_empty() || !self.excludes.is_empty()
    }
}

/// What can be added up and ranked.
pub trait Amount: Default + AddAssign {
    fn rank(&self) -> f64;
}

/// What one thread has at one site.
pub struct Part<'a, T> {
    pub stack: &'a [FrameId],
    pub class: &'a str,
    pub thread: &'a str,
    pub amount: T,
}

/// One row of a report.
#[derive(Debug, Clone, PartialEq)]
pub struct Group<'a, T> {
    /// Innermost first: all of them by stack, the charged one by line and by method, and otherwise none.
    pub stack: &'a [FrameId],
    /// The class with the largest amount.
    pub class: &'a str,
    pub other_classes: usize,
    /// Empty unless the grouping is by thread.
    pub thread: &'a str,
    pub amount: T,
}

#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    Line(Option<&'a Frame>),
    Name(&'a str),
    Stack(&'a [FrameId], &'a str),
}

/// The groups that pass the filters, largest first: those within the limit, and the rest. Then what may
/// be in the wrong group, or on the wrong side of a filter, for lack of a name.
///
/// Equals stay in the order of `parts`.
pub fn gather<'a, T: Amount>(
    frames: &'a [Frame],
    parts: impl Iterator<Item = Part<'a, T>>,
    query: &Query,
) -> (Vec<Group<'a, T>>, Vec<Group<'a, T>>, Unattributed) {
    let (mut filters, mut excludes) = (Matcher::new(&query.filters, frames), Matcher::new(&query.excludes, frames));
    let mut groups: Vec<Group<T>> = Vec::new();
    let mut places = HashMap::default();
    let mut class_ranks: HashMap<(usize, &str), f64> = HashMap::default();
    let mut unattributed = Unattributed::default();
    for part in parts {
        let (is_wanted, is_excluded) = (filters.matches(&part), excludes.matches(&part));
        if is_excluded == Some(true) {
            continue;
        }
        // A name that is missing might have matched.
        let loss = if [is_wanted, is_excluded].contains(&Some(false)) {
            Loss::of_thread(part.thread).or_else(|| Loss::of_site(frames, part.stack, part.class))
        } else {
            Loss::of_thread(part.thread).filter(|_| query.by == Grouping::Thread)
        };
        loss.into_iter().for_each(|loss| unattributed.add(loss, part.amount.rank().abs()));
        if is_wanted == Some(false) {
            continue;
        }
        let (key, stack, thread) = key(frames, &part, query);
        let place = *places.entry(key).or_insert_with(|| {
            groups.push(Group { stack, class: part.class, other_classes: 0, thread, amount: T::default() });
            groups.len() - 1
        });
        if !matches!(query.by, Grouping::Stack | Grouping::Class) {
            *class_ranks.entry((place, part.class)).or_default() += part.amount.rank().abs();
        }
        groups[place].amount += part.amount;
    }
    name_largest_classes(&mut groups, class_ranks);
    groups.sort_by(|a, b| b.amount.rank().total_cmp(&a.amount.rank()));
    let rest = groups.split_off(query.limit.unwrap_or(usize::MAX).min(groups.len()));
    (groups, rest, unattributed)
}

/// What a part is grouped under, and the frames and the thread that its group shows.
fn key<'a, T>(frames: &'a [Frame], part: &Part<'a, T>, query: &Query) -> (Key<'a>, &'a [FrameId], &'a str) {
    match query.by {
        Grouping::Stack => (Key::Stack(part.stack, part.class), part.stack, ""),
        Grouping::Class => (Key::Name(part.class), &[], ""),
        Grouping::Thread => (Key::Name(part.thread), &[], part.thread),
        Grouping::Line | Grouping::Method => {
            let position = if query.innermost { 0 } else { first_user_frame(frames, part.stack) };
            let charged = part.stack.get(position..=position).unwrap_or_default();
            let frame = charged.first().map(|id| &frames[id.index()]);
            let method = || Key::Name(frame.map_or("", |frame| &frame.function));
            (if query.by == Grouping::Line { Key::Line(frame) } else { method() }, charged, "")
        }
    }
}

fn name_largest_classes<'a, T>(groups: &mut [Group<'a, T>], class_ranks: HashMap<(usize, &'a str), f64>) {
    let mut largest: Vec<Option<f64>> = vec![None; groups.len()];
    for ((place, class), rank) in class_ranks {
        let group = &mut groups[place];
        group.other_classes += usize::from(largest[place].is_some());
        if largest[place].is_none_or(|most| rank > most || (rank == most && class < group.class)) {
            (largest[place], group.class) = (Some(rank), class);
        }
    }
}

/// Tries patterns on each name only once.
struct Matcher<'a, 'q> {
    patterns: &'q [Pattern],
    frames: Vec<bool>,
    names: HashMap<&'a str, bool>,
}

impl<'a, 'q> Matcher<'a, 'q> {
    fn new(patterns: &'q [Pattern], frames: &[Frame]) -> Self {
        let frames = frames.iter().map(|frame| patterns.iter().any(|pattern| pattern.matches(&frame.to_string())));
        Self { patterns, frames: frames.collect(), names: HashMap::default() }
    }

    /// `None` if there are no patterns.
    fn matches<T>(&mut self, part: &Part<'a, T>) -> Option<bool> {
        let Self { patterns, frames, names } = self;
        let name_matches =
            |name| *names.entry(name).or_insert_with(|| patterns.iter().any(|pattern| pattern.matches(name)));
        (!patterns.is_empty()).then(|| {
            part.stack.iter().any(|id| frames[id.index()]) || [part.class, part.thread].into_iter().any(name_matches)
        })
    }
}

impl<T> Group<'_, T> {
    /// The frames as a report shows them: by method without file and line.
    pub fn frame_names(&self, frames: &[Frame], by: Grouping) -> impl Iterator<Item = String> {
        let name =
            move |frame: &Frame| if by == Grouping::Method { frame.function.to_string() } else { frame.to_string() };
        self.stack.iter().map(move |id| name(&frames[id.index()]))
    }
}

/// A table whose columns are figures and then the names of groups.
pub struct GroupTable<'a> {
    frames: &'a [Frame],
    by: Grouping,
    pub table: Table,
}

impl<'a> GroupTable<'a> {
    pub fn new(figures: &[(&str, Align)], frames: &'a [Frame], by: Grouping) -> Self {
        let last = by.name().to_uppercase();
        let names: &[&str] = if by == Grouping::Class { &["CLASS"] } else { &["CLASS", &last] };
        let columns: Vec<_> = figures.iter().copied().chain(names.iter().map(|&name| (name, Align::Left))).collect();
        Self { frames, by, table: Table::new(&columns) }
    }

    fn row<T>(&mut self, figures: impl IntoIterator<Item = Cell>, group: &Group<T>) {
        let or_unknown = |name: &str| if name.is_empty() { Tone::Faint.cell("[unknown]") } else { name.into() };
        // Beside a line, the package would only make the table too wide for a terminal.
        let is_beside_code = matches!(self.by, Grouping::Line | Grouping::Method);
        let class = if is_beside_code { simple_name(group.class) } else { group.class };
        let class = match group.other_classes {
            0 => or_unknown(class),
            others => format!("{class} +{others}").into(),
        };
        let mut frames = group.frame_names(self.frames, self.by);
        let place = or_unknown(frames.next().as_deref().unwrap_or(group.thread));
        self.table.row(figures.into_iter().chain([class]).chain((self.by != Grouping::Class).then_some(place)));
        frames.for_each(|caller| self.table.continuation(Tone::Faint.cell(caller)));
    }

    /// Adds a row for each of `groups`, and one for all of `rest`. `figures` adds up the groups that it is given.
    pub fn fill<T, F>(&mut self, groups: &[Group<T>], rest: &[Group<T>], figures: impl Fn(&[Group<T>]) -> F)
    where
        F: IntoIterator<Item = Cell>,
    {
        for group in groups {
            self.row(figures(std::slice::from_ref(group)), group);
        }
        if !rest.is_empty() {
            self.table.row(figures(rest).into_iter().chain([Tone::Faint.cell(format!("({} more)", rest.len()))]));
        }
    }
}
