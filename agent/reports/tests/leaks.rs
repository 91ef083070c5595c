//! Verdicts on simulated sites, whose truth is known.

use heapmon_model::profile::{Estimate, Frame, FrameId, HistoryPoint, Profile, Site, Survivor, TimelinePoint, View};
use heapmon_reports::leaks::{Doubt, FALSE_ALARM_RATE, Leaks, Verdict};
use heapmon_reports::report::Colour;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

const SECONDS: f64 = 30.0;
const SAMPLE_BYTES: u64 = 512 << 10;
const NEVER: f64 = f64::INFINITY;

/// The birth and death of each sample, in seconds.
type Lives = Vec<(f64, f64)>;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Heap {
    /// The whole heap is collected twice a second.
    Whole,
    /// Young collections twice a second. What survives two is promoted, and stays until a full one at the end.
    YoungThenFull,
    YoungOnly,
    /// One collection, at the end.
    Once,
}

const CONFIRMED: [Heap; 3] = [Heap::Whole, Heap::YoungThenFull, Heap::Once];

impl Heap {
    fn collections(self) -> Vec<f64> {
        if self == Heap::Once { vec![SECONDS] } else { (1..=60).map(|half| f64::from(half) / 2.0).collect() }
    }

    fn is_whole(self, at: f64) -> bool {
        self == Heap::Whole || (at == SECONDS && self != Heap::YoungOnly)
    }

    fn still_shows(self, (born, died): (f64, f64), at: f64) -> bool {
        born <= at && (died > at || (!self.is_whole(at) && died - born > 1.0))
    }
}

fn millis(seconds: f64) -> u64 {
    (seconds * 1000.0) as u64
}

fn exponential(rng: &mut SmallRng, mean: f64) -> f64 {
    -mean * (1.0 - rng.random::<f64>()).ln()
}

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
    let frames = (0..100).map(|line| Frame::java("app.Main.run", "Main.java", line)).collect();
    let mut profile = Profile { frames, ..Profile::default() };
    profile.meta.duration_millis = millis(SECONDS);
    profile.meta.last_collection_millis = Some(millis(SECONDS));
    profile.meta.whole_heap_millis = heap.is_whole(SECONDS).then_some(millis(SECONDS));
    let point = |at| TimelinePoint { millis: millis(at), whole_heap: heap.is_whole(at), ..Default::default() };
    profile.meta.timeline = heap.collections().into_iter().map(point).collect();
    for (line, caller, mut lives) in sites {
        lives.sort_by(|a, b| a.0.total_cmp(&b.0));
        let shown = |at| lives.iter().filter(move |&&life| heap.still_shows(life, at));
        let step = |at| HistoryPoint { millis: millis(at), bytes: shown(at).count() as u64 * SAMPLE_BYTES };
        let mut site = Site {
            stack: vec![FrameId(line), FrameId(caller)],
            class: "byte[]".into(),
            survivors: shown(SECONDS)
                .map(|life| Survivor { born_millis: millis(life.0), bytes: SAMPLE_BYTES })
                .collect(),
            history: heap.collections().into_iter().map(step).collect(),
            ..Site::default()
        };
        let held = site.survivors.len();
        for (view, samples) in [(View::Alloc, lives.len()), (View::Live, held), (View::Cached, held)] {
            site.add(view, &"main".into(), (0..samples).map(|_| Estimate::of_sample(1024, 512.0)).sum());
        }
        site.lifetimes.get_or_insert_default().record(((lives.len() - held) as u64 * SAMPLE_BYTES) as f64, 0, 0);
        profile.sites.push(site);
    }
    profile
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
fn false_alarms_are_as_rare_as_stated() {
    const RUNS: usize = 300;
    let rng = &mut SmallRng::seed_from_u64(11);
    for heap in CONFIRMED {
        let mut innocent = |line: u32| {
            let scale = [1.0, 3.0, 10.0][line as usize % 3];
            let lives = match line / 3 {
                0 => sessions(rng, scale, 4.0),
                1 => sessions(rng, scale, 14.0),
                2 => lives(rng, scale, 0.0, SECONDS, |rng| exponential(rng, 5.0)),
                3 => cache(rng, scale * 15.0, 0.0, 15.0),
                4 => (0..scale as u32 * 15).map(|_| (exponential(rng, 4.0), NEVER)).collect(),
                5 => [cache(rng, scale * 10.0, 0.0, 3.0), sessions(rng, scale, 6.0)].concat(),
                // The long tail of a cache that drops what was least recently used.
                _ => lives(rng, scale * 4.0, 0.0, SECONDS, |rng| 0.5 / rng.random::<f64>().powf(0.7)),
            };
            (line, 0, lives)
        };
        let mut has_alarm =
            || Leaks::of_heap(&profile(heap, (0..21).map(&mut innocent))).findings[0].verdict.is_growing();
        let (alarms, most) = ((0..RUNS).filter(|_| has_alarm()).count(), RUNS as f64 * FALSE_ALARM_RATE);
        assert!(alarms as f64 <= most + 3.0 * most.sqrt(), "{heap:?}: {alarms} alarms in {RUNS} profiles");
    }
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
    assert!(leaks.text(None, Colour::Off).contains("from app.Main.run(Main.java:11)"));
}

#[test]
fn nothing_is_judged_before_the_first_collection() {
    let mut profile = profile(Heap::Once, [(1, 0, leak(&mut SmallRng::seed_from_u64(3), 10.0))]);
    (profile.meta.last_collection_millis, profile.meta.whole_heap_millis) = (None, None);
    assert_eq!(Leaks::of_heap(&profile).findings[0].verdict, Verdict::Unclear(Doubt::NoCollection));
}

#[test]
fn a_profile_without_ages_is_refused() {
    let mut profile = profile(Heap::Once, [(1, 0, vec![(1.0, NEVER)])]);
    assert_eq!(Leaks::obstacle(&profile), None);
    profile.sites[0].survivors.clear();
    assert!(Leaks::obstacle(&profile).is_some_and(|why| why.contains("one JVM")));
}
