//! Turns physical frames into `FrameId`s, and remembers the answers.
//!
//! The cache holds three kinds of entry. Addresses get reused, so each has a stamp that must match too.
//! The symbols' epoch is mixed into every stamp, since ids are void after it.
//!
//! | Key                         | Stamp                | Holds                                   |
//! |-----------------------------|----------------------|-----------------------------------------|
//! | return address, part number | the compilation's id | the frames inlined at that call site    |
//! | method, bytecode address    | the safepoint epoch  | one frame                               |
//! | hash of names and line      |                      | one frame, without building its strings |

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::quality::RandomState;
use heapmon_model::profile::FrameId;
use heapmon_sampling::symbols::Symbols;

use super::fallback::Fallback;
use super::frame_reader::FrameReader;
use super::frames::JavaFrame;
use super::method::Location;
use crate::cache::{Cache, Reader};
use crate::epoch::safepoint_epoch;

/// A frame's first entry is `[stamp, count and roles, id, id, id]`. Each further one is `[stamp, id, id, id, id]`.
const IDS_IN_FIRST_PART: usize = 3;
const IDS_IN_LATER_PART: usize = 4;
const HASH_KEY_BIT: u64 = 1 << 63;
/// Puts the stamps of two epochs far further apart than two compilations at one address can be.
const EPOCH_STRIDE: u32 = 0x9e37_79b9;

/// What a physical frame means for the rest of the walk.
#[derive(Clone, Copy, Default)]
pub struct Roles(u16);

impl Roles {
    const VIRTUAL_THREAD_ROOT: u16 = 1;
    const CONTINUATION_ENTRY: u16 = 2;

    fn of(location: &Location) -> Self {
        Self(match (location.class, location.method) {
            (b"jdk/internal/vm/Continuation", b"enterSpecial") => Self::CONTINUATION_ENTRY,
            (class, _) if class.starts_with(b"java/lang/VirtualThread$VThreadContinuation") => {
                Self::VIRTUAL_THREAD_ROOT
            }
            _ => 0,
        })
    }

    #[inline]
    pub fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    /// The frame through which a carrier thread runs a continuation.
    #[inline]
    pub fn enters_continuation(self) -> bool {
        self.0 & Self::CONTINUATION_ENTRY != 0
    }

    pub fn starts_virtual_thread(self) -> bool {
        self.0 & Self::VIRTUAL_THREAD_ROOT != 0
    }
}

pub struct Decoder {
    symbols: Arc<Symbols>,
    cache: Cache,
    hasher: RandomState,
}

impl Decoder {
    pub fn new(symbols: Arc<Symbols>, budget_bytes: usize) -> Self {
        Self { symbols, cache: Cache::new(budget_bytes), hasher: RandomState::default() }
    }

    pub fn memory_bytes(&self) -> usize {
        self.cache.memory_bytes()
    }

    /// For one walk.
    #[inline(always)]
    pub fn begin<'a>(&'a self, jvm: &'a FrameReader) -> Decoding<'a> {
        Decoding { decoder: self, jvm, reader: self.cache.reader(), epoch_stamp: self.epoch_stamp() }
    }

    #[inline(always)]
    fn epoch_stamp(&self) -> u32 {
        self.symbols.epoch().wrapping_mul(EPOCH_STRIDE)
    }

    #[inline(never)]
    fn remember(&self, key: u64, stamp: u32, roles: Roles, ids: &[FrameId]) {
        let Ok(count) = u16::try_from(ids.len()) else { return };
        let id = |index: usize| ids.get(index).map_or(0, |id| id.0);
        self.cache.put(key, [stamp, u32::from(roles.0) << u16::BITS | u32::from(count), id(0), id(1), id(2)]);
        for (number, at) in (1..).zip((IDS_IN_FIRST_PART..ids.len()).step_by(IDS_IN_LATER_PART)) {
            self.cache.put(key + number, [stamp, id(at), id(at + 1), id(at + 2), id(at + 3)]);
        }
    }

    #[inline(never)]
    fn decode(&self, jvm: &FrameReader, frame: JavaFrame, ids: &mut Vec<FrameId>) -> Result<Roles, Fallback> {
        let mut roles = Roles::default();
        jvm.scopes(frame, |method, bci| {
            let location = method.location(bci)?;
            roles.add(Roles::of(&location));
            ids.push(self.intern(&location));
            Some(())
        })?;
        Ok(roles)
    }

    fn intern(&self, location: &Location) -> FrameId {
        let key = self.hasher.hash_one(location) | HASH_KEY_BIT;
        let stamp = self.epoch_stamp();
        if let Some([_, id, ..]) = self.cache.reader().get(key).filter(|entry| entry[0] == stamp) {
            return FrameId(id);
        }
        let id = self.symbols.intern_frame(location.to_frame());
        self.cache.put(key, [stamp, id.0, 0, 0, 0]);
        id
    }
}

#[derive(Clone, Copy)]
pub struct Decoding<'a> {
    decoder: &'a Decoder,
    jvm: &'a FrameReader,
    reader: Reader<'a>,
    epoch_stamp: u32,
}

impl Decoding<'_> {
    /// Prepares for a compiled frame with this return address.
    #[inline(always)]
    pub fn expect(self, pc: usize) {
        self.reader.prefetch(address_key(pc));
    }

    #[inline(always)]
    pub fn append(self, frame: JavaFrame, ids: &mut Vec<FrameId>) -> Result<Roles, Fallback> {
        let (key, stamp) = match frame {
            JavaFrame::Compiled { code, pc } => (address_key(pc), Some(self.jvm.compile_id(code))),
            JavaFrame::Interpreted { method, bytecode } => {
                (address_key(method) | u64::from(bytecode as u16), safepoint_epoch())
            }
        };
        let (start, stamp) = (ids.len(), stamp.map(|stamp| stamp.wrapping_add(self.epoch_stamp)));
        if let Some(stamp) = stamp
            && let Some(roles) = recall(self.reader, key, stamp, ids)
        {
            return Ok(roles);
        }
        ids.truncate(start);
        let roles = self.decoder.decode(self.jvm, frame, ids)?;
        if let Some(stamp) = stamp {
            self.decoder.remember(key, stamp, roles, &ids[start..]);
        }
        Ok(roles)
    }
}

/// Addresses have at most 48 bits, which leaves a key's low 16 for a part number or the end of a bytecode's address.
#[inline(always)]
fn address_key(address: usize) -> u64 {
    (address as u64) << u16::BITS
}

/// May leave some ids behind when it fails.
#[inline(always)]
fn recall(reader: Reader, key: u64, stamp: u32, ids: &mut Vec<FrameId>) -> Option<Roles> {
    let [_, summary, first @ ..] = reader.get(key).filter(|entry| entry[0] == stamp)?;
    let end = ids.len() + usize::from(summary as u16);
    // Not `extend`, which becomes a call to code that is not in the processor's caches.
    for id in first {
        ids.push(FrameId(id));
    }
    let mut part_key = key;
    while ids.len() < end {
        part_key += 1;
        let [_, later @ ..] = reader.get(part_key).filter(|entry| entry[0] == stamp)?;
        for id in later {
            ids.push(FrameId(id));
        }
    }
    ids.truncate(end);
    Some(Roles((summary >> u16::BITS) as u16))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_site_is_recalled_whole_and_only_under_its_stamp() {
        let decoder = Decoder::new(Arc::new(Symbols::new(0)), 1 << 20);
        for count in 1..40 {
            let (key, ids) = (address_key(count as usize), (0..count).map(FrameId).collect::<Vec<_>>());
            decoder.remember(key, 5, Roles(Roles::VIRTUAL_THREAD_ROOT), &ids);

            let mut recalled = vec![FrameId(99)];
            assert!(recall(decoder.cache.reader(), key, 5, &mut recalled).is_some_and(Roles::starts_virtual_thread));
            assert_eq!(recalled[1..], ids);
            assert!(recall(decoder.cache.reader(), key, 6, &mut recalled).is_none());
        }
    }
}
