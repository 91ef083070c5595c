//! The gate of `diff`, figures per operation, lines that have moved, and Markdown.

mod common;

use common::{AWKWARD_NAME, any_profile, run, samples, seeded, site};
use heapmon_model::native::NativeReport;
use heapmon_model::profile::{Estimate, Profile, Survivor, Tracking, View};
use heapmon_reports::report::{
    Changes, Colour, Diff, Gate, Grouping, Limit, Outcome, Pattern, Query, Top, join_stretches, line_up_moved,
    line_up_native, stretch,
};
use proptest::prelude::*;
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand_distr::{Distribution, Poisson};

const ALLOC: Option<View> = Some(View::Alloc);

/// A run of its own, with so many samples of 1 KiB at each stack.
fn allocating(lines: &[(&str, u64)]) -> Profile {
    let mut profile = run(0, 10_000);
    for &(stack, count) in lines {
        site(&mut profile, stack, "byte[]").add(View::Alloc, &"main".into(), samples(count));
    }
    profile
}

fn counted(mut profile: Profile, bytes: u64) -> Profile {
    profile.meta.stats.coverage.allocated_bytes = Some(bytes);
    profile
}

fn report<T>(
    pair: [&Profile; 2],
    view: Option<View>,
    query: &Query,
    limits: &str,
    read: impl FnOnce(Changes) -> T,
) -> T {
    let limits: Vec<Limit> = limits.split_whitespace().map(|limit| Limit::parse(limit).unwrap()).collect();
    read(Changes::of(pair[0], pair[1], &Diff::of(pair[0], pair[1], view), query).with_gate(&limits))
}

fn gate(before: &Profile, after: &Profile, view: Option<View>, limits: &str) -> Gate {
    report([before, after], view, &Query::default(), limits, |changes| changes.gate.unwrap())
}

fn text(before: &Profile, after: &Profile, limits: &str) -> String {
    report([before, after], ALLOC, &Query::default(), limits, |changes| changes.text(Colour::Off))
}

#[test]
fn a_filter_that_matches_nothing_passes_nothing() {
    let (before, after) = (allocating(&[("app.Work.run:1", 100)]), allocating(&[("app.Work.run:1", 900)]));
    let judge = |filter| {
        let query = Query { filters: vec![Pattern::new(filter)], ..Query::default() };
        report([&before, &after], ALLOC, &query, "10g", |changes| changes.gate.unwrap())
    };
    assert_eq!([judge("Work").outcome, judge("Wrok").outcome], [Outcome::Passed, Outcome::Undecided]);
    assert!(judge("Wrok").remedy.unwrap().advice.contains("spelling"));
}

#[test]
fn limits_are_read_as_people_type_them() {
    assert_eq!(["5%", " 5 % ", "+5.0%"].map(Limit::parse), [const { Ok(Limit::Percent(5.0)) }; 3]);
    assert_eq!(Limit::parse("1.5 KiB"), Ok(Limit::Bytes(1536.0)));
    for bad in ["", "%", "-5%", "nan%", "inf%", "five", "5%%", "5", "0.05"] {
        assert!(Limit::parse(bad).is_err(), "{bad}");
    }
}

#[test]
fn an_exact_count_decides_to_the_byte_unless_there_is_a_filter() {
    let profile = |bytes| counted(allocating(&[("app.A.a:1", 1000)]), bytes);
    let before = profile(1_000_000);
    for (bytes, limits, outcome) in [
        (1_050_000, "5%", Outcome::Passed),
        (1_050_001, "5%", Outcome::Failed),
        (1_001_024, "1k", Outcome::Passed),
        (1_001_025, "1k", Outcome::Failed),
        (1_100_000, "5% 1m", Outcome::Passed),
        (1_100_000, "5% 1k", Outcome::Failed),
        (1, "0%", Outcome::Passed),
    ] {
        assert_eq!(gate(&before, &profile(bytes), ALLOC, limits).outcome, outcome, "{bytes} {limits}");
    }
    assert!(text(&before, &profile(1_102_400), "").starts_with("Change: +100 KiB, by the JVM's exact count"));
    let filtered = Query { filters: vec![Pattern::new("app")], ..Query::default() };
    let outcome =
        report([&before, &profile(2_000_000)], ALLOC, &filtered, "5%", |changes| changes.gate.unwrap().outcome);
    assert_eq!(outcome, Outcome::Undecided);
}

/// At the limit itself each wrong answer may come one time in forty. 75 is that, plus 3.5 standard deviations.
#[test]
fn samples_seldom_decide_wrongly_and_the_advice_is_enough() {
    let mut random = SmallRng::seed_from_u64(1);
    let mut judge = |mean: f64, growth: f64| {
        let [before, after] = [mean, mean * growth].map(|mean| {
            let (mut profile, count) = (run(0, 1000), Poisson::new(mean).unwrap().sample(&mut random));
            let estimate = Estimate {
                bytes: count * 1024.0,
                variance: count * 1024.0 * 1024.0,
                objects: count,
                samples: count as u64,
            };
            site(&mut profile, "app.A.a:1", "byte[]").add(View::Alloc, &"main".into(), estimate);
            profile
        });
        gate(&before, &after, ALLOC, "5%")
    };
    for mean in [0.5, 5.0, 1000.0] {
        let outcomes: Vec<_> = (0..2000).map(|_| judge(mean, 1.05).outcome).collect();
        for wrong in [Outcome::Passed, Outcome::Failed] {
            assert!(outcomes.iter().filter(|&&outcome| outcome == wrong).count() < 75, "{mean} {wrong:?}");
        }
    }
    for (growth, right) in [(1.0, Outcome::Passed), (1.1, Outcome::Failed)] {
        let remedies: Vec<_> = (0..400).filter_map(|_| judge(1000.0, growth).remedy).collect();
        let decided =
            remedies.iter().filter(|it| judge(1000.0 * it.run_factor.unwrap(), growth).outcome == right).count();
        assert!(remedies.len() > 250 && decided * 100 > remedies.len() * 75, "{decided} of {}", remedies.len());
        assert!(remedies.iter().all(|it| it.interval_bytes.unwrap() as f64 * it.run_factor.unwrap() <= 1024.0));
    }
}

#[test]
fn what_is_not_sampling_error_leaves_it_undecided_with_its_own_remedy() {
    let advice = |before: &Profile, after: &Profile, view| gate(before, after, view, "5%").remedy.map(|it| it.advice);
    let holding = |count, whole_heap_millis| {
        let mut profile = run(0, 10_000);
        profile.meta.whole_heap_millis = whole_heap_millis;
        let site = site(&mut profile, "app.A.a:1", "byte[]");
        site.add(View::Cached, &"main".into(), samples(count));
        site.survivors = vec![Survivor { born_millis: 1, bytes: 1024 }; count as usize];
        profile
    };
    let collected = Some(9500);
    assert_eq!(gate(&holding(1000, collected), &holding(2000, collected), None, "5%").outcome, Outcome::Failed);
    assert!(advice(&holding(1000, collected), &holding(2000, None), None).unwrap().contains("--gc"));
    assert!(advice(&holding(2000, None), &holding(1000, collected), None).unwrap().contains("--gc"));
    assert!(!advice(&holding(100, collected), &holding(100, collected), None).unwrap().contains("as long"));

    let plain = allocating(&[("app.A.a:1", 50_000)]);
    let (mut unseen, mut foreign) = (plain.clone(), plain.clone());
    (unseen.meta.stats.coverage.unseen_bytes, foreign.meta.foreign) = (10 << 20, true);
    assert_eq!(advice(&plain, &plain, ALLOC), None);
    assert!(advice(&plain, &unseen, ALLOC).unwrap().contains("not seen"));
    let mut failed = counted(plain.clone(), 1);
    failed.meta.notes.push("Sampling stopped early, after an internal error.".into());
    assert!(advice(&counted(plain.clone(), 1), &failed, ALLOC).unwrap().contains("Run it again"));
    assert!(advice(&plain, &plain, Some(View::Threads)).unwrap().contains("does not track"));
    assert!(advice(&plain, &foreign, ALLOC).unwrap().contains("Another tool"));
    assert!(advice(&plain, &plain, Some(View::Native)).unwrap().contains("native=detail"));
    assert_eq!(gate(&allocating(&[]), &allocating(&[]), ALLOC, "1k").outcome, Outcome::Undecided);
}

#[test]
fn what_was_not_followed_on_both_sides_to_the_end_decides_nothing() {
    let tracked = |view, count, stop_reason: &str| {
        let mut profile = run(0, 10_000);
        site(&mut profile, "app.Zip.open:1", "malloc").add(view, &"".into(), samples(count));
        profile.meta.native = Some(NativeReport { stop_reason: stop_reason.into(), ..NativeReport::default() });
        profile
    };
    let advice =
        |before: &Profile, after: &Profile, view| gate(before, after, Some(view), "50%").remedy.map(|it| it.advice);
    let whole = tracked(View::Native, 5000, "");
    assert_eq!(advice(&whole, &whole, View::Native), None);
    assert!(advice(&whole, &allocating(&[]), View::Native).unwrap().contains("native=detail"));
    assert!(advice(&whole, &tracked(View::Native, 5000, "it failed"), View::Native).unwrap().contains("it failed"));

    let [mut before, mut after] = [5000, 50_000].map(|count| tracked(View::NativeAlloc, count, ""));
    line_up_native(&mut before, &mut after);
    assert_eq!(gate(&before, &after, Some(View::NativeAlloc), "1m").outcome, Outcome::Failed, "in summary mode too");

    let mut direct = tracked(View::Direct, 5000, "");
    direct.meta.resources = vec![Tracking { view: "direct".into(), ..Tracking::default() }];
    direct.meta.whole_heap_millis = Some(2000);
    assert!(advice(&direct, &direct, View::Direct).unwrap().contains("--gc"));
    direct.meta.whole_heap_millis = Some(9500);
    assert_eq!(advice(&direct, &direct, View::Direct), None);
    direct.meta.resources[0].gaps = vec![format!("Direct buffers {} none is bound.", Tracking::NOT_SEEN)];
    assert!(advice(&direct, &direct, View::Direct).unwrap().contains("not seen"));
}

#[test]
fn a_small_line_that_grew_comes_before_a_large_ones_noise_and_a_fall() {
    let before = allocating(&[("app.A.large:1", 10_000), ("app.A.fell:2", 500), ("app.A.grew:3", 10)]);
    let after = allocating(&[("app.A.large:1", 10_250), ("app.A.grew:3", 210)]);
    let text = text(&counted(before, 1000), &counted(after, 1100), "5%");
    let rows: Vec<_> = text.lines().filter_map(|line| line.split("app.A.").nth(1)).collect();
    assert_eq!(rows, ["grew(A.java:3)", "grew(A.java:3)", "large(A.java:1)", "fell(A.java:2)"]);
}

#[test]
fn figures_are_per_operation_where_both_runs_know_theirs() {
    let benchmark = |count, operations| {
        let mut profile = counted(allocating(&[("app.A.a:1", count)]), count * 1024);
        profile.meta.operations = Some(operations);
        profile
    };
    let (before, longer, worse) = (benchmark(5000, 102_400), benchmark(10_000, 204_800), benchmark(3000, 51_200));
    assert_eq!(gate(&before, &longer, ALLOC, "0%").outcome, Outcome::Passed);
    let text = text(&before, &worse, "5%");
    assert!(text.starts_with("Failed: allocation per operation changed by +10.0 B (+20.0%)"), "{text}");
    assert!(text.contains("50.0 B  60.0 B   +0.312"), "{text}");
    assert!(Top::of(&before, ALLOC, &Query::default()).table(Colour::Off).contains("\n50.0 B  4.88 MiB"));
    // A harness's few bytes, over many operations.
    assert_eq!(gate(&benchmark(1, 1 << 20), &benchmark(2, 1 << 20), ALLOC, "5%").outcome, Outcome::Passed);
}

#[test]
fn stretches_add_up_to_what_was_allocated_in_them() {
    let at = |millis, count| {
        let mut profile = counted(allocating(&[("app.A.a:1", count)]), count * 1000);
        (profile.meta.pid, profile.meta.duration_millis) = (7, millis);
        profile
    };
    let [first, second] =
        [(1, 10), (5, 100)].map(|(from, count)| stretch(&at(from, count), &at(from + 2, 2 * count), count).unwrap());
    let sum = join_stretches(first, second);
    assert_eq!(sum.total(View::Alloc), samples(110));
    let meta = &sum.meta;
    assert_eq!(
        (meta.operations, meta.stats.coverage.allocated_bytes, meta.duration_millis),
        (Some(110), Some(110_000), 4)
    );
    assert_eq!(meta.notes, [""; 0]);
}

/// Each row that has changed, with its change in samples.
fn changed(before: &[(&str, u64)], after: &[(&str, u64)], by: Grouping) -> Vec<String> {
    let (mut before, after) = (allocating(before), allocating(after));
    line_up_moved(&mut before, &after);
    let diff = Diff::of(&before, &after, ALLOC);
    let groups = Changes::of(&before, &after, &diff, &Query { by, ..Query::default() }).groups;
    let rows = groups.iter().filter(|group| group.amount.bytes() != 0.0);
    rows.map(|row| format!("{} {:+}", row.frame_names(&diff.frames, by).next().unwrap(), row.amount.bytes() / 1024.0))
        .collect()
}

#[test]
fn lines_that_only_moved_line_up() {
    let lines = |before: &[_], after: &[_]| changed(before, after, Grouping::Line);
    let three = [("a.A.f:10", 50), ("a.A.f:11", 50), ("a.A.f:12", 50)];
    assert_eq!(lines(&three, &[("a.A.f:11", 50), ("a.A.f:12", 90), ("a.A.f:13", 50)]), ["a.A.f(A.java:12) +40"]);
    assert_eq!(lines(&three, &[("a.A.f:10", 50), ("a.A.f:11", 90), ("a.A.f:12", 50)]), ["a.A.f(A.java:11) +40"]);
    assert_eq!(lines(&three, &[("a.A.f:10", 50), ("a.A.f:21", 50), ("a.A.f:22", 50)]), [""; 0]);
    // A new line takes an old one's number, and then the reverse.
    let (one, two) = ([("a.A.f:10", 100)], [("a.A.f:10", 30), ("a.A.f:11", 100)]);
    assert_eq!(lines(&one, &two), ["a.A.f(A.java:10) +30"]);
    assert_eq!(lines(&two, &one), ["a.A.f(old A.java:10) -30"]);
    // Methods change places, and a lambda is renumbered.
    let methods = [("a.A.f:10", 50), ("a.A.g:20", 70), ("a.A.lambda$h$0:30", 20)];
    assert_eq!(lines(&methods, &[("a.A.g:10", 70), ("a.A.f:20", 50), ("a.A.lambda$h$1:33", 20)]), [""; 0]);
    let stacks = [("a.B.new:5 a.A.f:10", 50), ("a.B.new:5 a.A.f:11", 80)];
    assert_eq!(changed(&stacks, &[("a.B.new:9 a.A.f:11", 50), ("a.B.new:9 a.A.f:12", 80)], Grouping::Stack), [""; 0]);
}

#[test]
fn other_code_is_not_taken_for_a_line_that_moved() {
    let count = |before: &[_], after: &[_]| changed(before, after, Grouping::Line).len();
    let branch = |line| [("a.A.f:5", 50), (line, 50), ("a.A.f:30", 50)];
    assert_eq!(count(&branch("a.A.f:10"), &branch("a.A.f:20")), 2, "another branch, between lines that stayed");
    assert_eq!(count(&[("a.A.f:10", 1)], &[("a.A.f:20", 1)]), 2, "rare lines");
    assert_eq!(count(&[("a.A.f:10", 50)], &[("a.A.g:20", 50)]), 2, "another method");
    let calls = [[("java.util.X.a:1 a.A.f:10", 50)], [("java.util.X.b:1 a.A.f:20", 50)]];
    assert_eq!(count(&calls[0], &calls[1]), 2, "another call");
}

#[test]
fn in_markdown_names_are_only_ever_code() {
    let name = format!("@all|<img>[x](y)``*{AWKWARD_NAME}`");
    let (before, mut after) = (allocating(&[]), allocating(&[]));
    site(&mut after, "app.A.a:1", &name).add(View::Alloc, &"main".into(), samples(100));
    (after.meta.program, after.meta.notes) = ("```\n# @all".into(), vec![name]);
    let query = Query { by: Grouping::Class, ..Query::default() };
    let markdown = report([&before, &after], ALLOC, &query, "1k", |changes| changes.markdown());
    let span = r"``` @all\u{7c}<img>[x](y)``*a</script>;b\n\u{1b}[31m\u{202e}😀` ```";
    let (open, folded) = markdown.split_once("\n````text\n").unwrap();
    assert_eq!((open.matches(span).count(), open.matches("@all").count()), (2, 2), "{markdown}");
    assert!(folded.ends_with("\n````\n\n</details>\n") && folded.matches("````").count() == 1, "{markdown}");
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_two_profiles_get_a_verdict_and_keep_their_bytes(mut before in any_profile(), after in any_profile()) {
        let original = before.clone();
        prop_assert_eq!(line_up_moved(&mut before.clone(), &original), 0);
        line_up_moved(&mut before, &after);
        prop_assert_eq!(&before.sites, &original.sites);
        for view in View::ALL {
            let markdown = report([&before, &after], Some(view), &Query::default(), "5% 1k", |changes| changes.markdown());
            prop_assert!(markdown.starts_with("**"));
        }
    }
}
