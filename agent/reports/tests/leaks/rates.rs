//! The rates of misses and of false alarms. The long form prints the table in docs/sampling.md:
//! `cargo test -p heapmon-reports --test leaks -- --ignored --nocapture`.

use std::collections::BTreeMap;
use std::ops::Range;

use heapmon_reports::leaks::{FALSE_ALARM_RATE, Leaks, Verdict};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::shapes::{INNOCENTS, LEAKS, Maker, Shape, TRAFFIC, UNSETTLED};
use crate::simulator::{Heap, Line, profile};

const HEAPS: [Heap; 4] = [Heap::Whole, Heap::YoungThenFull, Heap::Once, Heap::Marked(0.7, 0.97)];
const MISS_RATE: f64 = 0.05;
const INNOCENT_SAMPLES: Range<f64> = 8.0..200.0;

#[derive(Default, Clone, Copy)]
struct Tally {
    all: f64,
    growing: f64,
    /// The growing are among them.
    suspects: f64,
}

impl Tally {
    fn add(&mut self, verdict: Option<Verdict>) {
        self.all += 1.0;
        self.growing += f64::from(verdict.is_some_and(|it| it.is_growing()));
        self.suspects += f64::from(verdict.is_some_and(|it| it.is_suspect()));
    }
}

#[derive(Default)]
struct Outcome {
    /// Of the lines under trial, or of whole profiles where there are none.
    total: Tally,
    parts: BTreeMap<String, Tally>,
}

/// Each profile has two lines of each innocent shape, and one of each shape under trial.
fn simulate(seed: u64, profiles: usize, heaps: &[Heap], on_trial: &[Shape], samples: Range<f64>) -> Outcome {
    let (rng, mut outcome) = (&mut SmallRng::seed_from_u64(seed), Outcome::default());
    let shapes: Vec<&Shape> = on_trial.iter().chain(&INNOCENTS).chain(&INNOCENTS).collect();
    for run in 0..profiles {
        let ((traffic_name, traffic), heap) = (TRAFFIC[run % TRAFFIC.len()], heaps[run % heaps.len()]);
        let traffic = traffic(rng);
        let line = |((_, make), number): (&&Shape, u32)| {
            let range = if (number as usize) < on_trial.len() { &samples } else { &INNOCENT_SAMPLES };
            let samples = rng.random_range(range.start.ln()..=range.end.ln()).exp().round();
            Line { number, caller: 99, ..make(&mut Maker { rng, traffic: &traffic, samples }) }
        };
        let lines: Vec<Line> = shapes.iter().zip(0..).map(line).collect();
        let profile = profile(rng, heap, &traffic, lines);
        let findings = Leaks::of_heap(&profile).findings;

        let counted = if on_trial.is_empty() { shapes.len() } else { on_trial.len() };
        for (number, (name, _)) in shapes.iter().enumerate().take(counted) {
            let verdict = findings.iter().find(|it| it.stack[0].index() == number).map(|it| it.verdict);
            for part in [format!("line: {name}"), format!("traffic: {traffic_name}"), format!("heap: {heap:?}")] {
                outcome.parts.entry(part).or_default().add(verdict);
            }
            if !on_trial.is_empty() {
                outcome.total.add(verdict);
            }
        }
        if on_trial.is_empty() {
            outcome.total.add(Some(findings[0].verdict));
        }
    }
    outcome
}

#[track_caller]
fn assert_rare(count: f64, all: f64, rate: f64, deviations: f64) {
    assert!(count <= all * rate + deviations * (all * rate).sqrt(), "{count} of {all}, for a rate of {rate}");
}

#[test]
fn leaks_of_thirty_samples_or_more_are_found() {
    let Tally { all, growing, .. } = simulate(1, 60, &HEAPS, &LEAKS, 30.0..300.0).total;
    assert_rare(all - growing, all, MISS_RATE, 2.0);
}

#[test]
fn false_alarms_are_as_rare_as_stated() {
    let Tally { all, growing, .. } = simulate(2, 200, &HEAPS, &[], INNOCENT_SAMPLES).total;
    assert_rare(growing, all, FALSE_ALARM_RATE, 2.0);
}

#[test]
fn with_no_collection_of_the_whole_heap_leaks_are_suspects_and_no_more() {
    let Tally { all, growing, suspects } = simulate(3, 20, &[Heap::YoungOnly], &LEAKS, 30.0..300.0).total;
    assert_eq!(growing, 0.0);
    assert_rare(all - suspects, all, MISS_RATE, 2.0);
}

#[test]
#[ignore = "the long form"]
fn the_stated_rates_hold_over_many_profiles() {
    let measure = |title: &str, seed: u64, profiles: usize, on_trial: &[Shape], samples: Range<f64>| {
        let Outcome { total, parts } = simulate(seed, profiles, &HEAPS, on_trial, samples);
        for (name, Tally { all, growing, suspects }) in [(title.to_owned(), total)].into_iter().chain(parts) {
            let [growing, suspects] = [growing, suspects].map(|count| 100.0 * count / all);
            println!("{name:42} {growing:6.2}% growing, {suspects:6.2}% at least suspect, of {all}");
        }
        println!();
        total
    };
    let (leaks, innocent) = std::thread::scope(|scope| {
        let innocent = scope.spawn(|| measure("PROFILES with no leak", 43, 2000, &[], INNOCENT_SAMPLES));
        let leaks = measure("LEAKS of 30 to 300 samples", 41, 400, &LEAKS, 30.0..300.0);
        measure("LEAKS of just 30 samples", 42, 400, &LEAKS, 30.0..30.0);
        measure("UNSETTLED lines", 44, 200, &UNSETTLED, INNOCENT_SAMPLES);
        (leaks, innocent.join().unwrap())
    });
    assert_rare(leaks.all - leaks.growing, leaks.all, MISS_RATE, 0.0);
    assert_rare(innocent.growing, innocent.all, FALSE_ALARM_RATE, 0.0);
}
