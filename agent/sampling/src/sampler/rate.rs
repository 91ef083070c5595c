//! The two intervals of two-stage sampling, and the arithmetic that joins them.

/// Larger than any gap, and small enough to subtract safely.
const ALWAYS_PICKED: i64 = i64::MAX / 2;

/// How many objects of this size one sample stands for.
#[inline]
pub fn weight(size_bytes: u64, interval_bytes: u32) -> f64 {
    if interval_bytes == 0 { 1.0 } else { 1.0 / hit_probability(size_bytes.max(1) as f64 / f64::from(interval_bytes)) }
}

#[inline]
fn hit_probability(intervals: f64) -> f64 {
    // For most objects the series is good to twelve digits, and keeps the maths library out of the processor's caches.
    if intervals < 1.0 / 512.0 {
        intervals * (1.0 - intervals / 2.0 * (1.0 - intervals / 3.0 * (1.0 - intervals / 4.0)))
    } else {
        -(-intervals).exp_m1()
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rate {
    interval_bytes: u32,
    jvm_interval_bytes: u32,
    /// Up to this size a report's cost is `base_cost_bytes` plus half its size, to within 0.02%.
    small_bytes: u64,
    base_cost_bytes: i64,
}

impl Rate {
    /// A second stage cannot sample more often than the first, so the interval is at least the JVM's.
    pub fn new(interval_bytes: u32, jvm_interval_bytes: u32) -> Self {
        let interval_bytes = interval_bytes.max(jvm_interval_bytes);
        let (interval, jvm_interval) = (f64::from(interval_bytes), f64::from(jvm_interval_bytes));
        let (small_bytes, base_cost_bytes) = if interval_bytes == jvm_interval_bytes {
            (u64::MAX, ALWAYS_PICKED)
        } else {
            (u64::from(jvm_interval_bytes / 32), (-interval * (-jvm_interval / interval).ln_1p()).round() as i64)
        };
        Self { interval_bytes, jvm_interval_bytes, small_bytes, base_cost_bytes }
    }

    pub fn interval_bytes(&self) -> u32 {
        self.interval_bytes
    }

    pub fn jvm_interval_bytes(&self) -> u32 {
        self.jvm_interval_bytes
    }

    #[inline]
    pub fn weight(&self, size_bytes: u64) -> f64 {
        weight(size_bytes, self.interval_bytes)
    }

    /// What a report takes off the countdown, so that it ends the gap with probability p / p1.
    #[inline]
    pub(super) fn cost_bytes(&self, size_bytes: u64) -> i64 {
        if size_bytes <= self.small_bytes {
            self.base_cost_bytes + (size_bytes / 2) as i64
        } else {
            self.exact_cost_bytes(size_bytes)
        }
    }

    #[inline(never)]
    fn exact_cost_bytes(&self, size_bytes: u64) -> i64 {
        if self.jvm_interval_bytes == 0 {
            return size_bytes as i64;
        }
        let (size, interval) = (size_bytes as f64, f64::from(self.interval_bytes));
        let jvm_intervals = size / f64::from(self.jvm_interval_bytes);
        let odds = hit_probability(jvm_intervals) / hit_probability(jvm_intervals - size / interval);
        (size + interval * odds.ln()).round() as i64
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

    #[test]
    fn both_stages_together_pick_with_one_over_the_weight() {
        for (interval, jvm_interval) in [(524_288, 65_536), (524_288, 16_384), (65_536, 32_768), (1000, 0)] {
            let rate = Rate::new(interval, jvm_interval);
            for size in [16, 1000, 1024, 2048, 4096, 4104, 65_536, 524_288, 1 << 24] {
                let reported = 1.0 / weight(size, jvm_interval);
                let kept = hit_probability(rate.cost_bytes(size) as f64 / f64::from(interval));
                assert!((reported * kept * rate.weight(size) - 1.0).abs() < 3e-4, "{interval} {jvm_interval} {size}");
            }
        }
    }
}
