//! What a site remembers beyond its live traces.

use std::sync::Arc;

use heapmon_model::profile::{Estimate, HistoryPoint, Lifetimes, Row, View};

use super::retention::Survival;
use super::room::{Room, WHOLE_STACK_PERCENT};
use super::rows::{PREPAID_ROWS, Rows};
use super::timeline::Timeline;

/// History points that a new site has paid for, so that it can have them however full the table is.
const PREPAID_POINTS: usize = 2;
/// Smaller objects set no record of size.
const MIN_RECORD_BYTES: u64 = 16 << 10;
const MAX_RECORDS: usize = 16;

#[derive(Debug, Default)]
pub struct Totals {
    /// `Alloc`, `MediumLived`, and under `Peak` what was there at the peak and has died since.
    pub rows: Rows,
    pub lifetimes: Option<Box<Lifetimes>>,
    pub history: Vec<HistoryPoint>,
    pub record_sizes: Vec<HistoryPoint>,
    /// The sweep whose peak the `Peak` rows belong to.
    pub peak_sweep: u32,
    /// Kept up only under a retention limit.
    pub survival: Survival,
}

impl Totals {
    /// Without what [`Rows::memory_bytes`] counts.
    #[inline]
    pub fn memory_bytes(&self) -> usize {
        PREPAID_ROWS * size_of::<Row>()
            + self.history.capacity().max(PREPAID_POINTS) * size_of::<HistoryPoint>()
            + self.record_sizes.capacity() * size_of::<HistoryPoint>()
            + size_of::<Lifetimes>()
    }

    /// `thread` is an interned name.
    #[inline(always)]
    pub fn add(&mut self, view: View, thread: &Arc<str>, estimate: Estimate, room: &Room) {
        self.rows.add(view, thread, estimate, || room.threads_may_grow());
    }

    /// An array that grows by being copied leaves one sample alive. Its growth shows in the sizes of those before.
    #[inline(always)]
    pub fn note_size(&mut self, millis: u64, bytes: u64, room: &Room) {
        let beats_record = || self.record_sizes.last().is_none_or(|record| bytes > record.bytes + record.bytes / 4);
        if bytes >= MIN_RECORD_BYTES && beats_record() && room.fits(0, WHOLE_STACK_PERCENT) {
            self.push_record(HistoryPoint { millis, bytes });
        }
    }

    #[cold]
    fn push_record(&mut self, record: HistoryPoint) {
        if self.record_sizes.len() == MAX_RECORDS {
            self.record_sizes.remove(0);
        }
        self.record_sizes.reserve_exact(1);
        self.record_sizes.push(record);
    }

    pub fn allocated(&self) -> Estimate {
        self.rows.all().iter().filter(|row| row.view == View::Alloc).map(|row| row.estimate).sum()
    }

    /// Forgets the rows of any earlier peak.
    pub fn follow_peak(&mut self, peak_sweep: u32) {
        if self.peak_sweep != peak_sweep {
            self.peak_sweep = peak_sweep;
            self.rows.take(|row| row.view == View::Peak);
        }
    }

    /// Notes the bytes in use at the timeline's newest point. False if the point before had to make way for it.
    pub fn note_in_use(&mut self, point: HistoryPoint, timeline: &Timeline, room: &Room) -> bool {
        self.history.pop_if(|last| last.millis == point.millis);
        if self.history.last().map_or(0, |last| last.bytes) == point.bytes {
            return true;
        }
        if self.history.len() == self.history.capacity() {
            timeline.prune(&mut self.history);
        }
        let is_full = self.history.len() >= self.history.capacity().max(PREPAID_POINTS);
        let has_room = !is_full || room.fits(0, 100);
        if !has_room {
            self.history.pop();
        } else if is_full || self.history.is_empty() {
            self.history.reserve_exact(PREPAID_POINTS.max(self.history.len() / 2));
        }
        self.history.push(point);
        has_room
    }

    /// Takes over the totals of a site that holds nothing any more.
    pub fn absorb(&mut self, mut other: Self, peak_sweep: u32, room: &Room) {
        self.follow_peak(peak_sweep);
        other.follow_peak(peak_sweep);
        for row in other.rows.all() {
            self.add(row.view, &row.thread, row.estimate, room);
        }
        if let Some(lifetimes) = &other.lifetimes {
            **self.lifetimes.get_or_insert_default() += lifetimes;
        }
    }
}
