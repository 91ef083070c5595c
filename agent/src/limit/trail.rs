//! Outlines of the memory on its way to the limit, against which a report tells what grew.
//!
//! One is taken at each step of growth, and where growth comes to rest, so that a cache that has stopped filling is not
//! blamed for what follows it.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use heapmon_model::native::RssBreakdown;

use super::gauge::Reading;
use super::pace::MIB;

const KEPT: usize = 8;
/// A step is this part of the limit. None is taken in the first quarter.
const STEP_DIVISOR: i64 = 16;
/// Growth of less than this may be anything's.
const TELLING_BYTES: i64 = 8 * MIB;
const LEAST_REST: Duration = Duration::from_millis(300);
/// Beyond a first run of them, outlines take at most this part of a core.
const REST_FACTOR: u32 = 2000;
const BURST: u32 = 24;

#[derive(Default)]
pub struct Trail {
    marks: VecDeque<Mark>,
    /// When the room last changed, and to what.
    moved: Option<(Instant, i64)>,
    /// Until when the outlines so far would have had to be spread, and how far ahead that may be.
    debt: Option<(Instant, Duration)>,
}

pub struct Mark {
    pub at: Instant,
    pub room_bytes: i64,
    pub outline: RssBreakdown,
}

impl Trail {
    /// At each look. A report is due at `early_bytes` of room, and growth from just before that would tell little.
    pub fn is_due(&mut self, now: Instant, reading: Reading, early_bytes: i64) -> bool {
        let (room, limit) = (reading.room_bytes(), reading.limit_bytes as i64);
        let (moved_at, _) =
            *self.moved.insert(self.moved.filter(|(_, to)| (to - room).abs() < MIB).unwrap_or((now, room)));
        if room > limit - limit / 4 || self.debt.is_some_and(|(until, credit)| until > now + credit) {
            return false;
        }
        let step = (limit / STEP_DIVISOR).max(TELLING_BYTES);
        let Some(last) = self.marks.back() else { return room > early_bytes };
        let is_at_rest = now >= moved_at + LEAST_REST.max(moved_at.saturating_duration_since(last.at));
        let change = (last.room_bytes - room).abs();
        change >= step && room > early_bytes + step / 2 || change >= 2 * MIB && is_at_rest
    }

    pub fn add(&mut self, mark: Mark, cost: Duration) {
        let until = self.debt.map_or(mark.at, |(until, _)| until.max(mark.at));
        self.debt = Some((until + cost * REST_FACTOR, cost * REST_FACTOR * BURST));
        if self.marks.len() == KEPT {
            self.marks.pop_front();
        }
        self.marks.push_back(mark);
    }

    /// The latest from which the memory has grown enough to tell.
    pub fn before(&self, room_bytes: i64) -> Option<&Mark> {
        let is_telling = |mark: &&Mark| mark.room_bytes - room_bytes >= (mark.room_bytes / 2).clamp(MIB, TELLING_BYTES);
        self.marks.iter().rfind(is_telling)
    }
}
