//! Whether a site passes a query's filters, and which rows it belongs to.

use foldhash::HashMap;
use heapmon_model::pattern::Pattern;
use heapmon_model::profile::markers::OTHER_LABEL;
use heapmon_model::profile::{Attribution, Frame, FrameId, Labels, OwnCode, Owner, Profile, Site};

use super::label_filter::LabelFilter;
use super::query::{Grouping, Query};
use super::unattributed::Loss;

/// Equal for all that belongs to one row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key<'a> {
    Line(Option<&'a Frame>),
    Name(&'a str),
    Stack(&'a [FrameId], &'a str),
    Labels(&'a Labels),
}

pub struct Grouper<'a> {
    frames: &'a [Frame],
    pub attribution: Attribution,
    by: Grouping,
    innermost: bool,
    /// For each frame, whether it gets a row by caller.
    is_caller: Vec<bool>,
    filters: Matcher<'a>,
    excludes: Matcher<'a>,
    label_key: Option<String>,
    label_filters: Vec<LabelFilter>,
}

impl<'a> Grouper<'a> {
    pub fn new(frames: &'a [Frame], own_code: &OwnCode, query: &Query) -> Self {
        let attribution = Attribution::new(frames, own_code);
        Self {
            frames,
            by: query.by,
            innermost: query.innermost,
            is_caller: if query.by == Grouping::Caller {
                callers(frames, &attribution, &query.callers)
            } else {
                vec![]
            },
            filters: Matcher::new(&query.filters, frames),
            excludes: Matcher::new(&query.excludes, frames),
            label_key: query.label_key.clone(),
            label_filters: query.labels.clone(),
            attribution,
        }
    }

    /// Whether the query has filters that leave nothing of a profile, in any view. A slip of the pen does that.
    pub fn leaves_nothing(profile: &'a Profile, query: &Query) -> bool {
        let mut grouper = Self::new(&profile.frames, &profile.meta.own_code, query);
        let has_row = |site: &'a Site| {
            site.rows.iter().any(|row| grouper.admits(&site.stack, &site.class, &row.thread, &site.labels).0)
                && !grouper.rows(&site.stack, &site.class, "", &site.labels).is_empty()
        };
        query.is_filtered() && !profile.sites.iter().any(has_row)
    }

    /// Whether it passes the filters, and the lost name that might have changed that or its row.
    pub fn admits(
        &mut self,
        stack: &[FrameId],
        class: &'a str,
        thread: &'a str,
        labels: &Labels,
    ) -> (bool, Option<Loss>) {
        let (passes, loss) = self.admits_names(stack, class, thread);
        let has_labels = LabelFilter::all_pass(&self.label_filters, labels);
        let is_row_folded = || match &self.label_key {
            Some(key) => labels.value(key) == OTHER_LABEL,
            None => labels.iter().any(|(_, value)| value == OTHER_LABEL),
        };
        let is_in_doubt = self.label_filters.iter().any(|filter| filter.cannot_judge(labels))
            || has_labels && self.by == Grouping::Label && is_row_folded();
        (passes && has_labels, loss.filter(|_| has_labels).or((passes && is_in_doubt).then_some(Loss::Label)))
    }

    fn admits_names(&mut self, stack: &[FrameId], class: &'a str, thread: &'a str) -> (bool, Option<Loss>) {
        let stack = self.attribution.essential(stack);
        let [is_wanted, is_excluded] =
            [&mut self.filters, &mut self.excludes].map(|matcher| matcher.matches(stack, [class, thread]));
        let lost_frames = || Loss::of_site(self.frames, stack, class);
        let loss = match self.by {
            _ if is_excluded == Some(true) => None,
            _ if [is_wanted, is_excluded].contains(&Some(false)) => Loss::of_thread(thread).or_else(lost_frames),
            Grouping::Thread => Loss::of_thread(thread),
            Grouping::Caller => lost_frames(),
            // The user's line may be among the frames that are lost.
            Grouping::Line | Grouping::Method if !self.innermost => {
                lost_frames().filter(|_| self.names_a_library(stack))
            }
            _ => None,
        };
        (is_excluded != Some(true) && is_wanted != Some(false), loss)
    }

    /// The key of each row that it belongs to, and the frames that the row shows.
    ///
    /// That is one row, but by caller it is any number, innermost first.
    pub fn rows(
        &self,
        stack: &'a [FrameId],
        class: &'a str,
        thread: &'a str,
        labels: &'a Labels,
    ) -> Vec<(Key<'a>, &'a [FrameId])> {
        let stack = self.attribution.essential(stack);
        let method = |frame: &[FrameId]| Key::Name(frame.first().map_or("", |id| &self.frames[id.index()].function));
        let charged = || {
            let position = if self.innermost { 0 } else { self.attribution.line(stack) };
            stack.get(position..=position).unwrap_or_default()
        };
        match self.by {
            Grouping::Stack => vec![(Key::Stack(self.attribution.stable(stack), class), stack)],
            Grouping::Class => vec![(Key::Name(class), &[])],
            Grouping::Thread => vec![(Key::Name(thread), &[])],
            Grouping::Label => {
                vec![(self.label_key.as_ref().map_or(Key::Labels(labels), |key| Key::Name(labels.value(key))), &[])]
            }
            Grouping::Line => {
                let frame = charged();
                vec![(Key::Line(frame.first().map(|id| &self.frames[id.index()])), frame)]
            }
            Grouping::Method => vec![(method(charged()), charged())],
            Grouping::Caller => {
                let mut rows = Vec::new();
                for frame in stack.chunks(1).filter(|frame| self.is_caller[frame[0].index()]) {
                    // A method that recurses counts once.
                    if rows.iter().all(|&(key, _)| key != method(frame)) {
                        rows.push((method(frame), frame));
                    }
                }
                rows
            }
        }
    }

    fn names_a_library(&self, stack: &[FrameId]) -> bool {
        self.attribution.line_frame(stack).is_some_and(|line| self.attribution.owner(line) == Owner::Library)
    }

    /// The library's frame that goes beside the row's own.
    pub fn via(&self, stack: &[FrameId]) -> Option<FrameId> {
        let names_a_line = matches!(self.by, Grouping::Line | Grouping::Method) && !self.innermost;
        names_a_line.then(|| self.attribution.via(stack)).flatten()
    }
}

/// A pattern such as `Handler` means the user's handlers if there are any, and not also all of a framework's.
fn callers(frames: &[Frame], attribution: &Attribution, patterns: &[Pattern]) -> Vec<bool> {
    let owner = |index: usize| attribution.owner(FrameId(index as u32));
    if patterns.is_empty() {
        let best = (0..frames.len()).map(owner).min();
        return (0..frames.len()).map(|index| Some(owner(index)) == best).collect();
    }
    let mut is_caller = vec![false; frames.len()];
    for choice in patterns.iter().flat_map(Pattern::choices) {
        let found: Vec<usize> = (0..frames.len()).filter(|&index| choice.matches(&frames[index].function)).collect();
        let has_own = found.iter().any(|&index| owner(index) == Owner::User);
        for index in found.into_iter().filter(|&index| !has_own || owner(index) == Owner::User) {
            is_caller[index] = true;
        }
    }
    is_caller
}

/// Tries patterns on each name only once.
struct Matcher<'a> {
    patterns: Vec<Pattern>,
    frames: Vec<bool>,
    names: HashMap<&'a str, bool>,
}

impl<'a> Matcher<'a> {
    fn new(patterns: &[Pattern], frames: &[Frame]) -> Self {
        // The second is how the page prints a line.
        let names = |frame: &Frame| [frame.to_string(), format!("{}:{}", frame.function, frame.line)];
        let matches = |frame| patterns.iter().any(|pattern| names(frame).iter().any(|name| pattern.matches(name)));
        let frames = frames.iter().map(matches);
        Self { patterns: patterns.to_vec(), frames: frames.collect(), names: HashMap::default() }
    }

    /// `None` if there are no patterns.
    fn matches(&mut self, stack: &[FrameId], others: [&'a str; 2]) -> Option<bool> {
        let Self { patterns, frames, names } = self;
        let name_matches =
            |name| *names.entry(name).or_insert_with(|| patterns.iter().any(|pattern| pattern.matches(name)));
        (!patterns.is_empty())
            .then(|| stack.iter().any(|id| frames[id.index()]) || others.into_iter().any(name_matches))
    }
}
