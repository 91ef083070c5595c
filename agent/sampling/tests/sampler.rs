//! The sampler's statistics. Every test is seeded, and bounded in standard deviations.

use heapmon_model::profile::Estimate;
use heapmon_sampling::sampler::{Countdown, Rate, draw_gap_bytes, weight};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;

const INTERVAL: u32 = 512 << 10;
const SIZES: [u64; 6] = [32, 1 << 10, 16 << 10, 128 << 10, 512 << 10, 2 << 20];

/// An unbiased first stage, and the second behind it.
struct Stages {
    countdown: Countdown,
    jvm_gap_bytes: u64,
}

impl Stages {
    fn new(rate: Rate, seed: u64) -> Self {
        let mut countdown = Countdown::new(rate, seed);
        Self { jvm_gap_bytes: countdown.draw_jvm_gap_bytes() as u64, countdown }
    }

    fn allocate(&mut self, size_bytes: u64, mut count: u64) -> Estimate {
        let mut estimate = Estimate::default();
        loop {
            let until_report = self.jvm_gap_bytes.div_ceil(size_bytes).max(1);
            if until_report > count {
                self.jvm_gap_bytes -= count * size_bytes;
                return estimate;
            }
            count -= until_report;
            self.jvm_gap_bytes = self.countdown.draw_jvm_gap_bytes() as u64;
            if !self.countdown.skips(size_bytes) {
                estimate += Estimate::of_sample(size_bytes, self.countdown.pick(size_bytes));
            }
        }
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
fn an_interval_of_zero_picks_everything_once() {
    let estimate = Stages::new(Rate::new(0, 0), 1).allocate(16, 1000);
    assert_eq!(estimate, Estimate { objects: 1000.0, bytes: 16_000.0, variance: 0.0, samples: 1000 });
    assert_eq!(estimate.bytes_interval(), (16_000.0, 16_000.0));
}

#[test]
fn a_weight_is_one_over_the_chance_of_a_pick() {
    assert!((weight(16, INTERVAL) - 32_768.5).abs() < 1e-3);
    assert!((weight(INTERVAL.into(), INTERVAL) - 1.581_977).abs() < 1e-6);
    assert_eq!(weight(1 << 40, INTERVAL), 1.0);
}

#[test]
fn interleaved_sizes_are_unbiased_whatever_the_first_stage() {
    for jvm_interval in [16 << 10, 64 << 10, 500 << 10, INTERVAL] {
        let mut stages = Stages::new(Rate::new(INTERVAL, jvm_interval), jvm_interval.into());
        let mut totals = [Estimate::default(); SIZES.len()];
        for _ in 0..4096 {
            totals.iter_mut().zip(SIZES).for_each(|(total, size)| *total += stages.allocate(size, (2 << 20) / size));
        }
        for (total, size) in totals.into_iter().zip(SIZES) {
            assert_estimates(total, 8 << 30, &format!("{size} bytes behind {jvm_interval}"));
        }
    }
}

#[test]
fn totals_hold_when_the_interval_keeps_changing() {
    let mut stages = Stages::new(Rate::new(INTERVAL, 64 << 10), 1);
    let round = |round: u32| {
        stages.countdown.set_rate(Rate::new((64 << 10) << (round % 6), 64 << 10));
        stages.allocate(1000, 100)
    };
    assert_estimates((0..60_000).map(round).sum(), 60_000 * 100_000, "all rounds");
}

#[test]
fn threads_that_end_inside_their_first_gap_add_up() {
    let thread = |seed| Stages::new(Rate::new(INTERVAL, 64 << 10), seed).allocate(100, 200);
    assert_estimates((0..200_000).map(thread).sum(), 200_000 * 20_000, "all threads");
}

#[test]
fn intervals_cover_the_truth_nineteen_times_in_twenty() {
    const TRIALS: usize = 4000;
    let mut stages = Stages::new(Rate::new(INTERVAL, 128 << 10), 1);
    for (size, count) in [(64, 60_000), (64, 400_000), (100_000, 100), (500_000, 50), (1 << 20, 100)] {
        let covers = |_: &usize| {
            let (low, high) = stages.allocate(size, count).bytes_interval();
            (low..=high).contains(&((size * count) as f64))
        };
        let share = (0..TRIALS).filter(covers).count() as f64 / TRIALS as f64;
        // A standard deviation is 0.35%, and whole numbers of samples move the share by up to 1%.
        assert!((0.926..0.974).contains(&share), "{count} of {size} bytes: {share}");
    }
}
