//! Each kind of site gets its verdict, with the right figures.

use heapmon_model::profile::{FrameId, Profile};
use heapmon_reports::leaks::{Doubt, Leaks, Verdict};
use heapmon_reports::report::Colour;
use rand::SeedableRng;
use rand::rngs::SmallRng;

use crate::simulator::{self, Heap, Line, Lives, NEVER, SAMPLE_BYTES, SECONDS, Traffic, exponential, millis};

const CONFIRMED: [Heap; 3] = [Heap::Whole, Heap::YoungThenFull, Heap::Once];

fn lives(rng: &mut SmallRng, per_second: f64, from: f64, to: f64, lifetime: impl Fn(&mut SmallRng) -> f64) -> Lives {
    let (mut lives, mut now) = (Vec::new(), from + exponential(rng, 1.0 / per_second));
    while now < to {
        lives.push((now, now + lifetime(rng)));
        now += exponential(rng, 1.0 / per_second);
    }
    lives
}

fn leak(rng: &mut SmallRng, per_second: f64) -> Lives {
    lives(rng, per_second, 0.0, SECONDS, |_| NEVER)
}

fn cache(rng: &mut SmallRng, samples: f64, from: f64, to: f64) -> Lives {
    lives(rng, samples / (to - from), from, to, |_| NEVER)
}

fn sessions(rng: &mut SmallRng, per_second: f64, lifetime: f64) -> Lives {
    lives(rng, per_second, 0.0, SECONDS, |_| lifetime)
}

/// Each site is given as its line, its caller's line and its samples.
fn profile(heap: Heap, sites: impl IntoIterator<Item = (u32, u32, Lives)>) -> Profile {
    let lines = sites.into_iter().map(|(number, caller, lives)| Line { lives, number, caller, ..Line::default() });
    under(&Traffic::steady(), heap, lines)
}

fn under(traffic: &Traffic, heap: Heap, lines: impl IntoIterator<Item = Line>) -> Profile {
    simulator::profile(&mut SmallRng::seed_from_u64(1), heap, traffic, lines)
}

fn verdict(profile: &Profile) -> Verdict {
    Leaks::of_heap(profile).findings[0].verdict
}

fn verdicts(heap: Heap, runs: usize, site: impl Fn(&mut SmallRng) -> Lives) -> Vec<Verdict> {
    let rng = &mut SmallRng::seed_from_u64(7);
    (0..runs).map(|_| Leaks::of_heap(&profile(heap, [(1, 0, site(rng))])).findings[0].verdict).collect()
}

#[track_caller]
fn assert_mostly(heap: Heap, site: impl Fn(&mut SmallRng) -> Lives, is_right: impl Fn(&Verdict) -> bool) {
    let wrong: Vec<Verdict> = verdicts(heap, 100, site).into_iter().filter(|verdict| !is_right(verdict)).collect();
    assert!(wrong.len() <= 5, "{heap:?}: {} of 100 are wrong, such as {:?}", wrong.len(), &wrong[..5]);
}

/// Within three standard deviations.
fn grows_by(samples_per_second: f64) -> impl Fn(&Verdict) -> bool {
    move |verdict| match verdict {
        Verdict::Growing(rate) => {
            (rate.bytes_per_second - samples_per_second * SAMPLE_BYTES as f64).abs() < 1.53 * rate.margin
        }
        _ => false,
    }
}

#[test]
fn a_leak_is_growing_at_its_rate() {
    for heap in CONFIRMED {
        assert_mostly(heap, |rng| leak(rng, 2.0), grows_by(2.0));
        assert_mostly(heap, |rng| leak(rng, 100.0), grows_by(100.0));
    }
}

#[test]
fn a_leak_shows_where_most_objects_die_young() {
    for heap in CONFIRMED {
        assert_mostly(heap, |rng| [leak(rng, 3.0), sessions(rng, 100.0, 0.002)].concat(), grows_by(3.0));
    }
}

#[test]
fn a_leak_shows_among_sessions_that_expire() {
    for heap in CONFIRMED {
        assert_mostly(heap, |rng| [leak(rng, 15.0), sessions(rng, 100.0, 4.0)].concat(), grows_by(15.0));
    }
}

#[test]
fn a_leak_shows_on_top_of_a_cache_and_after_a_late_start() {
    for heap in CONFIRMED {
        assert_mostly(heap, |rng| [leak(rng, 3.0), cache(rng, 500.0, 0.0, 3.0)].concat(), grows_by(3.0));
        assert_mostly(heap, |rng| lives(rng, 5.0, 18.0, SECONDS, |_| NEVER), grows_by(5.0));
    }
}

#[test]
fn a_leak_in_batches_is_growing() {
    let batches =
        |rng: &mut _| (0..30).flat_map(|batch| cache(rng, 20.0, f64::from(batch), f64::from(batch) + 0.1)).collect();
    assert_mostly(Heap::Whole, batches, Verdict::is_growing);
}

#[test]
fn a_leak_that_follows_the_load_is_growing_or_at_least_a_suspect() {
    let slows_to = |share: f64| {
        move |rng: &mut _| [leak(rng, 20.0 * share), cache(rng, 300.0 * (1.0 - share), 0.0, 15.0)].concat()
    };
    assert_mostly(Heap::Whole, slows_to(0.65), Verdict::is_growing);
    assert_mostly(Heap::Whole, slows_to(0.3), Verdict::is_suspect);
}

#[test]
fn a_cache_is_level_from_when_it_filled() {
    for heap in CONFIRMED {
        for (from, to) in [(0.0, 3.0), (0.0, 20.0), (14.0, 16.0)] {
            let is_level = |verdict: &Verdict| matches!(verdict, Verdict::Level { since_millis } if since_millis.abs_diff(millis(to)) < 1000);
            assert_mostly(heap, |rng| cache(rng, 200.0, from, to), is_level);
        }
    }
}

#[test]
fn sessions_are_turning_over() {
    for heap in CONFIRMED {
        for lifetime in [2.0, 10.0, 20.0] {
            assert_mostly(heap, |rng| sessions(rng, 10.0, lifetime), |verdict| *verdict == Verdict::TurningOver);
        }
    }
}

#[test]
fn uncollected_old_garbage_is_never_called_growing() {
    let is_unconfirmed = |verdict: &Verdict| matches!(verdict, Verdict::Unclear(Doubt::Unconfirmed(_)));
    assert_mostly(Heap::YoungOnly, |rng| sessions(rng, 10.0, 3.0), is_unconfirmed);
}

#[test]
fn a_faint_leak_is_unclear_and_the_advice_is_long_enough() {
    let faint = verdicts(Heap::Whole, 200, |rng| [vec![(15.0, NEVER)], leak(rng, 0.25)].concat());
    let mut advice: Vec<u64> = faint.iter().filter_map(Verdict::more_millis).collect();
    assert!(advice.len() > 150, "only {} of 200 are unclear", advice.len());
    advice.sort();
    let stretch = 1.0 + advice[advice.len() / 2] as f64 / 1000.0 / SECONDS;
    let found =
        verdicts(Heap::Whole, 200, |rng| leak(rng, 0.25 * stretch)).into_iter().filter(Verdict::is_growing).count();
    assert!(found > 100, "only {found} of 200 are found in {stretch} times as long");
}

#[test]
fn a_leak_spread_over_many_stacks_is_one_finding() {
    let rng = &mut SmallRng::seed_from_u64(3);
    let profile = profile(Heap::Whole, (10..50).map(|caller| (1, caller, leak(rng, 0.1))));
    let findings = Leaks::of_heap(&profile).findings;
    assert_eq!(findings.len(), 1);
    assert!(grows_by(4.0)(&findings[0].verdict) && findings[0].stack == [FrameId(1)], "{findings:?}");
}

#[test]
fn a_line_that_serves_a_cache_and_a_leak_is_split_by_caller() {
    let rng = &mut SmallRng::seed_from_u64(3);
    let profile = profile(Heap::Whole, [(1, 10, cache(rng, 500.0, 0.0, 3.0)), (1, 11, leak(rng, 3.0))]);
    let leaks = Leaks::of_heap(&profile);
    let found: Vec<_> = leaks.findings.iter().map(|finding| (finding.verdict.name(), finding.caller)).collect();
    assert_eq!(found, [("growing", Some(FrameId(11))), ("level", Some(FrameId(10)))]);
    assert!(leaks.text(None, Colour::Off).contains("from app.Main.m11(Main.java:11)"));
}

#[test]
fn nothing_is_judged_before_the_first_collection() {
    let mut profile = profile(Heap::Once, [(1, 0, leak(&mut SmallRng::seed_from_u64(3), 10.0))]);
    (profile.meta.last_collection_millis, profile.meta.whole_heap_millis) = (None, None);
    assert_eq!(Leaks::of_heap(&profile).findings[0].verdict, Verdict::Unclear(Doubt::NoCollection));
    assert!(Leaks::of_heap(&profile).summary().contains("too soon"));
}

#[test]
fn a_handful_of_samples_raises_no_alarm_however_even() {
    let even = |count: u32| (1..=count).map(|step| (SECONDS * f64::from(step) / f64::from(count + 1), NEVER)).collect();
    let [few, enough] = [15, 30].map(|count| verdict(&profile(Heap::Whole, [(1, 0, even(count))])));
    assert!(matches!(few, Verdict::Unclear(Doubt::FaintGrowth(_))) && enough.is_growing(), "{few:?}, {enough:?}");
}

#[test]
fn verdicts_that_are_old_say_so() {
    let mut profile = profile(Heap::YoungOnly, [(1, 0, leak(&mut SmallRng::seed_from_u64(3), 10.0))]);
    profile.meta.duration_millis += 20_000;
    assert!(Leaks::of_heap(&profile).notes().iter().any(|note| note.contains("last collection, 20.0 s before")));
}

#[test]
fn a_profile_without_ages_is_refused() {
    let mut profile = profile(Heap::Once, [(1, 0, vec![(1.0, NEVER)])]);
    assert_eq!(Leaks::obstacle(&profile), None);
    profile.sites[0].survivors.clear();
    assert!(Leaks::obstacle(&profile).is_some_and(|why| why.contains("one JVM")));
}

fn one_line(lives: Lives) -> [Line; 1] {
    [Line { lives, ..Line::default() }]
}

#[test]
fn what_stops_with_the_traffic_is_a_leak_and_what_stops_without_it_is_a_cache() {
    let rng = &mut SmallRng::seed_from_u64(3);
    let mut stopping_at = |seconds: f64, traffic_seconds: f64| {
        let traffic = Traffic::new(|at| if at * SECONDS < traffic_seconds { 1.0 } else { 0.001 });
        verdict(&under(&traffic, Heap::Once, one_line(cache(rng, 100.0, 0.0, seconds))))
    };
    assert!(stopping_at(18.0, 18.0).is_growing());
    assert_eq!(stopping_at(18.0, SECONDS).name(), "level");
    assert_eq!(stopping_at(6.0, 6.0), Verdict::Unclear(Doubt::NoTraffic));
    assert_eq!(stopping_at(1.0, 1.0).name(), "level", "a start-up");
}

#[test]
fn a_cache_that_fills_ever_more_slowly_is_not_growing() {
    let filling = |rng: &mut _| (0..400).map(|_| (exponential(rng, 15.0), NEVER)).collect();
    assert_mostly(Heap::Whole, filling, |verdict| matches!(verdict, Verdict::Unclear(Doubt::UnevenGrowth(_))));
}

#[test]
fn one_collection_confirms_nothing_unless_the_profile_is_too_old_to_tell() {
    let mut profile = profile(Heap::Once, [(1, 0, leak(&mut SmallRng::seed_from_u64(3), 10.0))]);
    profile.meta.whole_heap_twice_millis = Some(0);
    let leaks = Leaks::of_heap(&profile);
    assert_eq!(leaks.summary(), "The one site that holds memory seems to be growing, unconfirmed");
    assert!(leaks.growing_bytes() > 0.0 && leaks.notes().iter().any(|note| note.contains("two collections")));
    profile.meta.whole_heap_twice_millis = None;
    assert!(verdict(&profile).is_growing());
}

#[test]
fn since_an_old_marking_a_new_leak_is_a_suspect_and_known_garbage_is_not() {
    let is_unconfirmed = |verdict: &Verdict| verdict.unconfirmed_rate().is_some();
    assert_mostly(Heap::Marked(0.3, 0.55), |rng| lives(rng, 10.0, 18.0, SECONDS, |_| NEVER), is_unconfirmed);
    assert_mostly(Heap::Marked(0.1, 0.2), |rng| sessions(rng, 30.0, 1.5), |verdict| verdict.rate().is_none());
}

/// It doubles from 1 MiB, and is full for the fourth time at `seconds`.
fn array(seconds: f64) -> Line {
    let copies = [0.0, 0.125, 0.25, 0.5, 1.0, NEVER].map(|share| share * seconds);
    let lives = copies.windows(2).map(|pair| (pair[0], pair[1])).collect();
    Line { lives, sizes: (0..5).map(|step| 1 << 20 << step).collect(), number: 1, caller: 0 }
}

#[test]
fn an_array_grows_until_its_next_copy_is_overdue_or_its_entries_stop() {
    let steady = &Traffic::steady();
    let Verdict::Growing(rate) = verdict(&under(steady, Heap::Once, [array(16.0)])) else { panic!("it grows") };
    assert!((rate.bytes_per_second / f64::from(1 << 19) - 1.0).abs() < 0.05, "8 MiB in 16 s: {rate:?}");
    assert!(!verdict(&under(steady, Heap::Once, [array(10.0)])).is_suspect());

    let entries =
        Line { lives: cache(&mut SmallRng::seed_from_u64(3), 200.0, 0.0, 18.0), caller: 1, ..Line::default() };
    assert!(!verdict(&under(steady, Heap::Once, [array(16.0), entries])).is_growing());
}

#[test]
fn reassurance_says_what_could_have_been_missed() {
    let rng = &mut SmallRng::seed_from_u64(3);
    let mut profile = profile(Heap::Whole, [(1, 0, cache(rng, 100.0, 0.0, 3.0)), (2, 0, sessions(rng, 10.0, 2.0))]);
    let text = Leaks::of_heap(&profile).text(None, Colour::Off).split_whitespace().collect::<Vec<_>>().join(" ");
    for words in ["No growth found among the 2 sites", "up to 15.0 MiB", "slower than 512 KiB/s", "interval=16k"] {
        assert!(text.contains(words), "{words} is not in {text}");
    }
    profile.meta.traffic.iter_mut().skip(5).for_each(|point| point.interval_bytes = 16 << 10);
    assert_eq!(Leaks::of_heap(&profile).blind_spot().unwrap().bytes.round(), f64::from(480 << 10));

    let huge = Line { lives: vec![(10.0, NEVER), (20.0, NEVER)], sizes: vec![1 << 30; 2], ..Line::default() };
    let profile = under(&Traffic::steady(), Heap::Whole, [huge]);
    assert!(Leaks::of_heap(&profile).summary().contains("up to 2.00 GiB"));
}

#[test]
fn a_leak_names_the_tenant_that_has_it_and_not_the_one_that_holds_the_most() {
    let rng = &mut SmallRng::seed_from_u64(3);
    let tenants = ["large", "leaky", "small"];
    let lives = [sessions(rng, 200.0, SECONDS / 20.0), leak(rng, 2.0), sessions(rng, 20.0, SECONDS / 20.0)];
    let mut profile = profile(Heap::Whole, lives.map(|lives| (1, 0, lives)));
    for (site, tenant) in profile.sites.iter_mut().zip(tenants) {
        site.labels = [("tenant", tenant)].into_iter().collect();
    }
    profile.meta.labels = [("host", "h")].into_iter().collect();
    profile.apply_fixed_labels();

    let leaks = Leaks::of_heap(&profile);
    let found: Vec<_> = leaks.findings.iter().map(|it| (it.verdict.is_growing(), it.owners.text())).collect();
    assert_eq!(found, [(true, "tenant=leaky".to_owned()), (false, String::new())]);
    assert!(
        leaks.text(None, Colour::Off).lines().any(|line| line.starts_with("growing") && line.contains("tenant=leaky"))
    );
}

#[test]
fn one_leak_through_a_busy_stack_and_many_quiet_ones_is_one_finding() {
    let rng = &mut SmallRng::seed_from_u64(3);
    let evenly =
        |samples: u32| (0..samples).map(|n| (SECONDS * (f64::from(n) + 0.5) / f64::from(samples), NEVER)).collect();
    let quiet = (10..30).map(|caller| (1, caller, evenly(15)));
    let profile =
        profile(Heap::Whole, quiet.chain([(1, 2, evenly(100)), (1, 3, sessions(rng, 200.0, SECONDS / 20.0))]));

    let leaks = Leaks::of_heap(&profile);
    let growing: Vec<_> = leaks.findings.iter().filter(|it| it.verdict.is_growing()).collect();
    assert_eq!((growing.len(), leaks.findings.len()), (1, 2));
    assert_eq!(growing[0].in_use.bytes, (400 * SAMPLE_BYTES) as f64);
}
