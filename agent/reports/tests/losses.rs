//! Where a report cannot be right, it says what is missing.

mod common;

use heapmon_model::profile::markers::{OTHER_CLASSES, OTHER_FRAMES, OTHER_THREADS, TRUNCATED};
use heapmon_model::profile::{Frame, FrameId, JVM_EXITED, Profile, View};
use heapmon_reports::report::{Ages, Changes, Colour, Diff, Grouping, Merger, Pattern, Query, Top, delta};

use common::{KIB, run, samples, service, site};

/// Each cause has a power of two of KiB, so a sum tells which were counted.
fn lossy() -> Profile {
    let mut profile = run(42, 10_000);
    for (stack, class, thread, marker, count) in [
        ("app.A.a:1", "byte[]", "exec-1", None, 100),
        ("app.A.a:1", "byte[]", OTHER_THREADS, None, 1),
        ("app.B.b:1", OTHER_CLASSES, "exec-2", None, 2),
        ("app.C.c:1", "byte[]", "exec-2", Some(OTHER_FRAMES), 4),
        ("app.D.d:1", "byte[]", "exec-2", Some(TRUNCATED), 8),
        ("app.E.e:1", "byte[]", "long[cut]", None, 16),
    ] {
        let marker = marker.map(|text| {
            profile.frames.push(Frame::marker(text));
            FrameId(profile.frames.len() as u32 - 1)
        });
        let site = site(&mut profile, stack, class);
        site.stack.extend(marker);
        site.add(View::Cached, &thread.into(), samples(count));
    }
    profile
}

fn query(filters: &[&str], excludes: &[&str], by: Grouping) -> Query {
    let [filters, excludes] = [filters, excludes].map(|texts| texts.iter().map(|text| Pattern::new(text)).collect());
    Query { filters, excludes, by, ..Query::default() }
}

#[test]
fn only_bytes_that_a_missing_name_could_move_are_unattributed() {
    let profile = lossy();
    for (query, kib) in [
        (query(&[], &[], Grouping::Line), 0.0),
        (query(&[], &[], Grouping::Thread), 17.0),
        (query(&["exec-1"], &[], Grouping::Line), 31.0),
        (query(&["exec"], &[], Grouping::Line), 17.0),
        (query(&["app."], &[], Grouping::Line), 0.0),
        (query(&["app.A"], &[], Grouping::Thread), 31.0),
        (query(&[], &["exec-2"], Grouping::Line), 17.0),
    ] {
        let top = Top::of(&profile, None, &query);
        assert_eq!(top.unattributed.bytes() / KIB, kib, "{query:?}");
        assert_eq!(top.text(Colour::Off).contains("could not be attributed"), kib > 0.0);
    }
}

#[test]
fn text_and_json_give_the_bytes_and_their_causes() {
    let (profile, query) = (lossy(), Query { limit: Some(1), ..query(&["exec-1|app.E"], &[], Grouping::Line) });
    let (top, mut json) = (Top::of(&profile, None, &query), Vec::new());
    let text = top.text(Colour::Off);
    for part in ["15.0 KiB could not", "1.00 KiB lost its thread's", "6.00 KiB lost frames", "8.00 KiB has a truncated"]
    {
        assert!(text.contains(part), "{part} in {text}");
    }
    top.write_json(&mut json).unwrap();
    let json: serde_json::Value = serde_json::from_slice(&json).unwrap();
    assert_eq!([&json["unattributed_bytes"], &json["omitted_sites"]], [15 * 1024, 1]);
}

#[test]
fn a_filtered_diff_gives_its_own_total_and_what_it_could_not_place() {
    let (before, after) = (run(7, 1000), lossy());
    let diff = Diff::of(&before, &after, None);
    let text = |filter| Changes::of(&before, &after, &diff, &query(&[filter], &[], Grouping::Line)).text(Colour::Off);
    assert!(text("exec-1").starts_with("Change: +100 KiB") && text("exec-1").contains("31.0 KiB could not"));
    assert!(text("absent").contains("Nothing passes the filter"));
}

#[test]
fn folding_between_two_profiles_of_a_run_is_told() {
    let (earlier, mut later) = (service(), service());
    let is_told = |later: &Profile| {
        let diff = Diff::of(&earlier, later, None);
        let texts = [
            Changes::of(&earlier, later, &diff, &Query::default()).text(Colour::Off),
            delta(&earlier, later).unwrap().meta.notes.concat(),
        ];
        texts.map(|text| text.contains("were folded"))
    };
    assert_eq!(is_told(&later), [false; 2]);
    later.meta.stats.unattributed_samples = 1;
    assert_eq!(is_told(&later), [true; 2]);
}

#[test]
fn lifetimes_say_that_they_cannot_filter_by_thread() {
    let profile = service();
    let text = |filter| Ages::of(&profile, View::Alloc, &query(&[filter], &[], Grouping::Line)).text(Colour::Off);
    assert_eq!(["worker", "Parser"].map(|filter| text(filter).contains("not kept by thread")), [true, false]);
}

#[test]
fn a_sum_keeps_the_losses_and_stops_of_its_parts() {
    let mut merger = Merger::default();
    for (pid, stop_reason) in [(1, ""), (2, JVM_EXITED), (3, "malloc failed")] {
        let mut profile = run(pid, 1000);
        let stats = &mut profile.meta.stats;
        (stats.stop_reason, stats.unattributed_samples, stats.refused_names) = (stop_reason.into(), 2, 3);
        merger.add(profile);
    }
    let meta = merger.finish().meta;
    assert_eq!((meta.stats.unattributed_samples, meta.stats.refused_names), (6, 9));
    assert!(meta.notes.iter().any(|note| note.contains("stopped in 1 of them") && note.contains("malloc failed")));
}
