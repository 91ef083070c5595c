//! Turns physical frames into `FrameId`s, and remembers the answers.
//!
//! The cache holds three kinds of entry. Addresses get reused, so each has a stamp that must match too.
//!
//! | Key                         | Stamp                | Holds                                   |
//! |-----------------------------|----------------------|-----------------------------------------|
//! | return address, part number | the compilation's id | the frames inlined at that call site    |
//! | method, bytecode address    | the safepoint epoch  | one frame                               |
//! | hash of names and line      |                      | one frame, without building its strings |

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::quality::RandomState;
use heapmon_core::profile::FrameId;
use heapmon_core::symbols::Symbols;

use super::frames::JavaFrame;
use super::jvm::Jvm;
use super::{Fallback, Location};
use crate::cache::Cache;
use crate::safepoint_epoch;

/// A frame's first entry is `[stamp, count and roles, id, id, id]`. Each further one is `[stamp, id, id, id, id]`.
const IDS_IN_FIRST_PART: usize = 3;
const IDS_IN_LATER_PART: usize = 4;
/// Addresses have 47 bits, which leaves the low ones of a key for a part number or the end of a bytecode's address.
const ADDRESS_SHIFT: u32 = 16;
const HASH_KEY_BIT: u64 = 1 << 63;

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

    pub fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    /// The frame through which a carrier thread runs a continuation.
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

    #[inline(always)]
    pub fn append(&self, jvm: &Jvm, frame: JavaFrame, ids: &mut Vec<FrameId>) -> Result<Roles, Fallback> {
        let (key, stamp) = match frame {
            JavaFrame::Compiled { code, pc } => ((pc as u64) << ADDRESS_SHIFT, Some(jvm.compile_id(code))),
            JavaFrame::Interpreted { method, bytecode } => {
                ((method as u64) << ADDRESS_SHIFT | u64::from(bytecode as u16), safepoint_epoch())
            }
        };
        let start = ids.len();
        if let Some(roles) = stamp.and_then(|stamp| self.recall(key, stamp, ids)) {
            return Ok(roles);
        }
        ids.truncate(start);
        let roles = self.decode(jvm, frame, ids)?;
        if let Some(stamp) = stamp {
            self.remember(key, stamp, roles, &ids[start..]);
        }
        Ok(roles)
    }

    #[inline(always)]
    fn recall(&self, key: u64, stamp: u32, ids: &mut Vec<FrameId>) -> Option<Roles> {
        let part = |number: u64| self.cache.get(key + number).filter(|entry| entry[0] == stamp);
        let [_, summary, first @ ..] = part(0)?;
        let end = ids.len() + usize::from(summary as u16);
        ids.extend(first.map(FrameId));
        let mut number = 0;
        while ids.len() < end {
            number += 1;
            let [_, later @ ..] = part(number)?;
            ids.extend(later.map(FrameId));
        }
        ids.truncate(end);
        Some(Roles((summary >> u16::BITS) as u16))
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
    fn decode(&self, jvm: &Jvm, frame: JavaFrame, ids: &mut Vec<FrameId>) -> Result<Roles, Fallback> {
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
        if let Some([id, ..]) = self.cache.get(key) {
            return FrameId(id);
        }
        let id = self.symbols.intern_frame(location.to_frame());
        self.cache.put(key, [id.0, 0, 0, 0, 0]);
        id
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_site_is_recalled_whole_and_only_under_its_stamp() {
        let decoder = Decoder::new(Arc::new(Symbols::new(0)), 1 << 20);
        for count in 1..40 {
            let (key, ids) = (u64::from(count) << ADDRESS_SHIFT, (0..count).map(FrameId).collect::<Vec<_>>());
            decoder.remember(key, 5, Roles(Roles::VIRTUAL_THREAD_ROOT), &ids);

            let mut recalled = vec![FrameId(99)];
            assert!(decoder.recall(key, 5, &mut recalled).is_some_and(Roles::starts_virtual_thread));
            assert_eq!(recalled[1..], ids);
            assert!(decoder.recall(key, 6, &mut recalled).is_none());
        }
    }
}
