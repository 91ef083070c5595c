//! Any bytes are refused, or are a profile that survives the round trip and every report.
#![no_main]

use heapmon_model::format::{Format};
use heapmon_reports::formats::{read_pprof, render};
use heapmon_reports::leaks::Survey;
use heapmon_reports::native_text::NativeText;
use heapmon_model::profile::View;
use heapmon_reports::report::{Ages, Changes, Colour, Diff, Merger, Query, delta};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(profile) = read_pprof(bytes) else { return };
    assert_eq!(read_pprof(&render(&profile, Format::Pprof, None)).as_ref(), Ok(&profile));
    for format in [Format::Collapsed, Format::Text, Format::Json, Format::Html, Format::Jfr] {
        render(&profile, format, None);
    }
    Ages::of(&profile, View::Alloc, &Query::default()).text(Colour::Off);
    Changes::of(&profile, &profile, &Diff::of(&profile, &profile, None), &Query::default()).text(Colour::Off);
    let _ = Survey::of(&profile, &Query::default()).text(None, Colour::Off);
    if let Some(native) = &profile.meta.native {
        let text = NativeText { detail: true, unit: Default::default(), colour: Colour::Off };
        text.report(native);
        native.difference().map(|difference| text.difference(native, &difference));
    }
    let _ = delta(&profile, &profile);
    let mut merger = Merger::default();
    merger.add(profile);
    merger.finish();
});
