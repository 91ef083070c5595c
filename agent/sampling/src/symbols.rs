//! Interned frames and class names, under a cap.

use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use dashmap::DashMap;
use foldhash::fast::RandomState;
use heapmon_model::profile::{Frame, FrameId};
use parking_lot::RwLock;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ClassId(pub(crate) u32);

/// Ends a stack that was cut at the `depth` option.
pub const TRUNCATED_FRAME: FrameId = FrameId(0);
/// Stands for frames that the memory cap left no room for.
pub const OVERFLOW_FRAME: FrameId = FrameId(1);
/// Stands for classes that the memory cap left no room for.
pub const OVERFLOW_CLASS: ClassId = ClassId(0);

/// Ids stay valid for as long as the table lives, whatever becomes of the classes that they name.
pub struct Symbols {
    frames: Table<Frame>,
    classes: Table<Arc<str>>,
    cap_bytes: usize,
}

impl Symbols {
    pub fn new(cap_bytes: usize) -> Self {
        let symbols = Self { frames: Table::default(), classes: Table::default(), cap_bytes };
        for marker in ["[truncated]", "[over the memory cap]"] {
            symbols.frames.intern(Frame::marker(marker), 0, usize::MAX);
        }
        symbols.classes.intern("[other classes]".into(), 0, usize::MAX);
        symbols
    }

    pub fn intern_frame(&self, frame: Frame) -> FrameId {
        let text_bytes = frame.function.len() + frame.file.len();
        self.frames.intern(frame, text_bytes, self.cap_bytes / 8 * 7).map_or(OVERFLOW_FRAME, FrameId)
    }

    pub fn intern_class(&self, name: &str) -> ClassId {
        self.classes.intern(name.into(), name.len(), self.cap_bytes / 8).map_or(OVERFLOW_CLASS, ClassId)
    }

    pub fn frame(&self, id: FrameId) -> Frame {
        self.frames.values.read()[id.index()].clone()
    }

    pub fn class(&self, id: ClassId) -> Arc<str> {
        self.classes.values.read()[id.0 as usize].clone()
    }

    pub fn memory_bytes(&self) -> usize {
        self.frames.bytes.load(Relaxed) + self.classes.bytes.load(Relaxed)
    }

    /// How many frames and classes were turned away at the cap.
    pub fn refusals(&self) -> usize {
        self.frames.refusals.load(Relaxed) + self.classes.refusals.load(Relaxed)
    }
}

struct Table<T> {
    ids: DashMap<T, u32, RandomState>,
    /// Only ever appended to, while the value's shard of `ids` is locked.
    values: RwLock<Vec<T>>,
    bytes: AtomicUsize,
    refusals: AtomicUsize,
}

impl<T: Eq + Hash> Default for Table<T> {
    fn default() -> Self {
        let ids = DashMap::with_hasher_and_shard_amount(RandomState::default(), 16);
        Self { ids, values: RwLock::default(), bytes: AtomicUsize::new(0), refusals: AtomicUsize::new(0) }
    }
}

impl<T: Eq + Hash + Clone> Table<T> {
    /// Two copies of the value, the slack of their growing containers, and the allocator's headers.
    const ENTRY_BYTES: usize = 3 * size_of::<T>() + 48;

    fn intern(&self, value: T, text_bytes: usize, cap_bytes: usize) -> Option<u32> {
        if let Some(id) = self.ids.get(&value) {
            return Some(*id);
        }
        if self.bytes.load(Relaxed) + Self::ENTRY_BYTES + text_bytes > cap_bytes {
            self.refusals.fetch_add(1, Relaxed);
            return None;
        }
        let id = self.ids.entry(value.clone()).or_insert_with(|| {
            self.bytes.fetch_add(Self::ENTRY_BYTES + text_bytes, Relaxed);
            let mut values = self.values.write();
            values.push(value);
            values.len() as u32 - 1
        });
        Some(*id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_table_keeps_its_names_and_counts_the_rest() {
        let symbols = Symbols::new(16 << 10);
        let frame = |line| Frame::java("app.Main.run", "Main.java", line);
        let ids: Vec<_> = (1..=1000).map(|line| symbols.intern_frame(frame(line))).collect();
        let refused = ids.iter().filter(|&&id| id == OVERFLOW_FRAME).count();

        assert!(refused > 0 && symbols.memory_bytes() <= 16 << 10);
        assert_eq!(symbols.refusals(), refused);
        assert_eq!(symbols.intern_frame(frame(1)), ids[0]);
        assert_eq!(symbols.frame(ids[0]), frame(1));
        assert_eq!(&*symbols.class(symbols.intern_class("byte[]")), "byte[]");
    }
}
