//! What is proved alive is kept apart from what may be garbage, and native memory is compared too.

mod common;

use heapmon_model::native::{Category, JAVA_HEAP, NativeReport, Totals, Usage};
use heapmon_model::profile::{Profile, Survivor, TimelinePoint, View};
use heapmon_reports::report::{Changes, Colour, Diff, Merger, Query, Top, delta, line_up_native, notes};
use proptest::prelude::*;
use serde_json::{Value, json};

use common::{KIB, run, samples, seeded, site};

const LEAK: &str = "a.Listener.add:75";
const SESSIONS: &str = "a.Sessions.open:54";

/// Each line has KiB from before 5 s, and from after. The last collection was a young one, unless it is at `whole_heap_millis`.
fn shop(pid: u32, whole_heap_millis: Option<u64>, lines: &[(&str, u64, u64)]) -> Profile {
    let mut profile = run(pid, 10_000);
    profile.meta.whole_heap_millis = whole_heap_millis;
    for &(line, old, new) in lines {
        let site = site(&mut profile, line, "byte[]");
        site.add(View::Cached, &"main".into(), samples(old + new));
        site.survivors =
            (0..old).chain(5000..5000 + new).map(|born_millis| Survivor { born_millis, bytes: 1024 }).collect();
    }
    profile
}

fn row<'a>(text: &'a str, line: &str) -> Vec<&'a str> {
    text.lines().find(|row| row.contains(line)).unwrap().split_whitespace().collect()
}

fn parsed(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> Value {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    serde_json::from_slice(&bytes).unwrap()
}

#[test]
fn top_splits_what_is_in_use_at_the_last_collection_of_the_whole_heap() {
    let lines = [(LEAK, 100, 0), (SESSIONS, 48, 416)];
    let text = |profile: &Profile| Top::of(profile, None, &Query::default()).text(Colour::Off);

    let profile = shop(1, Some(5000), &lines);
    let split = text(&profile);
    assert!(split.contains("148 KiB was proved alive") && split.contains("The other 416 KiB"), "{split}");
    assert_eq!((&row(&split, "Sessions")[6..8], row(&split, "Listener")[6]), (&["416", "KiB"][..], "byte[]"));
    let json = parsed(|out| Top::of(&profile, None, &Query::default()).write_json(out));
    assert_eq!(json["sites"][0]["unproved_bytes"], json["total"]["unproved_bytes"]);
    assert!((json["total"]["unproved_bytes"].as_f64().unwrap() / KIB - 416.0).abs() < 0.1);

    assert!(text(&shop(1, None, &lines)).contains("Any of this may be garbage"));
    assert!(!text(&shop(1, Some(9500), &lines)).to_lowercase().contains("garbage"));
}

#[test]
fn a_peak_is_proved_only_if_a_collection_of_the_whole_heap_left_as_much() {
    for (left_kib, whole_heap, is_proved) in [(400, true, true), (400, false, false), (200, true, false)] {
        let mut profile = run(1, 10_000);
        site(&mut profile, SESSIONS, "byte[]").add(View::Peak, &"main".into(), samples(400));
        profile.meta.peak_millis = Some(5000);
        profile.meta.timeline =
            vec![TimelinePoint { millis: 5000, in_use_bytes: left_kib << 10, whole_heap, ..TimelinePoint::default() }];
        let text = Top::of(&profile, Some(View::Peak), &Query::default()).text(Colour::Off);
        assert_eq!(text.contains("may include garbage"), !is_proved, "{text}");
    }
}

#[test]
fn dead_sessions_are_no_growth_and_the_leak_comes_first() {
    let before = shop(1, Some(9500), &[(LEAK, 20, 0), (SESSIONS, 48, 0)]);
    let after = shop(2, Some(5000), &[(LEAK, 120, 0), (SESSIONS, 48, 416)]);
    let diff = Diff::of(&before, &after, None);
    let changes = Changes::of(&before, &after, &diff, &Query { limit: Some(1), ..Query::default() });
    let text = changes.text(Colour::Off);
    assert!(
        text.starts_with("Change: +100 KiB") && text.contains("proved, and +416 KiB that may be garbage"),
        "{text}"
    );
    assert_eq!(row(&text, "Listener")[..2], ["+100", "KiB"]);
    assert!(changes.rest[0].amount.is_noise());

    let json = parsed(|out| changes.write_json(out));
    let kib = |field: &str| (json["total"][field].as_f64().unwrap() / KIB).round();
    assert_eq!([kib("bytes"), kib("unproved_bytes")], [100.0, 416.0]);
}

#[test]
fn a_collection_on_one_side_alone_is_neither_growth_nor_shrinkage() {
    let plain = shop(1, None, &[(LEAK, 500, 0), (SESSIONS, 48, 416)]);
    let collected = shop(2, Some(9500), &[(LEAK, 500, 0), (SESSIONS, 0, 48)]);
    for (before, after) in [(&plain, &collected), (&collected, &plain)] {
        let diff = Diff::of(before, after, None);
        assert!(diff.sites.iter().all(|site| site.change().proved_bytes() == 0.0));
        let text = Changes::of(before, after, &diff, &Query::default()).text(Colour::Off);
        assert!(text.starts_with("Change: none proved") && text.contains("--gc"), "{text}");
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_proved_change_has_the_sign_of_the_true_one_and_is_no_larger(sides in [(1..50u64, 0..50u64, 0..50u64), (1..50, 0..50, 0..50)]) {
        let [before, after] = sides.map(|(proved, alive, dead)| shop(0, Some(5000), &[(LEAK, proved, alive + dead)]));
        let [alive_before, alive_after] = sides.map(|(proved, alive, _)| (proved + alive) as f64);
        let (proved, truth) = ((Diff::of(&before, &after, None).total().proved_bytes() / KIB).round(), alive_after - alive_before);
        prop_assert!((truth.min(0.0)..=truth.max(0.0)).contains(&proved), "{proved} of {truth}");
    }
}

#[test]
fn a_sum_and_a_difference_still_say_how_much_may_be_garbage() {
    let [first, second] = [1, 2].map(|pid| shop(pid, Some(5000), &[(SESSIONS, 48, 416)]));
    let mut merger = Merger::default();
    [&first, &second].into_iter().for_each(|profile| merger.add(profile.clone()));
    let between = delta(&shop(1, Some(5000), &[(SESSIONS, 48, 0)]), &first).unwrap();
    for (profile, words) in [(merger.finish(), "Up to 832 KiB"), (between, "Up to 416 KiB")] {
        assert!(notes(&profile, View::Cached).iter().any(|note| note.starts_with(words)), "{words}");
        assert!(!notes(&profile, View::Alloc).iter().any(|note| note.starts_with(words)));
    }
}

#[test]
fn native_growth_comes_first_by_line_or_else_by_library() {
    let tracked = |pid, detail, kib: u64| {
        let mut profile = shop(pid, Some(9500), &[(LEAK, 20, 0)]);
        let category = |name: &str, malloc_bytes, committed_bytes| Category {
            name: name.to_owned(),
            usage: Usage { malloc_bytes, committed_bytes, ..Usage::default() },
            ..Category::default()
        };
        let categories = vec![category("libz.so", kib << 10, 0), category(JAVA_HEAP, 0, kib << 20)];
        let now = Totals { categories, ..Totals::default() };
        profile.meta.native = Some(NativeReport { detail, now, ..NativeReport::default() });
        if detail {
            site(&mut profile, "a.Zip.open:3", "malloc").add(View::Native, &"".into(), samples(kib));
        }
        profile
    };
    for (has_detail, name) in [(true, "a.Zip.open(Zip.java:3)"), (false, "[libz.so]")] {
        let (mut before, mut after) = (tracked(1, has_detail, 100), tracked(2, true, 900));
        line_up_native(&mut before, &mut after);
        let [heap, native] = [None, Some(View::Native)].map(|view| Diff::of(&before, &after, view));
        let changes = Changes::of(&before, &after, &heap, &Query::default()).with_native(&native, &Query::default());
        let text = changes.text(Colour::Off);
        assert!(text.starts_with("Change in native memory: +800 KiB") && text.contains("\nChange: 0 B"), "{text}");
        assert_eq!(row(&text, name)[0], "+800");
        let json = parsed(|out| changes.write_json(out));
        assert_eq!([&json["total"]["bytes"], &json["native"]["total"]["bytes"]], [&json!(0), &json!(800 << 10)]);
    }

    let (before, after) = (shop(1, Some(9500), &[]), tracked(2, true, 900));
    assert!(Diff::of(&before, &after, None).notes(&before, &after)[0].starts_with("Only one of the profiles tracks"));
}
