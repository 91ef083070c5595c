//! The saved format: the round trip, and what the reader makes of bad files.

mod common;

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use heapmon_model::format::Format;
use heapmon_model::profile::{Kind, Profile, View};
use heapmon_reports::formats::{MAX_PPROF_BYTES, ReadError, read_pprof, render};
use heapmon_reports::leaks::{Culprits, Leaks};
use heapmon_reports::report::{Ages, Changes, Colour, Diff, Merger, Query, delta};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use common::{any_profile, samples, seeded, service, site};

const FORMATS: [Format; 5] = [Format::Pprof, Format::Collapsed, Format::Text, Format::Json, Format::Html];

fn saved(profile: &Profile) -> Vec<u8> {
    render(profile, Format::Pprof, None)
}

fn unpacked(profile: &Profile) -> Vec<u8> {
    let mut message = Vec::new();
    GzDecoder::new(saved(profile).as_slice()).read_to_end(&mut message).unwrap();
    message
}

fn packed(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Whatever the reader lets through must not make a report panic.
fn make_every_report(profile: &Profile) {
    for format in FORMATS {
        assert!(!render(profile, format, None).is_empty() || format == Format::Collapsed);
    }
    let (other, query) = (service(), Query::default());
    Ages::of(profile, View::Alloc, &query).text(Colour::Off);
    Changes::of(profile, &other, &Diff::of(profile, &other, None), &query).text(Colour::Off);
    for leaks in Kind::ALL.map(|kind| Leaks::of(profile, profile.held_view(kind), &Query::default())) {
        Culprits::of(profile, leaks.view.kind()).table(5);
        leaks.text(None, Colour::Off);
        leaks.write_json(None, &mut Vec::new()).unwrap();
    }
    let _ = delta(profile, profile);
    let mut merger = Merger::default();
    [profile.clone(), profile.clone(), other].into_iter().for_each(|profile| merger.add(profile));
    render(&merger.finish(), Format::Text, None);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_profile_comes_back_exactly(profile in any_profile()) {
        prop_assert_eq!(&read_pprof(&saved(&profile)).unwrap(), &profile);
        prop_assert_eq!(&read_pprof(&unpacked(&profile)).unwrap(), &profile);
        make_every_report(&profile);
    }

    #[test]
    fn a_changed_file_is_refused_or_usable(profile in any_profile(), changes in vec(any::<(Index, u8)>(), 1..4)) {
        let mut message = unpacked(&profile);
        for (position, byte) in changes {
            *position.get_mut(&mut message) = byte;
        }
        if let Ok(profile) = read_pprof(&message) {
            make_every_report(&profile);
        }
    }

    #[test]
    fn random_bytes_are_refused(bytes in vec(any::<u8>(), 0..200)) {
        prop_assert!(read_pprof(&bytes).is_err());
        prop_assert!(read_pprof(&packed(&bytes)).is_err());
    }
}

#[test]
fn a_file_cut_anywhere_is_called_cut() {
    for file in [saved(&service()), unpacked(&service())] {
        for length in 3..file.len() {
            assert_eq!(read_pprof(&file[..length]), Err(ReadError::Cut), "{length} of {} bytes", file.len());
        }
    }
}

#[test]
fn an_empty_file_is_called_empty() {
    assert_eq!(read_pprof(&[]), Err(ReadError::Empty));
    assert_eq!(read_pprof(&packed(&[])), Err(ReadError::Empty));
}

#[test]
fn other_kinds_of_file_are_called_foreign() {
    let own = FORMATS[1..].iter().map(|&format| render(&service(), format, None));
    let others = [
        &b"JAVA PROFILE 1.0.2\0\0\0\0\x08"[..],
        b"FLR\0\0\x02\0\x01",
        b"PK\x03\x04\x14\0",
        b"\x7fELF\x02\x01",
        b"hello\n",
        &[0; 64],
    ];
    for file in own.chain(others.map(<[u8]>::to_vec)) {
        let start = String::from_utf8_lossy(&file[..5]);
        assert_eq!(read_pprof(&file), Err(ReadError::NotPprof), "{start}");
        assert_eq!(read_pprof(&packed(&file)), Err(ReadError::NotPprof), "{start}");
    }
}

#[test]
fn a_flipped_bit_is_caught_by_the_checksum() {
    let mut file = saved(&service());
    let checksum = file.len() - 8;
    file[checksum] ^= 1;
    assert!(matches!(read_pprof(&file), Err(ReadError::Damaged(_))));
}

#[test]
fn a_newer_version_is_refused_by_name() {
    let mut message = unpacked(&service());
    assert_eq!(message[..3], [0xc0, 0x3e, 1], "field 1000 comes first");
    message[2] = 2;
    assert_eq!(read_pprof(&message), Err(ReadError::Newer(2)));
}

#[test]
fn a_file_that_unpacks_past_the_limit_is_refused() {
    let bomb = packed(&vec![0; 1 << 20]).repeat((MAX_PPROF_BYTES >> 20) as usize + 1);
    assert_eq!(read_pprof(&bomb), Err(ReadError::TooLarge("512 MiB unpacked".into())));
}

#[test]
fn a_small_file_cannot_ask_for_endless_frames() {
    use prost::encoding::bytes::encode;
    let record = |field, body: Vec<u8>| {
        let mut encoded = Vec::new();
        encode(field, &body, &mut encoded);
        encoded
    };
    let lines = record(4, vec![8, 1]).repeat(50_000);
    let file = [
        record(1, vec![8, 1, 16, 2]),
        record(2, [record(1, vec![1; 50_000]), vec![16, 1]].concat()),
        record(4, [vec![8, 1], lines].concat()),
        record(5, vec![8, 1]),
        ["", "inuse_space", "bytes"].map(|text| record(6, text.into())).concat(),
    ];
    assert!(matches!(read_pprof(&file.concat()), Err(ReadError::TooLarge(_))));
}

#[test]
fn a_view_from_a_later_heapmon_is_left_out_with_a_note() {
    let mut profile = Profile::default();
    site(&mut profile, "", "malloc").add(View::NativeAlloc, &"".into(), samples(1));
    let mut message = unpacked(&profile);
    let views = message.windows(3).position(|field| field == [0x12, 1, 8]).unwrap();
    message[views + 2] = 99;
    let read = read_pprof(&message).unwrap();
    assert!(read.sites[0].rows.is_empty() && read.meta.notes[0].contains("left out"), "{read:?}");
}

#[test]
fn notes_outlast_a_tool_that_drops_heapmons_own_fields() {
    let mut profile = service();
    profile.meta.notes = (0..25).map(|number| format!("Note {number}.")).collect();
    let without_version = &unpacked(&profile)[3..];
    let meta = read_pprof(without_version).unwrap().meta;
    assert!(meta.foreign);
    assert_eq!(meta.notes, [&profile.meta.notes[..20], &["The profile has 5 more comments.".to_owned()]].concat());
}
