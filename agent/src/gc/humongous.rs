//! Follows G1's humongous objects by their regions.
//!
//! G1 frees a dead humongous array at the next young collection, unless a weak handle points to it. Nearly all of them
//! are sampled, so handles would have them all wait for a marking cycle or a full collection.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use heapmon_hotspot::Quirks;
use heapmon_hotspot::g1::{Occupant, Regions};

use crate::jvm::{InPause, Jvm, Local};
use crate::support::allocator;

const DEAD: usize = 0;

#[derive(Debug)]
pub struct HumongousObject {
    address: AtomicUsize,
    /// It finds the object again after the one kind of collection that moves it.
    identity_hash: u32,
}

impl HumongousObject {
    /// `None` once it is dead.
    pub fn address(&self) -> Option<usize> {
        Some(self.address.load(Relaxed)).filter(|&address| address != DEAD)
    }
}

pub struct HumongousObjects {
    regions: Regions,
    /// A pause takes this lock, so it is never held across a call into the JVM. It is the standard library's, since a
    /// thread's first wait in `parking_lot` takes the dynamic loader's lock, whose holder may be waiting for the pause.
    by_address: Mutex<HashMap<usize, Arc<HumongousObject>>>,
}

impl HumongousObjects {
    pub fn new(regions: Regions) -> Self {
        Self { regions, by_address: Mutex::default() }
    }

    /// `None` if the object is not humongous.
    #[inline]
    pub fn follow(&self, jvm: Jvm<'_>, object: Local<'_>, size_bytes: u64) -> Option<Arc<HumongousObject>> {
        self.regions.is_humongous(size_bytes).then(|| self.register(jvm, object))?
    }

    #[inline(never)]
    fn register(&self, jvm: Jvm<'_>, object: Local<'_>) -> Option<Arc<HumongousObject>> {
        let identity_hash =
            if Quirks::get().moves_humongous_objects { jvm.jvmti.identity_hash(object).ok()? } else { 0 };
        loop {
            let address = object.address()?;
            let followed = Arc::new(HumongousObject { address: address.into(), identity_hash });
            let replaced = self.lock().insert(address, followed.clone());
            // A pause that was under way may have moved it.
            jvm.await_end_of_pause();
            if object.address() == Some(address) {
                replaced.inspect(|earlier| earlier.address.store(DEAD, Relaxed));
                return self.regions.starts_humongous(address).then_some(followed);
            }
            // That pause may have put another one here.
            replaced.and_then(|other| self.lock().insert(address, other));
        }
    }

    /// A freed region can be taken again as soon as the pause ends, so this cannot wait for a sweep.
    pub fn on_pause_end(&self, pause: InPause<'_>, may_have_compacted: bool) {
        let mut followed = self.lock();
        followed.retain(|_, object| Arc::strong_count(object) > 1);
        // A pause must not wait for memory.
        let may_relocate = may_have_compacted && !followed.is_empty() && !allocator::malloc_has_failed();
        if !(may_relocate && self.relocate(pause, &mut followed)) {
            for (_, dead) in followed.extract_if(|&address, _| !self.regions.starts_humongous(address)) {
                dead.address.store(DEAD, Relaxed);
            }
        }
    }

    /// Returns false on a JDK that never moves them.
    fn relocate(&self, pause: InPause<'_>, followed: &mut HashMap<usize, Arc<HumongousObject>>) -> bool {
        let Some(occupants) = pause.humongous_objects(&self.regions) else { return false };
        let hash_of = |(Occupant::Hash(hash) | Occupant::Locked(hash)): Occupant| hash;
        let by_hash: HashMap<u32, usize> = occupants.iter().map(|(&address, &it)| (hash_of(it), address)).collect();
        let find = |(old_address, object): (usize, Arc<HumongousObject>)| {
            let address = match (occupants.get(&old_address), by_hash.get(&object.identity_hash)) {
                (Some(&Occupant::Hash(hash)), _) if hash == object.identity_hash => old_address,
                (_, Some(&moved)) => moved,
                (Some(Occupant::Locked(_)), None) => old_address,
                _ => DEAD,
            };
            object.address.store(address, Relaxed);
            (address != DEAD).then_some((address, object))
        };
        *followed = followed.drain().filter_map(find).collect();
        true
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<usize, Arc<HumongousObject>>> {
        self.by_address.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
