//! Which rows a report has.

use heapmon_model::choice::choice;
use heapmon_model::pattern::Pattern;
use heapmon_model::profile::Labels;

use super::label_filter::LabelFilter;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Grouping {
    #[default]
    Line,
    Method,
    /// By each of the chosen methods on a stack, with all that is allocated beneath it. Such rows may overlap.
    Caller,
    Class,
    /// By site: the whole stack and the class.
    Stack,
    Thread,
    /// By the value of the query's key, or by all labels.
    Label,
}

impl Grouping {
    const ALL: [Self; 7] =
        [Self::Line, Self::Method, Self::Caller, Self::Class, Self::Stack, Self::Thread, Self::Label];

    pub fn name(self) -> &'static str {
        match self {
            Self::Line => "line",
            Self::Method => "method",
            Self::Caller => "caller",
            Self::Class => "class",
            Self::Stack => "stack",
            Self::Thread => "thread",
            Self::Label => "label",
        }
    }

    pub fn parse(name: &str) -> Result<Self, String> {
        choice(name, &Self::ALL.map(|grouping| (grouping.name(), grouping)))
    }

    /// Whether a row stands for a method, whatever the line.
    pub fn is_by_method(self) -> bool {
        matches!(self, Self::Method | Self::Caller)
    }
}

/// The default is a row for every line of the user's own code.
#[derive(Debug, Clone, Default)]
pub struct Query {
    pub by: Grouping,
    /// The methods that [`Grouping::Caller`] gives a row. Empty means all of the user's.
    pub callers: Vec<Pattern>,
    /// The key that [`Grouping::Label`] goes by. `None` is all of them.
    pub label_key: Option<String>,
    pub labels: Vec<LabelFilter>,
    /// Charge the innermost frame, whoever's it is.
    pub innermost: bool,
    /// Keep only what has a frame, a class or a thread that matches one of these. Empty keeps all.
    pub filters: Vec<Pattern>,
    /// Leave out what has a frame, a class or a thread that matches one of these.
    pub excludes: Vec<Pattern>,
    /// `leaks` applies this itself, since it judges by all ages. For the rest, `drop_younger` has been called.
    pub min_age_millis: Option<u64>,
    /// How many rows to show. `None` is all.
    pub limit: Option<usize>,
}

impl Query {
    /// Whether some of a view may be in no row.
    pub fn is_filtered(&self) -> bool {
        !self.filters.is_empty() || !self.excludes.is_empty() || !self.labels.is_empty() || self.by == Grouping::Caller
    }

    /// Of a site's labels, those that name its row.
    pub fn row_labels(&self, labels: &Labels) -> Labels {
        match (self.by, &self.label_key) {
            (Grouping::Label, Some(key)) => [(&**key, labels.value(key))].into_iter().collect(),
            (Grouping::Label, None) => labels.clone(),
            _ => Labels::default(),
        }
    }
}
