//! Diffs, deltas and sums of profiles.

mod common;

use heapmon_model::profile::{Estimate, HistoryPoint, Lifetimes, Profile, Stats, Survivor, View};
use heapmon_reports::report::{Change, Changes, Colour, Diff, Grouping, Merger, OtherRun, Query, delta};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand_distr::{Distribution, Poisson};

use common::{KIB, run, samples, service, site};

fn with_sites(mut profile: Profile, view: View, sites: &[(&str, u64)]) -> Profile {
    for &(stack, count) in sites {
        site(&mut profile, stack, "byte[]").add(view, &"main".into(), samples(count));
    }
    profile
}

/// One site that holds a sample from each of `births`.
fn holding(mut profile: Profile, births: std::ops::Range<u64>) -> Profile {
    profile.meta.whole_heap_millis = profile.meta.last_collection_millis;
    let mut profile = with_sites(profile, View::Cached, &[("a.Cache.put:1", births.end - births.start)]);
    profile.sites[0].survivors = births.map(|born_millis| Survivor { born_millis, bytes: 1024 }).collect();
    profile
}

#[test]
fn sites_line_up_by_name_and_noise_is_marked() {
    let before =
        with_sites(run(1, 1000), View::Cached, &[("a.Steady.f:1", 400), ("a.Gone.f:1", 50), ("a.Grows.f:1", 100)]);
    let after = with_sites(run(2, 1000), View::Cached, &[("a.Grows.f:1", 300), ("a.Steady.f:1", 410)]);
    let diff = Diff::of(&before, &after, None);
    let text = Changes::of(&before, &after, &diff, &Query::default()).text(Colour::Off);
    let rows: Vec<Vec<&str>> =
        text.lines().filter(|line| line.contains(".java")).map(|line| line.split_whitespace().collect()).collect();
    let rows: Vec<_> = rows.iter().map(|cells| (cells[0], cells[2] == "~", *cells.last().unwrap())).collect();
    assert_eq!(
        rows,
        [
            ("+200", false, "a.Grows.f(Grows.java:1)"),
            ("-50.0", false, "a.Gone.f(Gone.java:1)"),
            ("+10.0", true, "a.Steady.f(Steady.java:1)")
        ]
    );
}

#[test]
fn builds_whose_lines_have_moved_line_up_by_method() {
    let before = with_sites(run(1, 1000), View::Cached, &[("a.Cache.put:10", 400)]);
    let after = with_sites(run(2, 1000), View::Cached, &[("a.Cache.put:14", 400)]);
    let diff = Diff::of(&before, &after, None);
    let changes = Changes::of(&before, &after, &diff, &Query { by: Grouping::Method, ..Query::default() });
    assert_eq!(changes.groups.iter().map(|group| group.amount.bytes()).collect::<Vec<_>>(), [0.0]);
}

#[test]
fn an_unchanged_site_is_called_changed_at_most_one_time_in_twenty() {
    const TRIALS: f64 = 4000.0;
    let spread = 4.0 * (0.05 * 0.95 / TRIALS).sqrt();
    let mut random = SmallRng::seed_from_u64(1);
    for (mean_samples, least_rate) in [(1.0, 0.0), (3.0, 0.0), (20.0, 0.0), (3000.0, 0.05 - spread)] {
        let counts = Poisson::new(mean_samples).unwrap();
        let mut draw = || {
            let (count, one): (f64, _) = (counts.sample(&mut random), Estimate::of_sample(32, 16_384.0));
            Estimate { bytes: one.bytes * count, variance: one.variance * count, ..one }
        };
        let alarms =
            (0..TRIALS as u32).filter(|_| !Change { before: draw(), after: draw(), ..Change::default() }.is_noise());
        let rate = alarms.count() as f64 / TRIALS;
        assert!((least_rate..0.05 + spread).contains(&rate), "{rate} with {mean_samples} samples");
    }
}

#[test]
fn samples_that_two_profiles_of_one_run_share_add_no_noise() {
    let earlier = holding(run(1, 5000), 0..1000);
    let is_noise = |before: &Profile, after: &Profile| Diff::of(before, after, None).total().is_noise();

    assert!(!is_noise(&earlier, &holding(run(1, 9000), 0..1020)), "the old samples stayed, and 20 came");
    assert!(!is_noise(&holding(run(1, 9000), 0..1020), &earlier), "the same, in reverse");
    assert!(is_noise(&earlier, &holding(run(1, 9000), 5000..6020)), "all were replaced");
    assert!(is_noise(&earlier, &holding(run(2, 9000), 0..1020)), "another JVM");
}

#[test]
fn a_delta_holds_what_happened_in_between() {
    let snapshot = |millis, in_use, allocated: u64| {
        let profile = with_sites(run(1, millis), View::Cached, &[("a.Cache.put:1", in_use)]);
        let mut profile = with_sites(profile, View::Alloc, &[("a.Cache.put:1", allocated), ("a.Idle.f:1", 9)]);
        profile.sites[0].lifetimes.get_or_insert_default().record((allocated - in_use) as f64, 0, 0);
        profile
    };
    let (earlier, later) = (snapshot(1000, 50, 100), snapshot(4000, 20, 140));
    let between = delta(&earlier, &later).unwrap();

    assert_eq!((between.sites.len(), between.meta.duration_millis), (1, 3000));
    assert_eq!(between.total(View::Alloc), samples(40));
    assert_eq!(between.total(between.in_use_view()).bytes, -30.0 * KIB);
    assert_eq!(between.sites[0].lifetimes.as_deref().map(Lifetimes::dead_bytes), Some(70.0));
    assert_eq!(delta(&earlier, &run(2, 4000)), Err(OtherRun));
}

fn merged(profiles: impl IntoIterator<Item = Profile>) -> Profile {
    let mut merger = Merger::default();
    profiles.into_iter().for_each(|profile| merger.add(profile));
    merger.finish()
}

#[test]
fn a_sum_adds_equal_sites_and_has_no_history() {
    let mut first = service();
    first.sites[2].history = vec![HistoryPoint { millis: 1, bytes: 1 }];
    first.sites[2].survivors = vec![Survivor { born_millis: 1, bytes: 1 }];
    let second = with_sites(run(7, 2000), View::Cached, &[("a.New.f:1", 1), ("app.Cache.put:15 app.Main.main:3", 5)]);
    let sum = merged([first, second]);

    assert_eq!(sum.sites.len(), 6);
    assert_eq!((sum.sites[2].total(View::Cached), sum.total(View::Cached)), (samples(80), samples(1006)));
    assert!(sum.sites.iter().all(|site| site.history.is_empty() && site.survivors.is_empty()));
    assert_eq!((sum.meta.pid, sum.meta.whole_heap_millis, sum.meta.notes.len()), (0, None, 1));
}

#[test]
fn a_sum_counts_a_jvm_that_has_not_collected_and_says_so() {
    let mut young = with_sites(run(7, 2000), View::Live, &[("a.New.f:1", 10)]);
    young.meta.last_collection_millis = None;
    let sum = merged([service(), young]);
    assert_eq!(sum.total(sum.in_use_view()), samples(1010));
    assert!(sum.meta.notes[1].starts_with("1 of them had seen no collection"));
}

#[test]
fn a_sum_counts_the_latest_profile_of_each_run_once_in_any_order() {
    let snapshot =
        |millis, sites: &[_]| with_sites(with_sites(run(1, millis), View::Cached, sites), View::Alloc, sites);
    let (early, late) =
        (snapshot(1000, &[("a.Cache.put:1", 10), ("a.Gone.f:1", 5)]), snapshot(9000, &[("a.Cache.put:1", 70)]));
    // Another container's JVM, with the same pid and the same start.
    let mut twin = snapshot(5000, &[("a.Cache.put:1", 30)]);
    twin.meta.run_id = 2;
    for order in [[&early, &late, &twin, &late], [&late, &twin, &early, &early]] {
        let sum = merged(order.map(Profile::clone));
        assert_eq!([View::Cached, View::Alloc].map(|view| sum.total(view)), [samples(100); 2]);
        assert_eq!((sum.sites.len(), sum.meta.stats.sites, sum.meta.stats.samples), (1, 1, 2));
        assert!(sum.meta.notes[1].ends_with("leaves out 2 profiles."), "{:?}", sum.meta.notes);
    }
}

#[test]
fn a_sum_adds_up_the_agents_counts_and_weighs_their_means() {
    let [mut busy, mut idle] = [service(), run(7, 2000)];
    busy.meta.stats = Stats { samples: 300, mean_stack_depth: 10.0, memory_bytes: 5, ..Stats::default() };
    idle.meta.stats = Stats { samples: 100, mean_stack_depth: 50.0, memory_bytes: 2, ..Stats::default() };
    let stats = merged([busy, idle]).meta.stats;
    assert_eq!((stats.samples, stats.mean_stack_depth, stats.memory_bytes, stats.sites), (400, 20.0, 7, 5));
}
