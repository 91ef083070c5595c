//! The test for growth. A leak's survivors were born evenly, by the time or by the traffic.
//!
//! The innocent explanations are that births fade, as when a cache fills, and that the old die. Both must be ruled out. A
//! line may serve a cache or sessions as well as a leak, so the test is also made without the oldest and the youngest.

use super::clock::Clock;
use super::evidence::Evidence;
use super::period::Period;
use super::spread::{Spread, chance_of_at_least};
use super::verdict::Rate;

/// Below this many samples, a shape means nothing.
const MIN_HINT: f64 = 5.0;
/// Sites with fewer are not judged apart from their row, nor paid for in false alarms.
pub const MIN_TESTED_SAMPLES: f64 = 12.0;
/// With fewer there is at most a suspicion: the classes that a slow start-up loads can lie as evenly as that.
const MIN_ALARM_SAMPLES: f64 = 20.0;
const SUSPICION_CHANCE: f64 = 0.015;
pub(super) const MIN_WINDOW_MILLIS: f64 = 3000.0;
/// Of the run, by either clock.
const MIN_WINDOW_SHARE: f64 = 0.25;
/// The share that is cut from one end of the window, and the mean place that is then to be ruled out. A cut leaves the
/// tail of whatever fades, which is flatter than the whole.
const CUTS: [(f64, f64); 3] = [(0.0, 0.2), (0.125, 0.26), (0.3, 0.37)];
/// The mean place may fall short of the middle by this much: a pace that ends at a third of what it was.
const MAX_SLOWING: f64 = 0.08;
/// By the time, a lull makes the young look old. Few samples could then seem even by chance.
const MIN_SAMPLES_FOR_AGES_BY_TIME: f64 = 100.0;
/// Of the run. A shorter wait for the first sample is chance.
const MIN_LATE_SHARE: f64 = 0.05;
const MIN_BURSTS: usize = 4;
/// The most that a half of the window gets of births that fade, or that lie at both its ends.
const SPARSE_SHARE: f64 = 0.06;
/// The least that it must get of a leak in bursts.
const MIN_HALF_SHARE: f64 = 0.15;

/// Births that have the shape of a leak.
#[derive(Clone, Copy)]
pub struct Growth {
    /// That a site which is not growing gives evidence this strong.
    pub chance: f64,
    pub rate: Rate,
    /// All that has been leaked.
    pub bytes: f64,
    /// When it began, and when nine tenths of it had come.
    pub from_millis: f64,
    pub until_millis: f64,
}

/// The evidence up to a time, by one clock.
pub struct Window<'a> {
    pub evidence: &'a Evidence,
    pub clock: &'a Clock,
    /// If not, it is the time where the traffic is known too. Lulls would then pass for pauses between bursts.
    pub is_main: bool,
    /// Readings of the clock.
    pub start: f64,
    pub end: f64,
    /// Each survivor's reading at birth, and its bytes.
    births: Vec<(f64, f64)>,
}

impl<'a> Window<'a> {
    /// One for each clock, the better first.
    pub fn all(evidence: &'a Evidence, period: &'a Period, end_millis: u64) -> impl Iterator<Item = Self> {
        period.clocks.iter().enumerate().map(move |(index, clock)| {
            let [start, end] = [period.start_millis, end_millis].map(|millis| clock.reading(millis as f64));
            let births = evidence.survivors.iter().map(|&(millis, bytes)| (clock.reading(millis), bytes)).collect();
            Self { evidence, clock, is_main: index == 0, start, end, births }
        })
    }

    /// Of the cuts that pass, the one with the lowest rate has least of anything else in it.
    pub fn growth(&self, significance: f64) -> Option<Growth> {
        let young_cuts = if self.evidence.keeps_all() { &CUTS[..1] } else { &CUTS };
        let cuts = CUTS.iter().flat_map(|&old| young_cuts.iter().map(move |&young| (old, young)));
        let rank = |it: &Growth| (it.chance.max(significance), it.rate.bytes_per_second + it.rate.margin);
        cuts.filter_map(|(old, young)| self.growth_between(old, young))
            .min_by(|a, b| rank(a).0.total_cmp(&rank(b).0).then(rank(a).1.total_cmp(&rank(b).1)))
    }

    pub fn has_stopped_since(&self, millis: f64) -> bool {
        Spread::new(&self.births, self.clock.reading(millis), self.end).has_stopped()
    }

    /// Nearly all was born in one or two short bursts.
    pub fn is_in_steps(&self) -> bool {
        Spread::new(&self.births, self.start, self.end).bursts().is_some_and(|bursts| bursts <= 2)
    }

    pub fn millis_at(&self, place: f64) -> f64 {
        self.clock.millis(self.start + place * (self.end - self.start))
    }

    fn growth_between(&self, (old_cut, old_mean): (f64, f64), (young_cut, young_mean): (f64, f64)) -> Option<Growth> {
        let (from_millis, end_millis) = (self.evidence.onset_after(self.millis_at(old_cut)), self.millis_at(1.0));
        let from = self.clock.reading(from_millis);
        let to = self.end - young_cut * (self.end - from);
        let share = (to - from) / (self.end - self.start);
        let time_share = (self.clock.millis(to) - from_millis) / (end_millis - self.millis_at(0.0));
        if share.max(time_share) < MIN_WINDOW_SHARE || end_millis - from_millis < MIN_WINDOW_MILLIS {
            return None;
        }
        let spread = Some(Spread::new(&self.births, from, to)).filter(|it| it.samples >= MIN_HINT)?;
        // Where objects die, a cut must take a crowd of the old, and not hide that they are missing.
        let cut_off = self.evidence.bytes_between(f64::NEG_INFINITY, from_millis) / spread.sample_bytes;
        if !self.evidence.keeps_all() && cut_off * (1.0 - old_cut) * (1.0 - young_cut) < spread.samples * old_cut {
            return None;
        }
        let least_mean = 0.5 - MAX_SLOWING * (1.0 - old_cut - young_cut);
        let millis_at = |place: f64| self.clock.millis(from + place * (to - from));

        let chance_if_filling = self.chance_if_fading(&spread, old_mean, least_mean)?;
        let by_flow = self.chance_by_flow(&spread, millis_at).filter(|_| young_cut == 0.0);
        let by_ages = || {
            (self.is_main || spread.samples >= MIN_SAMPLES_FOR_AGES_BY_TIME).then_some(())?;
            // What was cut off must be a crowd of the young, and not a lull.
            let cut_off = self.evidence.bytes_between(millis_at(1.0), end_millis) / spread.sample_bytes;
            (cut_off * (1.0 - young_cut) >= spread.samples * young_cut).then_some(())?;
            let middle = spread.between(0.25, 0.75);
            let is_hollow = middle < 0.35 * spread.samples
                && spread.bursts().is_none()
                && chance_of_at_least(spread.samples - middle, middle, 0.5) < 0.003;
            let chance = self.chance_if_fading(&spread.mirrored(), young_mean, least_mean).filter(|_| !is_hollow)?;
            Some(chance.max(spread.chance_if_sparse(0.25, 0.75, SPARSE_SHARE)))
        };
        let chance_if_dying = by_flow.into_iter().chain(by_ages()).reduce(f64::min)?;

        let least_chance = if spread.samples < MIN_ALARM_SAMPLES { SUSPICION_CHANCE } else { 0.0 };
        let per_sample = spread.sample_bytes / (1.0 - young_cut) / (end_millis - from_millis) * 1000.0;
        let (bytes_per_second, margin) = (spread.samples * per_sample, 1.96 * spread.samples.sqrt() * per_sample);
        // What is there at the cut is taken to have begun with the run.
        let run_millis = end_millis - self.millis_at(0.0);
        let is_late = from_millis - self.millis_at(old_cut) > MIN_LATE_SHARE * run_millis;
        let time_share = if is_late { (end_millis - from_millis) / run_millis } else { 1.0 };
        Some(Growth {
            chance: chance_if_filling.max(chance_if_dying).max(least_chance),
            bytes: spread.samples * spread.sample_bytes / (1.0 - young_cut),
            rate: Rate { bytes_per_second, margin, time_share, copied_millis: None },
            from_millis,
            until_millis: self.clock.millis(from + spread.quantile(0.9) * (self.end - from)),
        })
    }

    /// `None` if the births plainly do fade.
    fn chance_if_fading(&self, spread: &Spread, fading_mean: f64, least_mean: f64) -> Option<f64> {
        match spread.bursts() {
            _ if spread.has_stopped() => None,
            Some(bursts) if bursts >= MIN_BURSTS && self.is_main => {
                // A cut leaves a flatter tail here too.
                let sparse_share = SPARSE_SHARE + (fading_mean - CUTS[0].1);
                let is_spread = spread.between(0.5, 1.0) >= MIN_HALF_SHARE * spread.samples;
                is_spread
                    .then(|| spread.chance_if_sparse(0.5, 1.0, sparse_share).min(spread.chance_if_fading(fading_mean)))
            }
            Some(_) => None,
            None => (!spread.is_slowing(least_mean)).then(|| spread.chance_if_fading(fading_mean)),
        }
    }

    /// At a steady site, a sample that changes sides is as likely to be a departure as an arrival.
    ///
    /// `None` if no collection tells, or more than a few of the old have left.
    fn chance_by_flow(&self, spread: &Spread, millis_at: impl Fn(f64) -> f64) -> Option<f64> {
        let evidence = self.evidence;
        let (millis, departed_bytes) = match evidence.keeps_all() {
            true => (millis_at(0.25), evidence.dead_bytes),
            false => evidence.departures_between(millis_at(0.2), millis_at(0.5))?,
        };
        let has_few = evidence.keeps_all() || departed_bytes <= evidence.bytes_between(millis_at(0.0), millis) / 4.0;
        let arrived_bytes = evidence.bytes_between(millis, millis_at(1.0));
        has_few
            .then(|| chance_of_at_least(arrived_bytes / spread.sample_bytes, departed_bytes / spread.sample_bytes, 0.5))
    }
}
