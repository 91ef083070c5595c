//! Dumps that are packed, cut or damaged.

use std::io::{Seek, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use heapmon_heap::report::{Questions, Report};
use heapmon_heap::{Dump, Error, Limits, Strength};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::common::{filled, heap};

/// Three segments of about `count` KiB, each with a class that holds them.
fn sample(count: usize) -> Vec<u8> {
    let mut heap = heap();
    for name in ["A", "B", "C"] {
        let (array, _) = filled(&mut heap, count);
        heap.statics(name, &[("held", array)]);
        heap.end_segment();
    }
    heap.finish()
}

fn read(bytes: &[u8]) -> Result<Report, Error> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes).and_then(|()| file.rewind())?;
    let questions = Questions { page: true, contents: true, ..Questions::default() };
    Dump::read(file, None, Limits::default(), &|_, _| {})?.report("test", &questions, &|_, _| {})
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

fn first_array(dump: &[u8]) -> usize {
    dump.windows(6).position(|bytes| bytes == b"\0\0\x03\xf0\x08k").unwrap()
}

#[test]
fn gzip_gives_the_same_in_one_member_or_many() {
    let dump = sample(500);
    let json = |bytes: &[u8]| serde_json::to_string(&read(bytes).unwrap()).unwrap();
    let members: Vec<u8> = dump.chunks(50_000).flat_map(gzip).collect();
    assert_eq!([json(&gzip(&dump)), json(&members)], [json(&dump), json(&dump)]);
    for packed in [gzip(&dump), members] {
        let report = read(&packed[..packed.len() * 5 / 6]).unwrap();
        assert!(report.notes[0].contains("cut off") && report.bytes > 1000 << 10, "{report:?}");
    }
}

#[test]
fn a_cut_dump_gives_what_it_has_and_says_so() {
    let dump = sample(100);
    let report = read(&dump[..dump.len() * 5 / 6]).unwrap();
    assert!(!report.complete && report.notes[0].contains("cut off after 253 KiB"), "{:?}", report.notes);
    let paths: Vec<_> = report.holders.iter().take(3).map(|holder| (holder.path.as_str(), holder.strength)).collect();
    assert_eq!(
        paths,
        [("A.held", Strength::Strong), ("B.held", Strength::Strong), ("[unknown] → byte[]", Strength::Unknown)]
    );
    assert!(!read(&dump[..dump.len() - 9]).unwrap().complete && read(&dump).unwrap().complete);
}

#[test]
fn damage_costs_the_rest_of_its_segment() {
    let mut dump = sample(100);
    let start = first_array(&dump);
    dump[start + 100..start + 3000].fill(0x77);
    let report = read(&dump).unwrap();
    assert!(report.notes[0].contains("cannot be read, the first at byte"), "{:?}", report.notes);
    assert_eq!([&report.holders[0].path, &report.holders[1].path], ["B.held", "C.held"]);
}

#[test]
fn what_cannot_be_a_dump_is_refused() {
    let refusal = |bytes: &[u8]| read(bytes).unwrap_err().to_string();
    let mut dump = sample(10);
    assert!(refusal(b"").contains("not a heap dump") && refusal(&gzip(b"a profile")).contains("not a heap dump"));
    assert!(refusal(&dump[..40]).contains("no objects, since it is cut off"));
    let length = first_array(&dump);
    dump[length] = 0x7f;
    assert!(refusal(&dump).contains("claims 2130707440 elements"));
    dump[22] = 200;
    assert!(refusal(&dump).contains("an address has 200 bytes"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_damage_panics_or_counts_a_byte_twice(changes in prop::collection::vec((any::<usize>(), any::<u8>()), 1..20)) {
        let mut dump = sample(1);
        let len = dump.len();
        changes.into_iter().for_each(|(place, byte)| dump[place % len] = byte);
        if let Ok(report) = read(&dump) {
            prop_assert!(report.holders.iter().map(|holder| holder.retained_bytes).sum::<u64>() <= report.bytes);
        }
    }
}
