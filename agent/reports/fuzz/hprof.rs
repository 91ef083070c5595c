//! Any bytes are refused, or give a report whose holders add up to no more than the heap.
#![no_main]

use heapmon_heap::report::Questions;
use heapmon_heap::{Dump, Limits, page, text};
use heapmon_reports::report::Colour;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(dump) = Dump::of_bytes(bytes.to_vec(), None, Limits::default()) else { return };
    let report = dump.report("fuzz", &Questions { page: true, contents: true, ..Questions::default() }, &|_, _| {});
    let report = report.expect("what could be read can be reported on");
    assert!(report.holders.iter().map(|holder| holder.retained_bytes).sum::<u64>() <= report.bytes);
    assert!(!text::holders(&report, None, Colour::Off).contains('\x1b'));
    page::render(report);
});
