//! The gate for soak tests.

use heapmon_model::native::NativeReport;
use heapmon_model::profile::Profile;
use heapmon_reports::leaks::{GrowthLimit, LeakGate, Survey};
use heapmon_reports::report::{Outcome, Pattern, Query};
use rand::SeedableRng;
use rand::rngs::SmallRng;

use crate::simulator::{self, Heap, Line, NEVER, SECONDS, Traffic};

/// Samples of 512 KiB that never die, born evenly in that many seconds from the start.
fn keeping(heap: Heap, samples: u32, seconds: f64) -> Profile {
    let lives = (0..samples).map(|index| (seconds * f64::from(index) / f64::from(samples), NEVER)).collect();
    let line = Line { lives, number: 7, ..Line::default() };
    simulator::profile(&mut SmallRng::seed_from_u64(1), heap, &Traffic::steady(), [line])
}

#[track_caller]
fn assert_gate(profile: &Profile, limit: &str, outcome: Outcome, reason: &str) {
    let gate = LeakGate::judge(&Survey::of(profile, &Query::default()).all, GrowthLimit::parse(limit).unwrap());
    assert!(gate.outcome == outcome && gate.reasons.concat().contains(reason), "{limit}: {gate:?}");
}

#[test]
fn a_leak_of_5_mib_a_second_is_judged_against_a_rate_or_a_size() {
    let leak = keeping(Heap::Whole, 300, SECONDS);
    for limit in ["0", "4m/s", "200m/min", "100m"] {
        assert_gate(&leak, limit, Outcome::Failed, ":7)");
    }
    for limit in ["7m/s", "25g/h", "250m"] {
        assert_gate(&leak, limit, Outcome::Passed, "");
    }
    assert_gate(&leak, "5m/s", Outcome::Undecided, "too near the limit");
}

#[test]
fn a_leak_that_began_late_counts_for_its_own_time() {
    let cache = (0..400).map(|index| (f64::from(index) / 400.0, NEVER));
    let leak = (0..200).map(|index| (SECONDS * (0.65 + 0.35 * f64::from(index) / 200.0), NEVER));
    for lives in [leak.clone().collect(), cache.chain(leak).collect()] {
        let line = Line { lives, number: 7, ..Line::default() };
        let profile = simulator::profile(&mut SmallRng::seed_from_u64(1), Heap::Whole, &Traffic::steady(), [line]);
        assert_gate(&profile, "60m", Outcome::Failed, ":7)");
        assert_gate(&profile, "200m", Outcome::Passed, "");
    }
}

#[test]
fn lines_that_are_each_in_doubt_add_up() {
    let slowing = || (0..200).map(|index| (-9.0 * (1.0 - f64::from(index) / 208.0).ln(), NEVER)).collect();
    let lines = (1..=10).map(|number| Line { lives: slowing(), number, ..Line::default() });
    let profile = simulator::profile(&mut SmallRng::seed_from_u64(1), Heap::Whole, &Traffic::steady(), lines);
    assert_gate(&profile, "200m", Outcome::Undecided, "may be growing");
    assert_gate(&profile, "2g", Outcome::Passed, "");
}

#[test]
fn native_tracking_that_failed_passes_nothing() {
    let mut cache = keeping(Heap::Whole, 300, 2.0);
    cache.meta.native = Some(NativeReport { stop_reason: "it could not start".into(), ..NativeReport::default() });
    assert_gate(&cache, "0", Outcome::Undecided, "it could not start");
}

#[test]
fn a_full_cache_passes_unless_the_limit_is_below_what_could_hide() {
    let cache = keeping(Heap::Whole, 300, 2.0);
    assert_gate(&cache, "0", Outcome::Passed, "");
    assert_gate(&cache, "2m/s", Outcome::Passed, "");
    assert_gate(&cache, "1m/h", Outcome::Undecided, "could hide. It takes a run of");
}

#[test]
fn what_may_be_garbage_or_is_out_of_date_neither_fails_nor_passes() {
    assert_gate(&keeping(Heap::YoungOnly, 300, SECONDS), "0", Outcome::Undecided, "--gc");
    let mut stale = keeping(Heap::Whole, 300, 2.0);
    stale.meta.duration_millis *= 2;
    assert_gate(&stale, "0", Outcome::Undecided, "--gc");
    assert_gate(&Profile::default(), "0", Outcome::Undecided, "--gc");
}

#[test]
fn a_filter_that_matches_nothing_passes_nothing() {
    let (leak, query) =
        (keeping(Heap::Whole, 300, SECONDS), Query { filters: vec![Pattern::new("Wrok")], ..Query::default() });
    let gate = LeakGate::judge(&Survey::of(&leak, &query).all, GrowthLimit::None);
    assert!(gate.outcome == Outcome::Undecided && gate.reasons.concat().contains("spelling"), "{gate:?}");
}

#[test]
fn limits_are_read_as_people_type_them() {
    for text in ["60k/min", "60 KiB / m", "1k/s", "5k/5s", "3600KB/hour"] {
        assert_eq!(GrowthLimit::parse(text), Ok(GrowthLimit::BytesPerSecond(1024.0)), "{text}");
    }
    for bad in ["", "5%", "1m/", "1m/0s", "/h", "1m/parsec", "-1m/h"] {
        assert!(GrowthLimit::parse(bad).is_err(), "{bad}");
    }
}
