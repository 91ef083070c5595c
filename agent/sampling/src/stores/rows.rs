//! A site's figures by view and thread name, quick to find among any number of threads.

use std::sync::Arc;

use foldhash::HashMap;
use heapmon_model::profile::{Estimate, Row, View};

use super::thread_names::{OTHER_THREADS, address};

/// One thread's three views. A site pays for them when it is made, so that it can have them however full the table is.
pub const PREPAID_ROWS: usize = 3;
/// A row and its place in the index, with the slack of both.
pub const TYPICAL_ROW_BYTES: usize = size_of::<Row>() * 9 / 8 + INDEX_SLOT_BYTES * 3 / 2;
const INDEX_SLOT_BYTES: usize = 20;
const MAX_ROWS_WITHOUT_INDEX: usize = 16;

/// Thread names are interned ones.
#[derive(Debug, Default)]
pub struct Rows {
    rows: Vec<Row>,
    #[allow(clippy::box_collection, reason = "few sites have one, and the rest pay only for a pointer")]
    index: Option<Box<HashMap<usize, u32>>>,
    /// The samples of the view `Alloc` that are under [`OTHER_THREADS`].
    pub unattributed_samples: u64,
}

impl Rows {
    pub fn all(&self) -> &[Row] {
        &self.rows
    }

    /// Beyond the prepaid rows.
    #[inline]
    pub fn memory_bytes(&self) -> usize {
        self.rows.capacity().saturating_sub(PREPAID_ROWS) * size_of::<Row>()
            + self.index.as_ref().map_or(0, |index| index.capacity() * INDEX_SLOT_BYTES)
    }

    /// `may_grow` is asked before a thread gets a row that is not prepaid.
    #[inline(always)]
    pub fn add(&mut self, view: View, thread: &Arc<str>, estimate: Estimate, may_grow: impl FnOnce() -> bool) {
        let place = self.find(view, thread).unwrap_or_else(|| {
            let has_room = self.rows.len() < PREPAID_ROWS || may_grow();
            self.find_or_push(view, if has_room { thread } else { &OTHER_THREADS })
        });
        let row = &mut self.rows[place];
        row.estimate += estimate;
        if view == View::Alloc && Arc::ptr_eq(&row.thread, &OTHER_THREADS) {
            self.unattributed_samples += estimate.samples;
        }
    }

    /// Takes out the rows that `is_picked` picks, and gives back their memory.
    pub fn take(&mut self, mut is_picked: impl FnMut(&Row) -> bool) -> Vec<Row> {
        let taken: Vec<Row> = self.rows.extract_if(.., |row| is_picked(row)).collect();
        if !taken.is_empty() {
            self.rows.shrink_to_fit();
            self.rebuild_index();
        }
        taken
    }

    #[inline(always)]
    fn find(&self, view: View, thread: &Arc<str>) -> Option<usize> {
        match &self.index {
            None => self.rows.iter().position(|row| Arc::ptr_eq(&row.thread, thread) && row.view == view),
            Some(index) => index.get(&row_key(view, thread)).map(|&place| place as usize),
        }
    }

    #[inline(never)]
    fn find_or_push(&mut self, view: View, thread: &Arc<str>) -> usize {
        if let Some(place) = self.find(view, thread) {
            return place;
        }
        let place = self.rows.len();
        if place == self.rows.capacity() {
            self.rows.reserve_exact(1 + place / 4);
        }
        self.rows.push(Row { view, thread: thread.clone(), estimate: Estimate::default() });
        match &mut self.index {
            Some(index) => drop(index.insert(row_key(view, thread), place as u32)),
            None => self.rebuild_index(),
        }
        place
    }

    fn rebuild_index(&mut self) {
        let places = || self.rows.iter().map(|row| row_key(row.view, &row.thread)).zip(0..).collect();
        self.index = (self.rows.len() > MAX_ROWS_WITHOUT_INDEX).then(|| Box::new(places()));
    }
}

/// Two names lie further apart than there are views: each has the counts of its `Arc` before it.
#[inline]
pub fn row_key(view: View, thread: &Arc<str>) -> usize {
    const { assert!(View::ALL.len() <= 2 * size_of::<usize>()) };
    address(thread) + view as usize
}
