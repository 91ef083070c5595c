//! How the births of a site's survivors lie in a window of a clock. Places in it go from 0 to 1.

use statrs::function::beta::checked_beta_reg;
use statrs::function::erf::erfc;

/// The standard deviation of a place, for even births and for those that fade.
const EVEN_DEVIATION: f64 = 0.29;
const FADING_DEVIATION: f64 = 0.24;
/// A lull is a stretch with less than this share of the mean pace.
const LULL_PACE: f64 = 0.25;
/// A shorter lull at the end means nothing, however many samples there are.
const MIN_FINAL_LULL: f64 = 0.07;
const FINAL_LULL_CHANCE: f64 = 0.001;
/// An earlier lull is no matter of chance if so many samples were to be expected in it.
const LULL_SAMPLES: f64 = 7.0;
/// A gap in which so many samples were to be expected parts two bursts.
const GAP_SAMPLES: f64 = 3.0;

pub struct Spread {
    /// Each birth's place and its weight in samples, in order.
    births: Vec<(f64, f64)>,
    pub samples: f64,
    /// What one sample is worth. Where weights differ, this gives counts the variance that the bytes have.
    pub sample_bytes: f64,
}

impl Spread {
    /// Of the births after one reading of a clock, up to and including another. Each is a reading and its bytes.
    pub fn new(births: &[(f64, f64)], from: f64, to: f64) -> Self {
        let [first, end] = [from, to].map(|limit| births.partition_point(|&(reading, _)| reading <= limit));
        let place = |&(reading, bytes): &(f64, f64)| ((reading - from) / (to - from), bytes);
        let mut births: Vec<_> = births[first.min(end)..end].iter().map(place).collect();
        let (bytes, squares) = births.iter().fold((0.0, 0.0), |(sum, squares), (_, it)| (sum + it, squares + it * it));
        let sample_bytes = if bytes > 0.0 { squares / bytes } else { 1.0 };
        births.iter_mut().for_each(|(_, weight)| *weight /= sample_bytes);
        Self { births, samples: bytes / sample_bytes, sample_bytes }
    }

    /// The same, from the youngest to the oldest. Objects that expire fade that way as a cache's births do the other.
    pub fn mirrored(&self) -> Self {
        Self { births: self.births.iter().rev().map(|&(place, weight)| (1.0 - place, weight)).collect(), ..*self }
    }

    pub fn between(&self, from: f64, to: f64) -> f64 {
        self.births.iter().filter(|&&(place, _)| place > from && place <= to).map(|(_, weight)| weight).sum()
    }

    /// That births whose mean place is `fading_mean` would lie this late.
    pub fn chance_if_fading(&self, fading_mean: f64) -> f64 {
        normal_tail((self.mean() - fading_mean) * self.samples.sqrt() / FADING_DEVIATION)
    }

    /// That births with at most `share` of them between two places would have this many there.
    pub fn chance_if_sparse(&self, from: f64, to: f64, share: f64) -> f64 {
        let inside = self.between(from, to);
        chance_of_at_least(inside, self.samples - inside, share)
    }

    /// The mean place is below `least_mean`, and hardly by chance.
    pub fn is_slowing(&self, least_mean: f64) -> bool {
        self.mean() < least_mean && normal_tail((0.5 - self.mean()) * self.samples.sqrt() / EVEN_DEVIATION) < 0.003
    }

    /// How many bursts the births come in, if most of the window lies between such.
    pub fn bursts(&self) -> Option<usize> {
        let (mut last, mut gaps, mut bursts, mut burst) = (0.0, 0.0, 0, 0.0);
        let least = (self.samples / 100.0).max(1.5);
        for &(place, weight) in self.births.iter().chain(&[(1.0, 0.0)]) {
            if (place - last) * self.samples > GAP_SAMPLES {
                gaps += place - last;
                bursts += usize::from(std::mem::take(&mut burst) > least);
            }
            (last, burst) = (place, burst + weight);
        }
        (gaps > 0.5).then_some(bursts + usize::from(burst > least))
    }

    /// It ends in a lull that is no matter of chance, nor like the lulls between its bursts.
    pub fn has_stopped(&self) -> bool {
        // The lead over a slow, even pace falls in each lull.
        let pace = LULL_PACE * self.samples;
        let (mut born, mut deepest) = (0.0, 0.0_f64);
        let (mut top_lead, mut knee, mut born_by_knee, mut deepest_before) = (f64::NEG_INFINITY, 0.0, 0.0, 0.0);
        for &(place, weight) in &self.births {
            deepest = deepest.max(top_lead - (born - pace * place));
            born += weight;
            if born - pace * place > top_lead {
                (top_lead, knee, born_by_knee, deepest_before) = (born - pace * place, place, born, deepest);
            }
        }
        let has_lulls = deepest_before / LULL_PACE > LULL_SAMPLES || self.bursts().is_some();
        let is_usual = has_lulls && top_lead - (born - pace) <= 2.0 * deepest_before;
        1.0 - knee >= MIN_FINAL_LULL
            && !is_usual
            && chance_of_at_least(born_by_knee, born - born_by_knee, knee) < FINAL_LULL_CHANCE
    }

    /// The place by which that share had been born.
    pub fn quantile(&self, share: f64) -> f64 {
        let mut born = 0.0;
        let reached = self.births.iter().find(|(_, weight)| {
            born += weight;
            born >= share * self.samples
        });
        reached.map_or(1.0, |&(place, _)| place)
    }

    fn mean(&self) -> f64 {
        self.births.iter().map(|(place, weight)| place * weight).sum::<f64>() / self.samples
    }
}

/// The chance of that many hits or more in `hits + misses` trials. Counts need not be whole.
pub fn chance_of_at_least(hits: f64, misses: f64, probability: f64) -> f64 {
    checked_beta_reg(hits, misses.max(0.0) + 1.0, probability.clamp(0.0, 1.0)).unwrap_or(1.0)
}

fn normal_tail(deviations: f64) -> f64 {
    erfc(deviations / std::f64::consts::SQRT_2) / 2.0
}
