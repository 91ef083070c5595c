//! Interned frames and class names, under a cap.
//!
//! Names that nothing uses are dropped in two steps, so that looking one up in a cache needs no lock and no count:
//! [`Symbols::begin_epoch`] voids every cached id, and once the samples that were under way have reached their sites,
//! [`Symbols::drop_unused`] drops what no site has. Ids are not reused, so one that outlives its name reads as a marker,
//! and never as another name.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use dashmap::DashMap;
use foldhash::fast::RandomState;
use heapmon_model::profile::markers::{OTHER_CLASSES, OTHER_FRAMES, TRUNCATED};
use heapmon_model::profile::{Frame, FrameId};

/// Classes and frames draw their ids from one series.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ClassId(pub(crate) u32);

impl ClassId {
    /// Whether an instance can lead to other objects without end, as one with only numbers and strings in it cannot.
    #[inline]
    pub fn holds_references(self) -> bool {
        self.0 & HOLDS_REFERENCES != 0
    }
}

/// Ends a stack that was cut at the `depth` option.
pub const TRUNCATED_FRAME: FrameId = FrameId(0);
/// Stands for frames that the memory cap left no room for.
pub const OVERFLOW_FRAME: FrameId = FrameId(1);
/// Stands for classes that the memory cap left no room for.
pub const OVERFLOW_CLASS: ClassId = ClassId(2 | HOLDS_REFERENCES);

const HOLDS_REFERENCES: u32 = 1 << 31;
const MARKERS: u32 = 3;
/// The name, its slots in two tables and their slack, the counts of three `Arc`s, and the allocator's headers.
const ENTRY_BYTES: usize = 176;

#[derive(PartialEq, Eq, Hash)]
enum Name {
    Frame(Frame),
    Class(Arc<str>),
}

impl Name {
    fn memory_bytes(&self) -> usize {
        match self {
            Self::Frame(frame) => ENTRY_BYTES + frame.function.len() + frame.file.len(),
            Self::Class(name) => ENTRY_BYTES + name.len(),
        }
    }
}

struct Interned {
    id: u32,
    /// When it was last handed out.
    epoch: u32,
}

/// An id stays valid while a site has it, whatever becomes of the class that it names.
pub struct Symbols {
    ids: DashMap<Arc<Name>, Interned, RandomState>,
    /// Changed only while the name's shard of `ids` is locked.
    names: DashMap<u32, Arc<Name>, RandomState>,
    next_id: AtomicU32,
    epoch: AtomicU32,
    bytes: AtomicUsize,
    cap_bytes: usize,
    refusals: AtomicU64,
}

impl Symbols {
    pub fn new(cap_bytes: usize) -> Self {
        let ids = DashMap::with_hasher_and_shard_amount(RandomState::default(), 16);
        let names = DashMap::with_hasher_and_shard_amount(RandomState::default(), 16);
        names.insert(TRUNCATED_FRAME.0, Arc::new(Name::Frame(Frame::marker(TRUNCATED))));
        let (epoch, bytes, refusals) = Default::default();
        Self { ids, names, next_id: AtomicU32::new(MARKERS), epoch, bytes, cap_bytes, refusals }
    }

    pub fn intern_frame(&self, frame: Frame) -> FrameId {
        self.intern(Name::Frame(frame), || 0).map_or(OVERFLOW_FRAME, FrameId)
    }

    /// `holds_references` is asked only about a new name, and with no lock held.
    pub fn intern_class(&self, name: &str, holds_references: impl FnOnce() -> bool) -> ClassId {
        let flags = || if holds_references() { HOLDS_REFERENCES } else { 0 };
        self.intern(Name::Class(name.into()), flags).map_or(OVERFLOW_CLASS, ClassId)
    }

    pub fn frame(&self, id: FrameId) -> Frame {
        match self.name(id.0).as_deref() {
            Some(Name::Frame(frame)) => frame.clone(),
            _ => Frame::marker(OTHER_FRAMES),
        }
    }

    pub fn class(&self, id: ClassId) -> Arc<str> {
        match self.name(id.0).as_deref() {
            Some(Name::Class(name)) => name.clone(),
            _ => OTHER_CLASSES.into(),
        }
    }

    /// `visit` holds up the threads that meet new names, so it must be quick.
    pub fn visit_frames(&self, mut visit: impl FnMut(&Frame)) {
        for name in &self.names {
            if let Name::Frame(frame) = &**name {
                visit(frame);
            }
        }
    }

    /// False for a frame that was refused, or has been dropped.
    pub fn has_name(&self, id: FrameId) -> bool {
        self.names.contains_key(&id.0)
    }

    /// A cache reads it before it interns a name, and uses the id only while it stays the same.
    #[inline(always)]
    pub fn epoch(&self) -> u32 {
        self.epoch.load(Acquire)
    }

    pub fn memory_bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    /// How often a frame or a class went without its name because of the cap.
    pub fn refusals(&self) -> u64 {
        self.refusals.load(Relaxed)
    }

    pub(crate) fn cap_bytes(&self) -> usize {
        self.cap_bytes
    }

    /// What dropping a name would free.
    pub(crate) fn bytes_of(&self, id: u32) -> usize {
        self.names.get(&id).filter(|_| !is_marker(id)).map_or(0, |name| name.memory_bytes())
    }

    pub(crate) fn begin_epoch(&self) {
        self.epoch.fetch_add(1, Release);
    }

    /// Keeps also what has been handed out in this epoch, since a cache may have it.
    pub(crate) fn drop_unused(&self, is_used: impl Fn(u32) -> bool) {
        let epoch = self.epoch();
        self.ids.retain(|name, interned| {
            let stays = interned.epoch == epoch || is_used(interned.id);
            if !stays {
                self.names.remove(&interned.id);
                self.bytes.fetch_sub(name.memory_bytes(), Relaxed);
            }
            stays
        });
    }

    fn name(&self, id: u32) -> Option<Arc<Name>> {
        let name = self.names.get(&id).map(|name| name.clone());
        if name.is_none() && !is_marker(id) {
            self.refusals.fetch_add(1, Relaxed);
        }
        name
    }

    fn intern(&self, name: Name, flags: impl FnOnce() -> u32) -> Option<u32> {
        let hand_out = |interned: &mut Interned| {
            interned.epoch = self.epoch();
            Some(interned.id)
        };
        if let Some(mut known) = self.ids.get_mut(&name) {
            return hand_out(&mut known);
        }
        if self.memory_bytes() + name.memory_bytes() > self.cap_bytes {
            self.refusals.fetch_add(1, Relaxed);
            return None;
        }
        let (name, flags) = (Arc::new(name), flags());
        hand_out(&mut self.ids.entry(name.clone()).or_insert_with(|| {
            let id = self.unused_id(flags);
            self.bytes.fetch_add(name.memory_bytes(), Relaxed);
            self.names.insert(id, name);
            Interned { id, epoch: 0 }
        }))
    }

    /// After two billion names the series starts over, and passes by those that are still there.
    fn unused_id(&self, flags: u32) -> u32 {
        loop {
            let id = serial_number(self.next_id.fetch_add(1, Relaxed)) | flags;
            if !is_marker(id) && !self.names.contains_key(&id) {
                return id;
            }
        }
    }
}

pub(crate) fn serial_number(id: u32) -> u32 {
    id & !HOLDS_REFERENCES
}

fn is_marker(id: u32) -> bool {
    serial_number(id) < MARKERS
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(line: u32) -> Frame {
        Frame::java("app.Main.run", "Main.java", line)
    }

    #[test]
    fn a_full_table_keeps_its_names_and_counts_the_rest() {
        let symbols = Symbols::new(16 << 10);
        let class = symbols.intern_class("byte[]", || false);
        let ids: Vec<_> = (1..=1000).map(|line| symbols.intern_frame(frame(line))).collect();
        let refused = ids.iter().filter(|&&id| id == OVERFLOW_FRAME).count();

        assert!(refused > 0 && symbols.memory_bytes() <= 16 << 10);
        assert_eq!(symbols.intern_frame(frame(1)), ids[0]);
        assert_eq!([ids[0], ids[999]].map(|id| symbols.frame(id)), [frame(1), Frame::marker(OTHER_FRAMES)]);
        assert_eq!((&*symbols.class(class), class.holds_references()), ("byte[]", false));
        assert_eq!(symbols.refusals(), refused as u64);
    }

    #[test]
    fn an_id_that_outlives_its_name_never_reads_as_another() {
        let symbols = Symbols::new(16 << 10);
        let [used, cached, stale] = [1, 2, 3].map(|line| symbols.intern_frame(frame(line)));
        symbols.begin_epoch();
        symbols.intern_frame(frame(2));
        symbols.drop_unused(|id| id == used.0);
        let new = symbols.intern_frame(frame(4));
        symbols.next_id.store(u32::MAX, Relaxed);
        let [last, wrapped] = [5, 6].map(|line| symbols.intern_frame(frame(line)));
        assert_eq!(wrapped, stale, "only once the series has started over");

        assert_eq!([used, cached, new, last, wrapped].map(|id| symbols.frame(id).line), [1, 2, 4, 5, 6]);
        symbols.begin_epoch();
        symbols.drop_unused(|_| false);
        assert_eq!((symbols.frame(used), symbols.refusals()), (Frame::marker(OTHER_FRAMES), 1));
        assert_eq!((symbols.frame(TRUNCATED_FRAME), symbols.memory_bytes()), (Frame::marker(TRUNCATED), 0));
    }
}
