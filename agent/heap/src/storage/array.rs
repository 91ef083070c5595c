//! An array of a fixed length. All of the crate's unsafe code is here.
#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};
use std::slice;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use memmap2::{MmapMut, MmapRaw};

use super::budget::{Claim, Storage};
use crate::error::Result;

/// Anything smaller is not worth a mapping.
const MIN_MAPPED_BYTES: usize = 256 << 10;

/// # Safety
/// Every pattern of bits must be a value, and the alignment at most that of `u64`.
pub unsafe trait Word: Copy + Send + Sync {}
// SAFETY: it is an integer.
unsafe impl Word for u8 {}
// SAFETY: it is an integer.
unsafe impl Word for u32 {}
// SAFETY: it is an integer.
unsafe impl Word for u64 {}

pub struct Array<T: Word> {
    /// Into `_owner`, which no one else reads or writes.
    start: *mut T,
    len: usize,
    _owner: Owner,
}

enum Owner {
    Small { _words: Vec<AtomicU64> },
    Mapped { _mapping: Arc<MmapRaw>, _claim: Claim },
}

// SAFETY: it owns its elements, as a `Vec` does.
unsafe impl<T: Word> Send for Array<T> {}
// SAFETY: a shared array only gives shared access.
unsafe impl<T: Word> Sync for Array<T> {}

impl<T: Word> Array<T> {
    pub fn zeroed(len: usize, storage: &Storage) -> Result<Self> {
        let bytes = len * size_of::<T>();
        if bytes < MIN_MAPPED_BYTES {
            let mut words: Vec<AtomicU64> = (0..bytes.div_ceil(8)).map(|_| AtomicU64::new(0)).collect();
            return Ok(Self { start: words.as_mut_ptr().cast(), len, _owner: Owner::Small { _words: words } });
        }
        let in_memory = storage.claim_memory(bytes as u64).and_then(|claim| Some((anonymous(bytes)?, claim)));
        let (mapping, claim) = in_memory.map_or_else(|| in_file(bytes, storage), Ok)?;
        Ok(Self { start: mapping.as_mut_ptr().cast(), len, _owner: Owner::Mapped { _mapping: mapping, _claim: claim } })
    }
}

impl Array<u64> {
    /// For threads that fill it together.
    pub fn as_atomic(&mut self) -> &[AtomicU64] {
        // SAFETY: both kinds of owner are aligned for atomics, and the exclusive borrow rules out plain access.
        unsafe { slice::from_raw_parts(self.start.cast(), self.len) }
    }
}

impl<T: Word> Deref for Array<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the owner holds `len` aligned elements, which began as zeros.
        unsafe { slice::from_raw_parts(self.start, self.len) }
    }
}

impl<T: Word> DerefMut for Array<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and the borrow is exclusive.
        unsafe { slice::from_raw_parts_mut(self.start, self.len) }
    }
}

/// Starts to load an element, if there is one.
#[inline(always)]
pub fn prefetch<T>(array: &[T], index: usize) {
    heapmon_prefetch::prefetch(array.as_ptr().wrapping_add(index).addr());
}

fn anonymous(bytes: usize) -> Option<Arc<MmapRaw>> {
    let mapping = MmapMut::map_anon(bytes).ok()?;
    // Access is random, so small pages would mostly miss the TLB.
    #[cfg(target_os = "linux")]
    let _ = mapping.advise(memmap2::Advice::HugePage);
    Some(Arc::new(mapping.into()))
}

fn in_file(bytes: usize, storage: &Storage) -> Result<(Arc<MmapRaw>, Claim)> {
    let (claim, file) = (storage.claim_disk(bytes as u64)?, storage.new_file()?);
    file.set_len(bytes as u64).map_err(|error| storage.no_room(error))?;
    // A disk that filled up later would be a SIGBUS.
    #[cfg(target_os = "linux")]
    match rustix::fs::fallocate(&file, rustix::fs::FallocateFlags::empty(), 0, bytes as u64) {
        Ok(()) | Err(rustix::io::Errno::OPNOTSUPP) => {}
        Err(error) => return Err(storage.no_room(error)),
    }
    let mapping = Arc::new(MmapRaw::map_raw(&file).map_err(|error| storage.no_room(error))?);
    // Otherwise each fault maps up to 2 MiB, which passes the bound before the pager can act.
    #[cfg(target_os = "linux")]
    let _ = mapping.advise(memmap2::Advice::Random);
    storage.page(&mapping, |_mapping| {
        // SAFETY: the mapping is shared, so its pages come back from the file as they were.
        #[cfg(target_os = "linux")]
        let _ = unsafe { _mapping.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
    });
    Ok((mapping, claim))
}
