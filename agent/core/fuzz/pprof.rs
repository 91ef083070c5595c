//! Any bytes are refused, or are a profile that survives the round trip and every report.
#![no_main]

use heapmon_core::formats::{Format, read_pprof, render};
use heapmon_core::profile::View;
use heapmon_core::report::{Ages, Changes, Colour, Diff, Merger, Query, delta};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(profile) = read_pprof(bytes) else { return };
    assert_eq!(read_pprof(&render(&profile, Format::Pprof, None)).as_ref(), Ok(&profile));
    for format in [Format::Collapsed, Format::Text, Format::Json, Format::Html] {
        render(&profile, format, None);
    }
    Ages::of(&profile, View::Alloc, &Query::default()).text(Colour::Off);
    Changes::of(&profile, &profile, &Diff::of(&profile, &profile, None), &Query::default()).text(Colour::Off);
    let _ = delta(&profile, &profile);
    let mut merger = Merger::default();
    merger.add(profile);
    merger.finish();
});
