//! What an earlier heapmon saved must always open. Never replace a file in `data`: add one for a new format version.
//!
//! The agent wrote `version-1.pb.gz` for a program whose methods are named for what they do.

use std::io::Read;

use flate2::read::GzDecoder;
use heapmon_model::profile::{FrameKind, Profile, Site, View};
use heapmon_reports::formats::read_pprof;
use heapmon_reports::leaks::Leaks;
use serde_json::Value;

const VERSION_1: &[u8] = include_bytes!("data/version-1.pb.gz");

fn site_of<'a>(profile: &'a Profile, method: &str, class: &str) -> &'a Site {
    let is_it = |site: &&Site| &*site.class == class && profile.stack(site).any(|frame| &*frame.function == method);
    profile.sites.iter().find(is_it).unwrap()
}

#[test]
fn every_view_has_its_samples_bytes_and_error() {
    let profile = read_pprof(VERSION_1).unwrap();
    for (view, expected) in [
        (View::Live, [203, 13_723_503, 15_679_359]),
        (View::Cached, [203, 13_723_503, 15_679_359]),
        (View::Garbage, [50, 3_384_315, 4_422_382]),
        (View::Frequent, [50, 21_298_252, 28_039_033]),
        (View::Alloc, [518, 35_021_189, 38_068_660]),
        (View::Peak, [203, 13_723_503, 15_679_359]),
        (View::MediumLived, [94, 6_359_309, 7_732_291]),
        (View::Native, [63, 22_246_165, 26_575_949]),
        (View::NativeAlloc, [114, 93_809_781, 98_322_493]),
    ] {
        let total = profile.total(view);
        assert_eq!([total.samples, total.bytes.round() as u64, total.bytes_interval().1.round() as u64], expected);
    }
}

#[test]
fn sites_have_their_frames_threads_lifetimes_and_histories() {
    let profile = read_pprof(VERSION_1).unwrap();
    let leak = site_of(&profile, "Sample.leak", "long[]");
    assert_eq!(profile.frame(leak.stack[0]).to_string(), "Sample.leak(Sample.java:8)");
    assert_eq!(leak.survivors.len() as u64, leak.total(View::Live).samples);
    assert!(leak.history.len() > 5 && leak.history.is_sorted_by_key(|point| point.bytes));

    let deaths = site_of(&profile, "Sample.turnOver", "byte[]").lifetimes.as_ref().unwrap();
    assert!(deaths.bytes_by_collections[0] == 0.0 && deaths.bytes_by_time[3] > 5e6);
    assert!(profile.sites.iter().flat_map(|site| &site.rows).any(|row| &*row.thread == "worker"));

    let mut kinds: Vec<_> = profile.stack(site_of(&profile, "Sample.leakNative", "malloc")).map(|it| it.kind).collect();
    kinds.dedup();
    assert_eq!(kinds, [FrameKind::Native, FrameKind::JavaNative, FrameKind::Java]);
}

#[test]
fn its_leaks_are_found() {
    let profile = read_pprof(VERSION_1).unwrap();
    for (leaks, method) in
        [(Leaks::of_heap(&profile), "Sample.leak"), (Leaks::of_native(&profile), "Sample.leakNative")]
    {
        let growing = leaks.findings.iter().filter(|finding| finding.verdict.is_growing());
        assert_eq!(growing.map(|finding| &*leaks.line(finding).unwrap().function).collect::<Vec<_>>(), [method]);
    }
}

/// A field that has been renamed would read as zero, with no error.
#[test]
fn no_field_of_the_runs_description_is_lost() {
    let mut message = Vec::new();
    GzDecoder::new(VERSION_1).read_to_end(&mut message).unwrap();
    let start = message.windows(7).rposition(|bytes| bytes == br#"{"pid":"#).unwrap();
    let saved: Value = serde_json::from_slice(&message[start..]).unwrap();
    assert!(saved["native"]["now"]["ledger"].is_object() && saved["timeline"][5].is_object());
    assert_kept(&saved, &serde_json::to_value(read_pprof(VERSION_1).unwrap().meta).unwrap(), "meta");
}

fn assert_kept(saved: &Value, read: &Value, path: &str) {
    match saved {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, it)| assert_kept(it, &read[key], &format!("{path}.{key}")))
        }
        Value::Array(items) => items.iter().enumerate().for_each(|(index, it)| assert_kept(it, &read[index], path)),
        _ => assert_eq!(read, saved, "{path}"),
    }
}
