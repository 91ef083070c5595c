//! The report on a [`Diff`]: its rows, its total and its gate.

mod json;
mod text;

use heapmon_model::profile::{Estimate, Profile, View};

use super::gate::{Evidence, Gate, Limit, Outcome};
use super::group::{self, Part, gather};
use super::native_sides::tracks_native;
use super::operations::operations;
use super::unattributed::Unattributed;
use super::{Change, Diff, Group, Grouper, Grouping, Query, notes};

/// Figures are per operation if both profiles know their operations.
pub struct Changes<'a> {
    before: &'a Profile,
    after: &'a Profile,
    diff: &'a Diff,
    by: Grouping,
    /// Largest first, whatever the sign, with proved changes before the others, up to the query's limit.
    pub groups: Vec<Group<'a, Change>>,
    /// The groups past the limit.
    pub rest: Vec<Group<'a, Change>>,
    pub unattributed: Unattributed,
    pub gate: Option<Gate>,
    operations: Option<[f64; 2]>,
    moved_lines: usize,
    is_filtered: bool,
    matches_nothing: bool,
    native: Option<Box<Changes<'a>>>,
}

impl<'a> Changes<'a> {
    /// `diff` is that of `before` and `after`.
    pub fn of(before: &'a Profile, after: &'a Profile, diff: &'a Diff, query: &Query) -> Self {
        let operations = operations(&before.meta, diff.before_view).zip(operations(&after.meta, diff.after_view));
        let operations = operations.map(<[f64; 2]>::from);
        let parts = diff.sites.iter().flat_map(|site| {
            let part = |(thread, change): &'a (_, Change)| Part {
                stack: &site.stack,
                class: &site.class,
                labels: &site.labels,
                thread: std::sync::Arc::as_ref(thread),
                amount: per_operation(*change, operations),
            };
            site.threads.iter().map(part)
        });
        let mut own_code = after.meta.own_code.clone();
        own_code.extend(&before.meta.own_code);
        let all_rows = Query { limit: None, ..query.clone() };
        let (mut groups, _, unattributed) = gather(&diff.frames, &own_code, parts, &all_rows);
        if diff.has_garbage() {
            let proved = |change: &Change| if change.is_noise() { 0.0 } else { change.proved_bytes().abs() };
            groups.sort_by(|a, b| proved(&b.amount).total_cmp(&proved(&a.amount)));
        }
        let rest = groups.split_off(query.limit.unwrap_or(usize::MAX).min(groups.len()));
        let is_filtered = query.is_filtered();
        let (gate, moved_lines, native) = (None, 0, None);
        Self {
            before,
            after,
            diff,
            by: query.by,
            groups,
            rest,
            unattributed,
            gate,
            operations,
            moved_lines,
            is_filtered,
            matches_nothing: is_filtered
                && [before, after].iter().all(|profile| Grouper::leaves_nothing(profile, query)),
            native,
        }
    }

    /// Adds a second table, from the diff of the same profiles in the view `native`.
    pub fn with_native(self, diff: &'a Diff, query: &Query) -> Self {
        Self { native: Some(Box::new(Self::of(self.before, self.after, diff, query))), ..self }
    }

    /// Adds a note that so many lines were found at new places.
    pub fn with_moved_lines(self, moved_lines: usize) -> Self {
        Self { moved_lines, ..self }
    }

    /// Judges the total, if there are any limits. Unless it passes, the rows that have most surely grown come first.
    pub fn with_gate(mut self, limits: &[Limit]) -> Self {
        let evidence = Evidence {
            total: self.shown(),
            is_exact: self.is_exact(),
            unattributed_bytes: if self.is_filtered { self.unattributed.bytes() } else { 0.0 },
            matches_nothing: self.matches_nothing,
            tracks_native: tracks_native(self.before) && tracks_native(self.after),
            runs: [(&self.before.meta, self.diff.before_view), (&self.after.meta, self.diff.after_view)],
        };
        self.gate = Gate::judge(&evidence, limits);
        if self.gate.as_ref().is_some_and(|gate| gate.outcome != Outcome::Passed) {
            // A large line's noise can exceed a small line's growth, so this goes by the least that each has grown.
            let rank = |change: &Change| match change.proved_bytes() {
                bytes if bytes > 0.0 && !change.is_noise() => (2, bytes - change.bytes_margin()),
                bytes if change.bytes() > 0.0 => (1, bytes / change.bytes_margin().max(f64::MIN_POSITIVE)),
                bytes => (0, -bytes),
            };
            let shown = self.groups.len();
            self.groups.append(&mut self.rest);
            self.groups.sort_by(|a, b| {
                let (a, b) = (rank(&a.amount), rank(&b.amount));
                b.0.cmp(&a.0).then(b.1.total_cmp(&a.1))
            });
            self.rest = self.groups.split_off(shown);
        }
        self
    }

    /// The JVM's own counts of allocation, before and after.
    fn exact_bytes(&self) -> Option<[u64; 2]> {
        let count = |profile: &Profile| profile.meta.stats.coverage.allocated_bytes;
        count(self.before).zip(count(self.after)).filter(|_| self.diff.after_view == View::Alloc).map(Into::into)
    }

    /// Of [`Self::shown`].
    fn is_exact(&self) -> bool {
        !self.is_filtered && self.exact_bytes().is_some()
    }

    /// The change in the whole view.
    fn total(&self) -> Change {
        let mut total = self.diff.total();
        if let Some([before, after]) = self.exact_bytes() {
            total.before = Estimate { bytes: before as f64, variance: 0.0, ..total.before };
            total.after = Estimate { bytes: after as f64, variance: 0.0, ..total.after };
            total.shared_variance = 0.0;
        }
        per_operation(total, self.operations)
    }

    /// The change in all that passes the filters.
    fn shown(&self) -> Change {
        if self.is_filtered { group::total(self.groups.iter().chain(&self.rest)) } else { self.total() }
    }

    fn has_error_bars(&self) -> bool {
        !self.before.meta.foreign && !self.after.meta.foreign
    }

    fn notes(&self) -> Vec<String> {
        let (before, after) = (notes(self.before, self.diff.before_view), notes(self.after, self.diff.after_view));
        let both = before.iter().filter(|note| after.contains(note)).cloned();
        let only = |side: &str, own: &[String], other: &[String]| -> Vec<String> {
            own.iter().filter(|note| !other.contains(note)).map(|note| format!("({side}) {note}")).collect()
        };
        let moved = (self.moved_lines > 0).then(|| {
            format!("Lines that have moved in the source ({}) are compared at their new places.", self.moved_lines)
        });
        let own = self.unattributed.note().into_iter().chain(moved).chain(self.diff.notes(self.before, self.after));
        both.chain(only("before", &before, &after)).chain(only("after", &after, &before)).chain(own).collect()
    }
}

fn per_operation(change: Change, operations: Option<[f64; 2]>) -> Change {
    operations.map_or(change, |counts| change.scaled(counts.map(f64::recip)))
}
