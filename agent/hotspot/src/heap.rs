//! The Java heap. It does not exist yet during `Agent_OnLoad`, where these give `None`.

use std::ops::Range;

use crate::memory::{follow, read};
use crate::vm_structs::VmStructs;

/// The addresses reserved for the heap. Under ZGC, whose heap is not one range, that is `None`, or on JDK 11
/// the 16 TiB that hold all its views.
pub fn reserved_range() -> Option<Range<usize>> {
    let vm = VmStructs::get()?;
    let region = field_address(vm, "_reserved")?;
    // SAFETY: the heap object is never freed, and both fields of its `MemRegion` are words.
    let (start, words) = unsafe {
        let start = follow(region + vm.offset("MemRegion", "_start")?)?;
        (start, read::<usize>(region + vm.offset("MemRegion", "_word_size")?))
    };
    (words > 0).then(|| start..start + words * size_of::<usize>())
}

/// The collector's own count of collections. It takes no lock and does not allocate once `VmStructs` is loaded.
pub fn total_collections() -> Option<u32> {
    // SAFETY: the heap object is never freed, and this field is an `unsigned int`.
    Some(unsafe { read(field_address(VmStructs::get()?, "_total_collections")?) })
}

fn field_address(vm: &VmStructs, field: &str) -> Option<usize> {
    Some(vm.static_pointer("Universe", "_collectedHeap")? + vm.offset("CollectedHeap", field)?)
}
