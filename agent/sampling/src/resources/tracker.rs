//! One kind of resource, for many threads at once. What is not a sample takes no lock, at its birth or its death.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

use foldhash::HashMap;
use heapmon_model::profile::{FrameId, Profile, Tracking, View};
use parking_lot::Mutex;

use super::deaths::Moment;
use super::pace::{Allowance, Pace};
use super::table::{Birth, Pick, Table};
use crate::symbols::Symbols;

/// The filter takes up to this part of the cap.
const FILTER_DIVISOR: usize = 16;
const MAX_FILTER_SLOTS: usize = 1 << 16;
/// Beside what a class or a thread costs the JVM, the lock is nothing. A large filter would only slow its start.
const SMALL_FILTER_SLOTS: usize = 1 << 10;

pub struct Tracker<H> {
    view: View,
    /// The larger of the pace's and the cap's.
    interval_bytes: AtomicU64,
    /// How many keys there are with each hash. A count that has filled up stays so. It is written under the lock.
    filter: OnceLock<Box<[AtomicU8]>>,
    filter_slots: usize,
    cap_bytes: usize,
    /// Its holder calls nothing outside this module.
    state: Mutex<State<H>>,
}

struct State<H> {
    table: Table<H>,
    pace: Pace,
    /// The interval that the cap has forced.
    floor_bytes: u64,
    gaps: Vec<String>,
    is_closed: bool,
}

impl<H: Clone> Tracker<H> {
    pub fn new(view: View, allowance: Allowance, cap_bytes: usize) -> Self {
        let max_slots = if view == View::Direct { MAX_FILTER_SLOTS } else { SMALL_FILTER_SLOTS };
        let filter_slots = (cap_bytes / FILTER_DIVISOR).clamp(1, max_slots);
        let (table, pace) = (Table::default(), Pace::new(allowance));
        Self {
            view,
            interval_bytes: AtomicU64::new(0),
            filter: OnceLock::new(),
            filter_slots,
            cap_bytes: cap_bytes.saturating_sub(filter_slots),
            state: Mutex::new(State { table, pace, floor_bytes: 0, gaps: Vec::new(), is_closed: false }),
        }
    }

    /// Whether a thing is to be a sample. `number` is mixed into a random draw, so it must differ from thing to thing.
    #[inline]
    pub fn pick(&self, size_bytes: u64, number: u64) -> Option<Pick> {
        Pick::new(size_bytes, draw(number), self.interval_bytes.load(Relaxed))
    }

    /// The same for a thing that may belong to a family. The first gives its place to all, so the pace spares it.
    pub fn pick_of_family(&self, size_bytes: u64, number: u64, family: u32) -> Option<Pick> {
        let state = &mut *self.state.lock();
        let is_spared =
            state.pace.interval_bytes > size_bytes && !state.table.has_family(family) && state.pace.admits_founder();
        if is_spared { Pick::new(size_bytes, draw(number), state.floor_bytes) } else { self.pick(size_bytes, number) }
    }

    /// Whatever had the same key has died unnoticed.
    pub fn add(&self, birth: Birth<H>) {
        let state = &mut *self.state.lock();
        if state.is_closed {
            return state.table.spent.extend(birth.handle);
        }
        self.take_out(state, birth.key, Some(birth.moment));
        self.count(birth.key, 1);
        state.pace.count_sample(birth.pick.size_bytes);
        state.table.add(birth);
        if state.table.memory_bytes() > self.cap_bytes {
            self.make_room(state);
        }
        self.publish(state);
    }

    pub fn contains(&self, key: u64) -> bool {
        self.may_contain(key) && self.state.lock().table.contains(key)
    }

    /// `death` gives `None` for a thing that never came to be.
    #[inline]
    pub fn remove(&self, key: u64, death: impl FnOnce() -> Option<Moment>) {
        if self.may_contain(key) {
            let death = death();
            self.take_out(&mut self.state.lock(), key, death);
        }
    }

    /// Removes the samples whose handles are dead. `is_alive` is called with no lock held.
    pub fn sweep(&self, now: Moment, is_alive: impl Fn(&H) -> bool) {
        let handles: Vec<_> = self.state.lock().table.handles().map(|(key, handle)| (key, handle.clone())).collect();
        for (key, _) in handles.into_iter().filter(|(_, handle)| !is_alive(handle)) {
            self.remove(key, || Some(now));
        }
    }

    /// Lets the interval fall again. To be called a few times a second.
    pub fn relax(&self, millis: u64) {
        let state = &mut *self.state.lock();
        state.pace.relax(millis);
        if state.table.memory_bytes() < self.cap_bytes / 4 {
            state.floor_bytes /= 2;
        }
        self.publish(state);
    }

    /// Offers `release` the handles that are no longer needed. One that it gives back is offered again the next time.
    pub fn release_spent(&self, release: impl FnMut(H) -> Option<H>) {
        let spent = std::mem::take(&mut self.state.lock().table.spent);
        let kept: Vec<H> = spent.into_iter().filter_map(release).collect();
        self.state.lock().table.spent.extend(kept);
    }

    /// Freezes the samples, and makes all handles spent.
    pub fn close(&self) {
        let state = &mut *self.state.lock();
        state.is_closed = true;
        state.table.give_up_handles();
    }

    /// A whole sentence on something that the view lacks.
    pub fn note_gap(&self, gap: String) {
        self.state.lock().gaps.push(gap);
    }

    pub fn samples(&self) -> u64 {
        self.state.lock().table.len() as u64
    }

    pub fn frames(&self) -> Vec<FrameId> {
        self.state.lock().table.frames().collect()
    }

    pub fn memory_bytes(&self) -> usize {
        self.state.lock().table.memory_bytes() + self.filter.get().map_or(0, |filter| filter.len())
    }

    /// As of the profile's `duration_millis`. `ids` leads from the symbols' ids to those of the profile's frames.
    pub fn add_to(&self, profile: &mut Profile, symbols: &Symbols, ids: &mut HashMap<FrameId, FrameId>) {
        let state = self.state.lock();
        let (mut sites, gaps) = (state.table.sites(self.view, profile.meta.duration_millis), state.gaps.clone());
        drop(state);
        for id in sites.iter_mut().flat_map(|site| &mut site.stack) {
            *id = *ids.entry(*id).or_insert_with(|| {
                profile.frames.push(symbols.frame(*id));
                FrameId(profile.frames.len() as u32 - 1)
            });
        }
        profile.sites.extend(sites);
        let (view, interval_bytes) = (self.view.name().to_owned(), self.interval_bytes.load(Relaxed));
        profile.meta.resources.push(Tracking { view, interval_bytes, gaps });
    }

    fn make_room(&self, state: &mut State<H>) {
        state.table.drop_empty_sites();
        while state.table.memory_bytes() > self.cap_bytes / 4 * 3 && state.floor_bytes < u64::MAX {
            state.floor_bytes = state.floor_bytes.max(1).saturating_mul(2);
            for key in state.table.thin(state.floor_bytes) {
                self.take_out(state, key, None);
            }
            state.table.drop_empty_sites();
        }
    }

    fn take_out(&self, state: &mut State<H>, key: u64, death: Option<Moment>) {
        if !state.is_closed && state.table.remove(key, death) {
            self.count(key, -1);
        }
    }

    fn publish(&self, state: &State<H>) {
        self.interval_bytes.store(state.pace.interval_bytes.max(state.floor_bytes), Relaxed);
    }

    #[inline]
    fn may_contain(&self, key: u64) -> bool {
        self.filter.get().is_some_and(|filter| filter[self.slot(key)].load(Relaxed) != 0)
    }

    fn count(&self, key: u64, change: i8) {
        let filter = self.filter.get_or_init(|| (0..self.filter_slots).map(|_| AtomicU8::new(0)).collect());
        let changed = |count: u8| (count < u8::MAX).then(|| count.saturating_add_signed(change));
        let _ = filter[self.slot(key)].fetch_update(Relaxed, Relaxed, changed);
    }

    /// From the low bits, which hardly count in a draw: samples have low draws, and would crowd into a few slots.
    #[inline]
    fn slot(&self, key: u64) -> usize {
        ((u64::from(mix(key) as u32) * self.filter_slots as u64) >> 32) as usize
    }
}

/// Between 0 and 1.
#[inline]
fn draw(number: u64) -> f64 {
    ((mix(number) >> 11) as f64 + 0.5) / (1u64 << 53) as f64
}

/// SplitMix64's output function.
#[inline]
fn mix(number: u64) -> u64 {
    let bits = number.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ (bits >> 31)
}
