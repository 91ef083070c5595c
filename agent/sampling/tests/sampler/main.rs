//! The sampler's statistics. Every test is seeded, and bounded in standard deviations.

mod jvm;

use heapmon_model::profile::Estimate;
use heapmon_sampling::sampler::{Alarm, AlarmKind, ClockSampler, TwoStageSampler, draw_gap_bytes, weight};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;

use jvm::SimulatedThread;

const INTERVAL: u32 = 512 << 10;
const SIZES: [u64; 6] = [32, 1 << 10, 16 << 10, 128 << 10, 512 << 10, 2 << 20];
const KINDS: [AlarmKind; 3] = [AlarmKind::Exact, AlarmKind::Forgetful, AlarmKind::ForgetfulAndUnarmed];

struct Sampled {
    thread: SimulatedThread,
    sampler: ClockSampler,
    kind: AlarmKind,
    interval: u32,
    events: u64,
    unseen_bytes: u64,
}

impl Sampled {
    fn new(kind: AlarmKind, tlab_bytes: u64, interval: u32, seed: u64) -> Self {
        let thread = SimulatedThread::new(kind, tlab_bytes, 50 * tlab_bytes + 12_344);
        Self { thread, sampler: ClockSampler::new(interval, 0, seed), kind, interval, events: 0, unseen_bytes: 0 }
    }

    fn allocate(&mut self, size: u64, count: u64) -> Estimate {
        let mut estimate = Estimate::default();
        self.thread.allocate(size, count, &mut |tlab, is_outside| {
            let outcome = self.sampler.on_event(tlab.allocated_bytes, size);
            self.events += 1;
            self.unseen_bytes += outcome.unseen_bytes;
            estimate += outcome.weight.map(|weight| Estimate::of_sample(size, weight)).unwrap_or_default();
            Alarm::after(self.sampler.next_step(tlab, self.interval, self.kind), self.kind, || is_outside)
        });
        estimate
    }
}

fn assert_estimates(estimate: Estimate, truth_bytes: u64, what: &str) {
    let error = estimate.bytes - truth_bytes as f64;
    assert!(error.abs() <= 4.0 * estimate.variance.sqrt(), "{what}: {estimate:?} for {truth_bytes}");
}

#[test]
fn gaps_from_the_table_follow_the_exact_distribution() {
    const DRAWS: usize = 200_000;
    for interval in [100, 4096, INTERVAL, i32::MAX as u32] {
        let mut random = SmallRng::seed_from_u64(1);
        let mut drawn: Vec<i64> = (0..DRAWS).map(|_| draw_gap_bytes(&mut random, interval)).collect();
        let exact = |_| (random.sample::<f64, _>(Exp1) * f64::from(interval)).ceil() as i64;
        let mut exact: Vec<i64> = (0..DRAWS).map(exact).collect();
        drawn.sort_unstable();
        exact.sort_unstable();

        // Kolmogorov and Smirnov's distance, which exceeds this limit by chance once in 10,000 times.
        let rank = |gaps: &[i64], gap: i64| gaps.partition_point(|&other| other <= gap);
        let distance =
            drawn.iter().step_by(50).map(|&gap| rank(&drawn, gap).abs_diff(rank(&exact, gap))).max().unwrap();
        assert!((distance as f64) < 2.23 * (2.0 * DRAWS as f64).sqrt(), "{interval}: {distance}");
        let mean = drawn.iter().sum::<i64>() as f64 / DRAWS as f64 - 0.5;
        assert!((mean / f64::from(interval) - 1.0).abs() < 4.0 / (DRAWS as f64).sqrt(), "{interval}: {mean}");
        assert!(drawn[0] >= 1);
    }
}

#[test]
fn a_weight_is_one_over_the_chance_of_a_pick() {
    assert!((weight(16, INTERVAL) - 32_768.5).abs() < 1e-3);
    assert!((weight(INTERVAL.into(), INTERVAL) - 1.581_977).abs() < 1e-6);
    assert_eq!(weight(1 << 40, INTERVAL), 1.0);
}

#[test]
fn an_interval_of_zero_picks_everything_once() {
    for kind in KINDS {
        let mut sampled = Sampled::new(kind, 8 << 10, 0, 1);
        let estimate: Estimate = (0..100).map(|round| sampled.allocate([16, 5000][round % 2], 10)).sum();
        assert_eq!(estimate, Estimate { objects: 1000.0, bytes: 2_508_000.0, variance: 0.0, samples: 1000 });
    }
}

#[test]
fn no_point_is_missed_under_any_jdk_or_tlab_size() {
    for (kind, tlab_bytes) in KINDS.into_iter().flat_map(|kind| [8 << 10, 256 << 10, 8 << 20].map(|it| (kind, it))) {
        let mut sampled = Sampled::new(kind, tlab_bytes, INTERVAL, tlab_bytes);
        let mut totals = [Estimate::default(); SIZES.len()];
        for _ in 0..1024 {
            totals.iter_mut().zip(SIZES).for_each(|(total, size)| *total += sampled.allocate(size, (2 << 20) / size));
        }
        for (total, size) in totals.into_iter().zip(SIZES) {
            assert_estimates(total, 2 << 30, &format!("{size} bytes, {kind:?}, TLABs of {tlab_bytes}"));
        }
        assert_eq!(sampled.unseen_bytes, 0, "{kind:?}, TLABs of {tlab_bytes}");
    }
}

#[test]
fn a_rare_large_object_and_what_follows_it_are_counted_right() {
    for kind in KINDS {
        let mut sampled = Sampled::new(kind, 512 << 10, INTERVAL, 1);
        let (mut large, mut following) = (Estimate::default(), Estimate::default());
        for round in 0..10_000 {
            large += sampled.allocate(300_000, 1);
            following += sampled.allocate(48, 4000);
            sampled.allocate(64, 50_000 + round);
        }
        assert_estimates(large, 10_000 * 300_000, &format!("the large, {kind:?}"));
        assert_estimates(following, 10_000 * 48 * 4000, &format!("the following, {kind:?}"));
        assert_eq!(sampled.unseen_bytes, 0, "{kind:?}");
    }
}

#[test]
fn a_sample_takes_few_events() {
    for (size, most_events_per_sample) in [(128, 1.1), (4096, 1.2), (10_000, 5.0)] {
        let mut sampled = Sampled::new(AlarmKind::Forgetful, 512 << 10, INTERVAL, 1);
        let samples = sampled.allocate(size, (4 << 30) / size).samples;
        let events_per_sample = sampled.events as f64 / samples as f64;
        assert!(events_per_sample < most_events_per_sample, "{size}: {events_per_sample}");
    }
}

#[test]
fn what_the_jvm_hides_is_counted_as_unseen() {
    for kind in [AlarmKind::Exact, AlarmKind::Forgetful] {
        let mut sampled = Sampled::new(kind, 512 << 10, 64 << 10, 1);
        let mut seen = Estimate::default();
        for _ in 0..20_000 {
            sampled.thread.allocate_hidden(24_000);
            seen += sampled.allocate(800, 100);
        }
        // Some 7,000 points are missed, so a standard deviation is 1.2% of them and 0.3% of the whole.
        let accounted = (seen.bytes + sampled.unseen_bytes as f64) / (20_000.0 * 104_000.0);
        assert!((0.977..1.023).contains(&accounted), "{kind:?}: {accounted}");
        assert!(sampled.unseen_bytes as f64 > 0.95 * 20_000.0 * 24_000.0);
    }
}

#[test]
fn totals_hold_when_the_interval_keeps_changing() {
    for kind in KINDS {
        let mut sampled = Sampled::new(kind, 64 << 10, INTERVAL, 1);
        let round = |round: u32| {
            sampled.interval = (16 << 10) << (round % 6);
            sampled.allocate(1000, 100)
        };
        assert_estimates((0..60_000).map(round).sum(), 60_000 * 100_000, "all rounds");
    }
}

#[test]
fn threads_that_end_before_their_first_point_add_up() {
    let thread = |seed| Sampled::new(AlarmKind::Forgetful, 64 << 10, INTERVAL, seed).allocate(104, 200);
    assert_estimates((0..100_000).map(thread).sum(), 100_000 * 20_800, "all threads");
}

#[test]
fn intervals_cover_the_truth_nineteen_times_in_twenty() {
    const TRIALS: usize = 4000;
    let mut sampled = Sampled::new(AlarmKind::Forgetful, 512 << 10, INTERVAL, 1);
    for (size, count) in [(64, 60_000), (64, 400_000), (100_000, 100), (500_000, 50), (1 << 20, 100)] {
        let covers = |_: &usize| {
            let (low, high) = sampled.allocate(size, count).bytes_interval();
            (low..=high).contains(&((size * count) as f64))
        };
        let share = (0..TRIALS).filter(covers).count() as f64 / TRIALS as f64;
        // A standard deviation is 0.35%, and whole numbers of samples move the share by up to 1%.
        assert!((0.926..0.974).contains(&share), "{count} of {size} bytes: {share}");
    }
}

#[test]
fn two_stages_add_no_bias_even_as_both_intervals_change() {
    let (mut random, mut sampler) = (SmallRng::seed_from_u64(1), TwoStageSampler::new(0, 1));
    let mut bytes_until_event = 0_u64;
    for size in SIZES {
        let mut estimate = Estimate::default();
        for round in 0..1024 {
            let (interval, jvm_interval) =
                [(INTERVAL, 64 << 10), (16 << 10, 16 << 10), (INTERVAL, INTERVAL)][round % 3];
            let mut count = (2 << 20) / size;
            while let Some(rest) = count.checked_sub(bytes_until_event.div_ceil(size).max(1)) {
                count = rest;
                bytes_until_event = draw_gap_bytes(&mut random, jvm_interval) as u64;
                let weight = sampler.on_event(size, interval, jvm_interval);
                estimate += weight.map(|weight| Estimate::of_sample(size, weight)).unwrap_or_default();
            }
            bytes_until_event -= count * size;
        }
        assert_estimates(estimate, 2 << 30, &format!("{size} bytes"));
    }
}
