//! One thread's distance to its next sample.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;

use super::Rate;
use super::fast_log::fast_log2;

/// Below this the table's steps are finer than a byte, and an exact draw costs little beside the sample itself.
const EXACT_BELOW_BYTES: u32 = 4096;

/// A geometric gap with the given mean: an allocation of s bytes spans it with probability 1 − e^(−s/interval).
#[inline]
pub fn draw_gap_bytes(random: &mut SmallRng, interval_bytes: u32) -> i64 {
    let exponential: f64 = if interval_bytes < EXACT_BELOW_BYTES {
        random.sample(Exp1)
    } else {
        -fast_log2(random.random::<f64>().max(f64::MIN_POSITIVE)) * std::f64::consts::LN_2
    };
    (exponential * f64::from(interval_bytes)) as i64 + 1
}

/// The second stage: it picks among the allocations that the JVM reports.
#[derive(Debug, Clone)]
pub struct Countdown {
    bytes_left: i64,
    rate: Rate,
    random: SmallRng,
}

impl Countdown {
    pub fn new(rate: Rate, seed: u64) -> Self {
        let mut random = SmallRng::seed_from_u64(seed);
        Self { bytes_left: draw_gap_bytes(&mut random, rate.interval_bytes()), rate, random }
    }

    pub fn rate(&self) -> Rate {
        self.rate
    }

    /// Gaps have no memory, so starting a new one at any moment adds no bias.
    pub fn set_rate(&mut self, rate: Rate) {
        self.rate = rate;
        self.bytes_left = draw_gap_bytes(&mut self.random, rate.interval_bytes());
    }

    /// A gap for the first stage. The table's steps would show in it, since it counts bytes and not reports.
    #[inline]
    pub fn draw_jvm_gap_bytes(&mut self) -> usize {
        (self.random.sample::<f64, _>(Exp1) * f64::from(self.rate.jvm_interval_bytes())).ceil() as usize
    }

    /// Counts one report, and says whether it is passed over. If not, [`Self::pick`] must follow.
    #[inline]
    pub fn skips(&mut self, size_bytes: u64) -> bool {
        self.bytes_left -= self.rate.cost_bytes(size_bytes);
        self.bytes_left > 0
    }

    /// Starts the next gap, and returns the weight of the report that ended this one.
    #[inline]
    pub fn pick(&mut self, size_bytes: u64) -> f64 {
        let interval_bytes = self.rate.interval_bytes();
        let picks_all = interval_bytes == self.rate.jvm_interval_bytes();
        self.bytes_left = if picks_all { 0 } else { draw_gap_bytes(&mut self.random, interval_bytes) };
        self.rate.weight(size_bytes)
    }
}
