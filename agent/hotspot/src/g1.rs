//! G1's regions, by which a humongous object can be followed with no handle, and whether it is marking.

use std::sync::atomic::{Ordering::Acquire, fence};

use foldhash::HashMap;

use crate::exports::{Exports, Unsupported};
use crate::heap::reserved_range;
use crate::memory::{WORD, follow, read};
use crate::quirks::{Collector, Quirks};
use crate::thread::JavaThread;

pub struct Regions {
    /// The address of an array with a pointer for each region, which is null until the region is first committed.
    table: usize,
    count: usize,
    /// The heap's start, in regions from address 0.
    first: usize,
    shift: u32,
    tag: usize,
    starts_humongous: u32,
    header: Option<Header>,
}

/// Where an object's first word keeps its identity hash.
struct Header {
    hash_shift: u32,
    hash_mask: usize,
    lock_mask: usize,
    unlocked: usize,
}

/// What tells one humongous object from another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Occupant {
    Hash(u32),
    /// Its hash may have made way for a lock.
    Locked(u32),
}

impl Regions {
    /// `None` under another collector. The heap must exist.
    pub fn get() -> Option<Result<Self, Unsupported>> {
        (Collector::detect() == Collector::G1).then(|| Self::load(Exports::get()?)?.proved())
    }

    /// The table must cover just the heap.
    fn proved(self) -> Result<Self, Unsupported> {
        let address = |region: usize| region.checked_shl(self.shift);
        let covered = address(self.first).zip(address(self.first.wrapping_add(self.count)));
        let is_whole = reserved_range().is_some_and(|heap| covered == Some((heap.start, heap.end)));
        is_whole.then_some(self).ok_or(Unsupported::Unproved("G1's table of regions"))
    }

    fn load(exports: Exports) -> Result<Self, Unsupported> {
        let either = |name: &str| exports.offset(&[&format!("G1{name}"), name]);
        let field = |name: &str| exports.offset(&[&format!("G1HeapRegionTable::{name}")]);
        let constant = |name: &str| exports.constant(&[&format!("markWord::{name}")]).map(|value| value as usize);
        let header = || {
            Ok(Header {
                hash_shift: constant("hash_shift")? as u32,
                hash_mask: constant("hash_mask")?,
                lock_mask: constant("lock_mask_in_place")?,
                unlocked: constant("unlocked_value")?,
            })
        };
        let starts_humongous = ["G1HeapRegionType::StartsHumongousTag", "HeapRegionType::StartsHumongousTag"];
        // SAFETY: the heap is G1's and is never freed. Nor is its table, which is sized once.
        unsafe {
            let heap =
                follow(exports.address(&["Universe::_collectedHeap"])?).ok_or(Unsupported::Unproved("the heap"))?;
            let manager = heap + exports.offset(&["G1CollectedHeap::_hrm"])?;
            // From JDK 12 to 15 it is a pointer.
            let manager = if exports.is_pointer("G1CollectedHeap::_hrm")? { read(manager) } else { manager };
            let regions = manager + either("HeapRegionManager::_regions")?;
            Ok(Self {
                table: read(regions + field("_base")?),
                count: read(regions + field("_length")?),
                first: read(regions + field("_bias")?),
                shift: read(regions + field("_shift_by")?),
                tag: either("HeapRegion::_type")? + either("HeapRegionType::_tag")?,
                starts_humongous: exports.constant(&starts_humongous)? as u32,
                header: Quirks::get().moves_humongous_objects.then(header).transpose()?,
            })
        }
    }

    #[inline]
    pub fn is_humongous(&self, size_bytes: u64) -> bool {
        size_bytes > 1 << (self.shift - 1)
    }

    pub fn starts_humongous(&self, address: usize) -> bool {
        let index = (address >> self.shift).wrapping_sub(self.first);
        let is_bottom = index < self.count && address.trailing_zeros() >= self.shift;
        // SAFETY: the index is within the table. A region's description is never freed, even when its memory is.
        is_bottom
            && unsafe { follow(self.table + index * WORD).map(|region| read::<u32>(region + self.tag)) }
                == Some(self.starts_humongous)
    }

    /// Every humongous object's address and occupant, or `None` on a JDK where they never move.
    ///
    /// # Safety
    /// The caller is at the end of a collector's pause, so that no region is freed meanwhile.
    pub unsafe fn humongous_objects(&self) -> Option<HashMap<usize, Occupant>> {
        let header = self.header.as_ref()?;
        let bottoms = (self.first..self.first + self.count).map(|index| index << self.shift);
        Some(
            bottoms
                .filter(|&address| self.starts_humongous(address))
                .map(|address| {
                    // SAFETY: the region is in use, so its memory is committed, and the caller vouches that it stays so.
                    let word = unsafe { read::<usize>(address) };
                    let hash = (word >> header.hash_shift & header.hash_mask) as u32;
                    let is_unlocked = word & header.lock_mask == header.unlocked;
                    (address, if is_unlocked { Occupant::Hash(hash) } else { Occupant::Locked(hash) })
                })
                .collect(),
        )
    }
}

/// The flag that turns a thread's SATB barrier on, from the pause that starts a marking until Remark.
///
/// Its place in the SATB queue is exported, but the queue's own place is not. So each word that could be the flag is
/// read: the others are pointers and offsets in bytes, which are never odd.
pub struct MarkingFlag {
    offsets: std::ops::Range<usize>,
}

impl MarkingFlag {
    /// `None` under another collector.
    pub fn get() -> Option<Self> {
        let exports = Exports::get().ok().filter(|_| Collector::detect() == Collector::G1)?;
        let in_queue = exports.offset(&["SATBMarkQueue::_active", "PtrQueue::_active"]).ok()?;
        // The queue is the first of `Thread`'s own fields, or follows up to three words of them.
        let first = exports.type_size("ThreadShadow").ok()? + in_queue;
        let offsets = first..first + 4 * WORD;
        (offsets.end <= exports.type_size("Thread").ok()?).then_some(Self { offsets })
    }

    pub fn is_set(&self, own: JavaThread<'_>) -> bool {
        // SAFETY: the offsets are within a `Thread`, and this is the calling thread's own.
        let is_set =
            self.offsets.clone().step_by(WORD).any(|offset| unsafe { read::<u8>(own.address() + offset) } == 1);
        // So that the caller can then check that no pause has come between.
        fence(Acquire);
        is_set
    }
}
