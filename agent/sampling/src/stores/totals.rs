//! What a site remembers beyond its live traces.

use std::sync::Arc;

use heapmon_model::profile::{Estimate, HistoryPoint, Lifetimes, Row, View};

use super::thread_names::OTHER_THREADS;
use super::timeline::Timeline;

const MAX_ROWS: usize = 96;
/// Rows and history points that a new site has paid for, so that it can have them however full the table is.
const PREPAID_ROWS: usize = 2;
const PREPAID_POINTS: usize = 2;

#[derive(Debug, Default)]
pub struct Totals {
    /// `Alloc`, `MediumLived`, and under `Peak` what was there at the peak and has died since.
    pub rows: Vec<Row>,
    pub lifetimes: Option<Box<Lifetimes>>,
    pub history: Vec<HistoryPoint>,
    /// The sweep whose peak the `Peak` rows belong to.
    pub peak_sweep: u32,
}

impl Totals {
    #[inline]
    pub fn memory_bytes(&self) -> usize {
        self.rows.capacity().max(PREPAID_ROWS) * size_of::<Row>()
            + self.history.capacity().max(PREPAID_POINTS) * size_of::<HistoryPoint>()
            + size_of::<Lifetimes>()
    }

    /// `thread` is an interned name.
    #[inline(always)]
    pub fn add(&mut self, view: View, thread: &Arc<str>, estimate: Estimate, may_grow: bool) {
        match self.row(view, thread) {
            Some(row) => row.estimate += estimate,
            None => self.add_for_new_thread(view, thread, estimate, may_grow),
        }
    }

    fn add_for_new_thread(&mut self, view: View, thread: &Arc<str>, estimate: Estimate, may_grow: bool) {
        let has_room = self.rows.is_empty() || (may_grow && self.rows.len() < MAX_ROWS);
        if !has_room && let Some(others) = self.row(view, &OTHER_THREADS) {
            return others.estimate += estimate;
        }
        self.rows.reserve_exact(1);
        self.rows.push(Row { view, thread: if has_room { thread } else { &OTHER_THREADS }.clone(), estimate });
    }

    #[inline(always)]
    fn row(&mut self, view: View, thread: &Arc<str>) -> Option<&mut Row> {
        self.rows.iter_mut().find(|row| Arc::ptr_eq(&row.thread, thread) && row.view == view)
    }

    /// Forgets the rows of any earlier peak.
    pub fn follow_peak(&mut self, peak_sweep: u32) {
        if self.peak_sweep != peak_sweep {
            self.peak_sweep = peak_sweep;
            self.rows.retain(|row| row.view != View::Peak);
        }
    }

    /// Notes the bytes in use at the timeline's newest point.
    pub fn note_in_use(&mut self, point: HistoryPoint, timeline: &Timeline, may_grow: bool) {
        if self.history.last().map_or(0, |last| last.bytes) == point.bytes {
            return;
        }
        if self.history.len() == self.history.capacity() {
            timeline.prune(&mut self.history);
        }
        let is_full = self.history.len() >= self.history.capacity().max(PREPAID_POINTS);
        if (is_full && !may_grow) || self.history.last().is_some_and(|last| last.millis == point.millis) {
            self.history.pop();
        } else if is_full || self.history.is_empty() {
            self.history.reserve_exact(PREPAID_POINTS.max(self.history.len() / 2));
        }
        self.history.push(point);
    }

    /// Takes over the totals of a site that holds nothing any more.
    pub fn absorb(&mut self, mut other: Self, peak_sweep: u32, may_grow: bool) {
        self.follow_peak(peak_sweep);
        other.follow_peak(peak_sweep);
        for row in &other.rows {
            self.add(row.view, &row.thread, row.estimate, may_grow);
        }
        if let Some(lifetimes) = &other.lifetimes {
            **self.lifetimes.get_or_insert_default() += lifetimes;
        }
    }
}
