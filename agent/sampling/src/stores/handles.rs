//! A shard's weak handles. Each has one owner, so none can be used after it has been released.
//!
//! Asking the JVM about a handle may block, so a sweep borrows them with the shard unlocked. Meanwhile new ones can be
//! added and all can be read, but none moves.

use std::sync::Arc;

/// A handle's slot is its place in `lendable` followed by `fresh`.
pub struct Handles<H> {
    lendable: Arc<Vec<H>>,
    /// Added since the last loan.
    fresh: Vec<H>,
}

impl<H> Default for Handles<H> {
    fn default() -> Self {
        Self { lendable: Arc::default(), fresh: Vec::new() }
    }
}

impl<H> Handles<H> {
    /// Returns the handle's slot.
    #[inline]
    pub fn push(&mut self, handle: H) -> u32 {
        self.fresh.push(handle);
        (self.lendable.len() + self.fresh.len() - 1) as u32
    }

    #[inline]
    pub fn next_address(&self) -> usize {
        self.fresh.as_ptr_range().end.addr()
    }

    pub fn get(&self, slot: u32) -> Option<&H> {
        self.lendable.get(slot as usize).or_else(|| self.fresh.get(slot as usize - self.lendable.len()))
    }

    /// All so far, by slot. Only the holder of the sweeping lock may ask, and the loan must end before that lock does.
    pub fn lend(&mut self) -> Arc<Vec<H>> {
        self.all_mut();
        self.lendable.clone()
    }

    /// By slot. Only the holder of the sweeping lock may ask.
    pub fn all_mut(&mut self) -> &mut Vec<H> {
        let all = Arc::get_mut(&mut self.lendable).expect("no loan outlasts the sweeping lock");
        all.append(&mut self.fresh);
        all
    }

    /// Keeps the handles in `used`, which must ascend, and renumbers those slots. Returns the rest.
    pub fn take_unused<'a>(&mut self, used: impl Iterator<Item = &'a mut u32>) -> Vec<H> {
        let (mut used, mut slots, mut kept) = (used.peekable(), 0.., 0);
        let is_unused = |_: &mut H| {
            let slot = slots.next();
            let Some(user) = used.next_if(|user| Some(**user) == slot) else { return true };
            *user = kept;
            kept += 1;
            false
        };
        self.all_mut().extract_if(.., is_unused).collect()
    }
}
