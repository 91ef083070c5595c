//! A rough ledger that a process can draw up of itself at any time.
//!
//! While `smaps` counts a mapping's pages, the process can map and unmap nothing, and on older kernels cannot even touch
//! a new page. For a large heap that takes a tenth of a second or more. The page map lets go of the lock every 2 MiB.

use std::io;
use std::ops::Range;

use heapmon_model::native::{Area, JvmFigures, Owners, RangeSet, RssBreakdown, RssLine, jvm_part};

use crate::breakdown::rss_breakdown;
use crate::container::{OwnCharge, container};
use crate::java_heap::{is_heap_file, java_heap};
use crate::maps::Mapping;
use crate::proc_dir::ProcDir;

const THE_REST: &str = "libraries, direct buffers and all other anonymous memory";
const WITH_SWAP: &str = "The lines of this ledger include what is in swap.";

/// `reserved` is as for [`java_heap`].
pub fn outline(process: &ProcDir, reserved: Option<Range<usize>>, jvm: JvmFigures) -> io::Result<RssBreakdown> {
    let mappings = process.maps_where(|mapping| !mapping.is_file() || is_heap_file(mapping))?;
    let mut pages = process.memory().pages.counting_swap();
    let heap = java_heap(&mappings, reserved).ranges;
    // As after `setcap`. Nothing else can tell the heap's pages from the rest.
    if pages.file.is_none() {
        let mut owners = Owners { jvm, is_urgent: true, ..Owners::default() };
        owners.claim(Area::JavaHeap, "", heap.iter());
        return rss_breakdown(process, owners);
    }
    let anonymous = || mappings.iter().filter(|mapping| mapping.is_accessible && !mapping.is_file());
    let ranges =
        |is_wanted: fn(&Mapping) -> bool| anonymous().filter(move |it| is_wanted(it)).map(|it| it.range.clone());
    let stacks: RangeSet = process.stacks(&mappings, pages.page_bytes).collect();
    let mut within = |ranges: Vec<Range<usize>>| ranges.iter().map(|range| pages.resident_bytes(range)).sum();
    let code_bytes = within(ranges(|it| it.is_executable && it.is_writable).collect());
    let stack_bytes = within(stacks.iter().collect());
    let anonymous_before = process.status()?.anonymous;
    let parts = [
        (Area::JavaHeap, "", within(heap.take_from(&mut ranges(|_| true).collect()))),
        (Area::Jvm, jvm_part::CODE_CACHE, code_bytes),
        (Area::Jvm, jvm_part::METASPACE, jvm.metaspace_bytes),
        (Area::ThreadStacks, "", stack_bytes),
        (Area::Malloc, THE_REST, u64::MAX),
    ];
    // Straight after the heap, so that what that gains meanwhile is not taken for the rest's.
    let status = process.status()?;
    let heap_file_bytes = mappings.iter().find(|it| is_heap_file(it)).and_then(|_| process.heap_file()?.bytes());
    let own = OwnCharge { anonymous: status.anonymous, shared: heap_file_bytes.unwrap_or(0) };
    let container = process.cgroup().and_then(|cgroup| container(&cgroup, process.pid(), own));
    let mut left = status.anonymous + status.swap + status.huge_pages;
    let private = parts.map(|(area, name, bytes)| {
        let bytes = bytes.min(left);
        left -= bytes;
        (area, name, bytes + if area == Area::JavaHeap { own.shared } else { 0 })
    });
    // The views of a heap's file cannot be told from other shared memory here.
    let shared = if heap_file_bytes.is_some() { 0 } else { status.shared };
    let all = private.into_iter().chain([(Area::MappedFiles, "", status.files), (Area::SharedMemory, "", shared)]);
    let line = |(area, name, bytes): (Area, &str, u64)| (bytes > 0).then(|| RssLine { area, name: name.into(), bytes });
    let lines: Vec<_> = all.filter_map(line).collect();
    Ok(RssBreakdown {
        resident_bytes: lines.iter().map(|line| line.bytes).sum(),
        lines,
        notes: (status.swap > 0).then(|| WITH_SWAP.to_owned()).into_iter().collect(),
        jvm,
        container,
        explicit_huge_page_bytes: status.huge_pages,
        blurred_bytes: status.anonymous.saturating_sub(anonymous_before),
        ..RssBreakdown::default()
    })
}
