//! Sample points that lie at random along the allocated bytes, and the weight of an object that holds one.

use rand::RngExt;
use rand::rngs::SmallRng;
use rand_distr::Exp1;

use super::fast_log::fast_log2;

/// Below this the table's steps are finer than a byte, and an exact draw costs little beside the sample itself.
const EXACT_BELOW_BYTES: u32 = 4096;

/// The bytes until the next sample: an allocation of s bytes spans them with probability 1 − e^(−s/interval).
#[inline]
pub fn draw_gap_bytes(random: &mut SmallRng, interval_bytes: u32) -> i64 {
    let exponential: f64 = if interval_bytes < EXACT_BELOW_BYTES {
        random.sample(Exp1)
    } else {
        -fast_log2(random.random::<f64>().max(f64::MIN_POSITIVE)) * std::f64::consts::LN_2
    };
    (exponential * f64::from(interval_bytes)) as i64 + 1
}

/// How many objects of this size one sample stands for.
#[inline]
pub fn weight(size_bytes: u64, interval_bytes: u32) -> f64 {
    if interval_bytes == 0 { 1.0 } else { 1.0 / hit_probability(size_bytes.max(1) as f64 / f64::from(interval_bytes)) }
}

#[inline]
pub(super) fn hit_probability(intervals: f64) -> f64 {
    // For most objects the series is good to twelve digits, and keeps the maths library out of the processor's caches.
    if intervals < 1.0 / 512.0 {
        intervals * (1.0 - intervals / 2.0 * (1.0 - intervals / 3.0 * (1.0 - intervals / 4.0)))
    } else {
        -(-intervals).exp_m1()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_series_agrees_with_the_exponential() {
        for intervals in (0..400).map(|step| 0.9_f64.powi(step)) {
            assert!((hit_probability(intervals) / -(-intervals).exp_m1() - 1.0).abs() < 1e-12, "{intervals}");
        }
    }
}
