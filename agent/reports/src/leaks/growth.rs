//! The tests for growth.

use statrs::function::beta::checked_beta_reg;

use super::evidence::Evidence;
use super::verdict::Rate;

/// Below this many samples, a shape means nothing.
const MIN_HINT: f64 = 4.0;

/// Births that have the shape of a leak.
pub struct Growth {
    /// That a site which is not growing gives evidence this strong.
    pub chance: f64,
    pub rate: Rate,
}

/// Of those in use at a time, `departures` are gone. Of those in use at the end, `arrivals` were born after it.
#[derive(Clone, Copy)]
pub struct Flow {
    pub arrivals: f64,
    pub departures: f64,
}

/// The time from a site's onset to the end of the period. Places in it go from 0 to 1.
pub struct Window<'a> {
    evidence: &'a Evidence,
    start_millis: f64,
    end_millis: f64,
}

impl<'a> Window<'a> {
    pub fn new(evidence: &'a Evidence, start_millis: f64, end_millis: f64) -> Self {
        Self { evidence, start_millis: start_millis.min(end_millis), end_millis }
    }

    pub fn length_millis(&self) -> f64 {
        self.end_millis - self.start_millis
    }

    pub fn growth(&self) -> Option<Growth> {
        const TESTS: f64 = 2.0;
        let growth = self.growth_of_all().into_iter().chain(self.growth_under_churn());
        let best = growth.min_by(|a, b| a.chance.total_cmp(&b.chance))?;
        Some(Growth { chance: best.chance * TESTS, ..best })
    }

    /// Around the middle. `None` if no collection tells.
    pub fn flow(&self) -> Option<Flow> {
        let unseen = || self.evidence.keeps_all().then(|| (self.time(0.5), self.evidence.deaths));
        let (millis, departures) = self.evidence.departures_between(self.time(0.3), self.time(0.7)).or_else(unseen)?;
        Some(Flow { arrivals: self.evidence.born_by(self.end_millis) - self.evidence.born_by(millis), departures })
    }

    /// At a steady site, a sample that changes sides is as likely to be a departure as an arrival.
    fn growth_of_all(&self) -> Option<Growth> {
        if !self.is_steady(0.25, 1.0) || self.has_paused() {
            return None;
        }
        // Objects that expire after most of the window also pile up at first, but the oldest go.
        let lacks_its_oldest =
            self.born(0.0, 0.25) < 0.1 * self.born(0.25, 1.0) || self.is_fuller((0.25, 0.75), (0.0, 0.25));
        let Some(Flow { arrivals, departures }) = self.flow() else {
            return self.growth_by_ages((0.125, 0.5625), (0.5625, 1.0), 0.2).filter(|_| !lacks_its_oldest);
        };
        let has_departures = departures > 0.05 * arrivals;
        (arrivals >= MIN_HINT && departures <= arrivals / 2.0 && !(has_departures && lacks_its_oldest)).then(|| {
            Growth {
                chance: chance_of_at_least(arrivals, departures, 0.5),
                rate: self.rate(if has_departures { 0.75 } else { 1.0 }),
            }
        })
    }

    /// A site whose objects mostly expire may still keep some for ever. Those are what is left among the old.
    fn growth_under_churn(&self) -> Option<Growth> {
        let has_churn = self.is_fuller((0.75, 1.0), (0.125, 0.75)) && !self.evidence.keeps_all();
        (has_churn && self.is_steady(0.125, 0.75))
            .then(|| self.growth_by_ages((0.125, 0.375), (0.5, 0.75), 1.0 / 3.0))?
    }

    /// Where objects die, fewer are left from an older span than from a younger: at most `older_share` of both.
    fn growth_by_ages(&self, older: (f64, f64), younger: (f64, f64), older_share: f64) -> Option<Growth> {
        let (old, young) = (self.born(older.0, older.1), self.born(younger.0, younger.1));
        // The share is to be nearer to a leak's half than to the most that deaths allow.
        (old >= MIN_HINT && old >= (old + young) * older_share.midpoint(0.5))
            .then(|| Growth { chance: chance_of_at_least(old, young, older_share), rate: self.rate(younger.1) })
    }

    /// Each third of the span has its share of births, and they do not slow down.
    fn is_steady(&self, from: f64, to: f64) -> bool {
        let third = |index: f64| (from + (to - from) * index / 3.0, from + (to - from) * (index + 1.0) / 3.0);
        let least = 0.2 * self.born(from, to) / 3.0;
        let births = [0.0, 1.0, 2.0].map(third).map(|(from, to)| self.born(from, to));
        // A leak follows the load, which varies. Only a pace that has halved counts as slowing down.
        let has_slowed = births[0] > 2.0 * births[2] && self.is_fuller(third(0.0), third(2.0));
        births.iter().all(|&births| births > least) && !has_slowed
    }

    /// The last stretch is far emptier than the rest, or far longer than any earlier wait between births.
    fn has_paused(&self) -> bool {
        let (mut last, mut longest_wait) = (self.time(0.25), 0.0_f64);
        for (born, _) in self.evidence.births().filter(|&(born, _)| born > self.time(0.25) && born <= self.end_millis) {
            (last, longest_wait) = (born, longest_wait.max(born - last));
        }
        let (late, before) = (self.born(0.875, 1.0), self.born(0.25, 0.875));
        let has_dwindled = late < before / 20.0 && chance_of_at_least(before, late, 5.0 / 6.0) < 0.001;
        has_dwindled || self.end_millis - last > (2.0 * longest_wait).max(self.length_millis() / 16.0)
    }

    /// Leaves out a first quarter in which something else filled up.
    fn rate(&self, to: f64) -> Rate {
        let from = if self.is_fuller((0.0, 0.25), (0.25, to)) { 0.25 } else { 0.0 };
        let per_sample = self.evidence.sample_bytes / (self.length_millis() * (to - from) / 1000.0);
        let samples = self.born(from, to);
        Rate { bytes_per_second: samples * per_sample, margin: 1.96 * samples.sqrt() * per_sample }
    }

    /// Births are at least half as dense again in one span as in another, and hardly by chance.
    fn is_fuller(&self, one: (f64, f64), other: (f64, f64)) -> bool {
        let (here, there) = (self.born(one.0, one.1), self.born(other.0, other.1));
        let (width, other_width) = (one.1 - one.0, other.1 - other.0);
        here / width > 1.5 * there / other_width
            && chance_of_at_least(here, there, width / (width + other_width)) < 0.01
    }

    fn born(&self, from: f64, to: f64) -> f64 {
        self.evidence.born_by(self.time(to)) - self.evidence.born_by(self.time(from))
    }

    fn time(&self, place: f64) -> f64 {
        self.start_millis + place * self.length_millis()
    }
}

/// The chance of that many hits or more in `hits + misses` trials. Counts need not be whole.
pub fn chance_of_at_least(hits: f64, misses: f64, probability: f64) -> f64 {
    checked_beta_reg(hits, misses.max(0.0) + 1.0, probability.clamp(0.0, 1.0)).unwrap_or(1.0)
}
