//! Grouping, filtering and lifetimes.

mod common;

use heapmon_model::native::NativeReport;
use heapmon_model::profile::{FrameKind, Lifetimes, Profile, View};
use heapmon_reports::report::{Ages, Align, Colour, Grouping, Pattern, Query, Table, Top};

use common::{KIB, run, samples, service, site};

/// Each row as its KiB and its name.
fn rows(profile: &Profile, query: &Query) -> Vec<String> {
    let top = Top::of(profile, None, query);
    let rows = top.groups.iter().map(|group| {
        let name = if query.by == Grouping::Thread { group.thread } else { group.class };
        let name = group.frame_names(&profile.frames, query.by).next().unwrap_or(name.into());
        format!("{} {name}", group.amount.bytes / KIB)
    });
    rows.collect()
}

fn by(by: Grouping) -> Query {
    Query { by, ..Query::default() }
}

#[test]
fn each_grouping_adds_up_its_sites() {
    let profile = service();
    assert_eq!(rows(&profile, &by(Grouping::Method)), ["975 app.Cache.put", "25 app.Buffer.grow"]);
    assert_eq!(
        rows(&profile, &by(Grouping::Class)),
        ["600 java.lang.Object[]", "300 java.util.HashMap$Node", "100 byte[]"]
    );
    assert_eq!(rows(&profile, &by(Grouping::Thread)), ["675 main", "325 worker"]);
    assert_eq!(rows(&profile, &by(Grouping::Stack)).len(), 4);
}

#[test]
fn the_jdk_is_charged_to_its_caller_unless_it_has_none() {
    let mut profile = run(1, 1000);
    for (stack, count) in [
        ("java.util.ArrayList.grow:1 app.Main$$Lambda.get:0 app.Main.main:5", 3),
        ("java.lang.String.trim:2 java.lang.Thread.run:9", 2),
        ("", 1),
    ] {
        site(&mut profile, stack, "byte[]").add(View::Cached, &"main".into(), samples(count));
    }
    assert_eq!(rows(&profile, &by(Grouping::Method)), ["3 app.Main.main", "2 java.lang.String.trim", "1 byte[]"]);
    assert_eq!(rows(&profile, &Query { innermost: true, ..by(Grouping::Method) })[0], "3 java.util.ArrayList.grow");
}

#[test]
fn native_memory_is_charged_past_the_allocators_and_has_its_own_notes() {
    let mut profile = run(1, 1000);
    site(&mut profile, "os::malloc:0 Arena::grow:0 Compile::Code_Gen:0", "malloc").add(
        View::Native,
        &"".into(),
        samples(1),
    );
    profile.frames.iter_mut().for_each(|frame| frame.kind = FrameKind::Native);
    profile.meta.late_start = true;
    profile.meta.native =
        Some(NativeReport { interval_bytes: 4096, notes: vec!["Of malloc.".into()], ..NativeReport::default() });

    let text = Top::of(&profile, Some(View::Native), &by(Grouping::Method)).text(Colour::Off);
    assert!(text.ends_with("Compile::Code_Gen\n") && text.contains("every 4.00 KiB"), "{text}");
    assert!(text.contains("Note: Of malloc.") && !text.contains("older objects"), "{text}");
}

#[test]
fn patterns_are_taken_as_typed() {
    let kib = |filter: &str, exclude: &str| {
        let patterns = |text: &str| text.split_terminator('&').map(Pattern::new).collect();
        let (profile, query) =
            (service(), Query { filters: patterns(filter), excludes: patterns(exclude), ..Query::default() });
        Top::of(&profile, None, &query).groups.iter().map(|group| group.amount.bytes / KIB).sum::<f64>()
    };
    for (filter, exclude, expected) in [
        ("byte[]", "", 100.0),
        ("HashMap$Node", "", 300.0),
        ("cache.java:15", "", 75.0),
        ("app.*.grow", "", 25.0),
        (r".*Buffer\.grow.*", "", 25.0),
        ("Buffer | copyOf", "", 625.0),
        ("Buffer|", "", 25.0),
        ("Buffer&copyOf", "", 625.0),
        ("worker", "", 325.0),
        ("Cache", "java.util", 75.0),
        ("put*Cache.put", "", 0.0),
    ] {
        assert_eq!(kib(filter, exclude), expected, "{filter} but not {exclude}");
    }
}

#[test]
fn rows_past_the_limit_are_summed_up() {
    let text = Top::of(&service(), None, &Query { limit: Some(1), ..Query::default() }).text(Colour::Off);
    let last = text.lines().last().unwrap();
    assert!(last.starts_with("100 KiB") && last.ends_with("(2 more)"), "{text}");
}

#[test]
fn a_class_has_its_package_unless_it_stands_beside_a_line() {
    let table = |grouping| Top::of(&service(), None, &by(grouping)).table(Colour::Off);
    assert!(table(Grouping::Line).contains("  Object[] +1  "), "{}", table(Grouping::Line));
    assert!(table(Grouping::Class).contains("  java.lang.Object[]\n"));
}

#[test]
fn the_heading_says_what_qualifies_the_numbers() {
    let mut profile = service();
    (profile.meta.last_collection_millis, profile.meta.late_start) = (None, true);
    let top = Top::of(&profile, None, &Query::default());
    assert_eq!(top.view, View::Live);
    for phrase in ["No collection has been seen yet", "older objects are not seen"] {
        assert!(top.text(Colour::Off).contains(phrase), "{phrase}");
    }
}

#[test]
fn columns_line_up_by_width_on_screen() {
    let mut table = Table::new(&[("NAME", Align::Left), ("N", Align::Right)]);
    table.row(["日本語".into(), "1".into()]);
    table.row(["é".into(), "100".into()]);
    assert_eq!(table.render(Colour::Off), "NAME      N\n日本語    1\né       100\n");
}

#[test]
fn lifetimes_count_survivors_as_not_having_died_young() {
    let mut profile = service();
    let mut deaths = Lifetimes::default();
    deaths.record(70.0 * KIB, 0, 5);
    deaths.record(30.0 * KIB, 5, 2000);
    let cache = &mut profile.sites[0];
    cache.lifetimes = Some(deaths.into());
    cache.add(View::MediumLived, &"main".into(), samples(30));

    let ages = Ages::of(&profile, View::MediumLived, &Query::default());
    assert_eq!(ages.groups[0].amount.died_young_share(), Some(0.07));
    let text = ages.text(Colour::Off);
    let first: Vec<&str> =
        text.lines().nth(4).unwrap().split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect();
    assert_eq!(first[..6], ["1000 KiB", "7.0%", "30.0 KiB", "900 KiB", "█··▄····", "█··▄···"], "{text}");
    assert!(text.contains("A death is seen only at a collection. They came every 2.5 s"), "{text}");
    assert_eq!(Ages::of(&profile, View::Alloc, &Query::default()).groups[0].class, "char[]");
}

#[test]
fn memory_that_was_let_go_at_exit_is_pointed_out() {
    let has_note = |last_bytes| {
        let mut profile = run(1, 1000);
        profile.meta.stats.stop_reason = heapmon_model::profile::JVM_EXITED.to_owned();
        let point = |in_use_bytes| heapmon_model::profile::TimelinePoint {
            in_use_bytes,
            whole_heap: true,
            ..Default::default()
        };
        profile.meta.timeline = vec![point(200 << 20), point(last_bytes)];
        heapmon_reports::report::notes(&profile, View::Cached).iter().any(|note| note.contains("had left 200 MiB"))
    };
    assert!(has_note(1 << 20) && !has_note(100 << 20));
}
