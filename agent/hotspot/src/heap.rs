//! The Java heap. It does not exist yet during `Agent_OnLoad`, where this gives `None`.

use std::ops::Range;

use crate::memory::{follow, read};
use crate::vm_structs::VmStructs;

/// The addresses reserved for the heap. Under ZGC, whose heap is not one range, that is `None`, or on JDK 11
/// the 16 TiB that hold all its views.
pub fn reserved_range() -> Option<Range<usize>> {
    let vm = VmStructs::get()?;
    let region = vm.static_pointer("Universe", "_collectedHeap")? + vm.offset("CollectedHeap", "_reserved")?;
    // SAFETY: the heap object is never freed, and both fields of its `MemRegion` are words.
    let (start, words) = unsafe {
        let start = follow(region + vm.offset("MemRegion", "_start")?)?;
        (start, read::<usize>(region + vm.offset("MemRegion", "_word_size")?))
    };
    (words > 0).then(|| start..start + words * size_of::<usize>())
}
