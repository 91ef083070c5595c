//! Which kind of memory is the worst, and who is blamed when one has run out.

mod common;

use std::ops::Range;

use common::{run, site};
use heapmon_model::profile::{Estimate, HistoryPoint, Kind, Profile, Survivor, Tracking, View};
use heapmon_reports::html::{render, render_diff};
use heapmon_reports::leaks::{Culprits, Survey};
use heapmon_reports::report::{Colour, Query};

const END: u64 = 60_000;

fn collected() -> Profile {
    let mut profile = run(1, END);
    let meta = &mut profile.meta;
    (meta.last_collection_millis, meta.whole_heap_millis) = (Some(END), Some(END));
    let tracking = |view: View| Tracking { view: view.to_string(), ..Tracking::default() };
    meta.resources = [View::Classes, View::Threads, View::Direct].map(tracking).to_vec();
    profile
}

/// `count` things of `bytes` each, born evenly and all alive.
fn hold(profile: &mut Profile, view: View, stack: &str, (count, bytes): (u64, u64), born: Range<u64>) {
    let site = site(profile, stack, "Thing");
    for index in 1..=count {
        site.add(view, &"".into(), Estimate::of_sample(bytes, 1.0));
        site.survivors.push(Survivor { born_millis: born.start + (born.end - born.start) * index / count, bytes });
    }
}

fn blamed(profile: &Profile) -> Vec<(String, bool)> {
    let name = |line: Option<_>| profile.frame(line.unwrap()).function.to_string();
    Culprits::of(profile, Kind::Heap).rows.iter().map(|row| (name(row.line), row.is_growing)).collect()
}

#[test]
fn a_leak_comes_before_a_cache_however_sudden_or_small() {
    for (leaked, cache, leak) in [(300, 0..1000, 0..END), (300, 0..59_000, 59_900..END), (40, 0..200, 200..210)] {
        let mut profile = collected();
        hold(&mut profile, View::Cached, "a.A.cache:1", (1000 - leaked, 1000), cache);
        hold(&mut profile, View::Cached, "a.A.leak:2", (leaked, 1000), leak);
        assert_eq!(blamed(&profile), [("a.A.leak".to_owned(), true), ("a.A.cache".to_owned(), false)], "{leaked}");
    }
}

#[test]
fn neither_sessions_nor_the_last_straw_come_before_a_slow_leak() {
    let mut profile = collected();
    hold(&mut profile, View::Cached, "a.A.sessions:1", (500, 1000), 58_000..END);
    profile.sites[0].history = vec![HistoryPoint { millis: 2000, bytes: 500_000 }];
    hold(&mut profile, View::Cached, "a.A.leak:2", (300, 1000), 0..END);
    hold(&mut profile, View::Cached, "a.A.request:3", (1, 100_000), END..END);
    let expected = [("a.A.leak", true), ("a.A.request", true), ("a.A.sessions", false)];
    assert_eq!(blamed(&profile), expected.map(|(name, is_growing)| (name.to_owned(), is_growing)));
}

#[test]
fn a_line_that_serves_both_is_named_with_the_caller_that_leaks() {
    let mut profile = collected();
    hold(&mut profile, View::Direct, "a.A.take:1 a.A.cache:2", (70, 1000), 0..100);
    hold(&mut profile, View::Direct, "a.A.take:1 a.A.leak:3", (30, 1000), 100..200);
    let table = Culprits::of(&profile, Kind::Direct).table(5);
    assert!(table.contains("a.A.take(A.java:1) from a.A.leak(A.java:3)"), "{table}");
}

#[test]
fn the_kind_that_grows_leads_however_large_the_others() {
    for view in [View::Classes, View::Threads, View::Direct] {
        let mut profile = collected();
        hold(&mut profile, View::Cached, "a.A.cache:1", (100, 1 << 20), 0..1000);
        for other in [View::Classes, View::Threads, View::Direct] {
            hold(&mut profile, other, &format!("a.A.{other}:2"), (200, 1 << 20), 0..1000);
        }
        let survey = Survey::of(&profile, &Query::default());
        assert_eq!((survey.lead(), survey.is_growing()), (View::Cached, false));
        assert!(survey.text(None, Colour::Off).contains("No growth found in 200 threads (200 MiB)."));

        hold(&mut profile, view, "a.A.leak:3", (60, 2000), 0..END);
        let survey = Survey::of(&profile, &Query::default());
        assert_eq!((survey.lead(), survey.is_growing()), (view, true));
        assert!(
            survey
                .text(None, Colour::Off)
                .starts_with(&format!("1 of the 2 sites that hold {} is", view.kind().noun()))
        );
        assert!(render(&profile, None).contains(&format!(r#""firstView":"{view}""#)));

        // Only a thread is known to be alive without a collection.
        profile.meta.whole_heap_millis = None;
        let survey = Survey::of(&profile, &Query::default());
        assert_eq!((survey.is_growing(), survey.has_unconfirmed()), (view == View::Threads, view != View::Threads));
    }
}

#[test]
fn the_page_of_a_diff_opens_on_threads_only_if_they_have_multiplied() {
    let with_threads = |count| {
        let mut profile = collected();
        hold(&mut profile, View::Cached, "a.A.cache:1", (100, 1 << 20), 0..1000);
        hold(&mut profile, View::Threads, "a.A.start:2", (count, 1 << 20), 0..END);
        profile
    };
    for (count, view) in [(22, "cached"), (60, "threads")] {
        assert!(
            render_diff(&with_threads(20), &with_threads(count), None).contains(&format!(r#""firstView":"{view}""#))
        );
    }
}

#[test]
fn the_page_of_a_death_opens_on_what_ran_out() {
    let mut profile = collected();
    hold(&mut profile, View::Cached, "a.A.leak:1", (100, 1 << 20), 0..END);
    hold(&mut profile, View::Threads, "a.A.start:2", (10, 1 << 20), 0..10);
    assert!(render(&profile, None).contains(r#""firstView":"cached""#));
    profile.meta.ran_out = "threads".to_owned();
    assert!(render(&profile, None).contains(r#""firstView":"threads""#));
}
