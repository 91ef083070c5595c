//! A weighted total and its sampling error. docs/sampling.md derives the formulas.

use std::iter::Sum;
use std::ops::AddAssign;

const Z_95: f64 = 1.959_964;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Estimate {
    pub objects: f64,
    pub bytes: f64,
    /// Of `bytes`. Zero means exact.
    pub variance: f64,
    pub samples: u64,
}

impl Estimate {
    /// What one object stands for when it was picked with probability `1 / weight`.
    #[inline]
    pub fn of_sample(size_bytes: u64, weight: f64) -> Self {
        let size = size_bytes as f64;
        Self { objects: weight, bytes: size * weight, variance: size * size * weight * (weight - 1.0), samples: 1 }
    }

    /// The same samples, in another unit.
    pub fn scaled(self, factor: f64) -> Self {
        Self {
            objects: self.objects * factor,
            bytes: self.bytes * factor,
            variance: self.variance * factor * factor,
            ..self
        }
    }

    pub fn is_empty(&self) -> bool {
        self.samples == 0 && self.bytes == 0.0 && self.objects == 0.0
    }

    /// The 95% score interval of `bytes`. Unlike ±1.96 standard errors, it holds for a handful of samples.
    pub fn bytes_interval(&self) -> (f64, f64) {
        if self.variance <= 0.0 || self.bytes <= 0.0 {
            return (self.bytes, self.bytes);
        }
        let skew = self.variance / self.bytes * Z_95 * Z_95 / 2.0;
        let reach = (Z_95 * Z_95 * self.variance + skew * skew).sqrt();
        ((self.bytes + skew - reach).max(0.0), self.bytes + skew + reach)
    }

    /// The figure after a ± sign, where up to `unseen_bytes` more may have escaped the sampler.
    pub fn bytes_margin_with(&self, unseen_bytes: f64) -> f64 {
        self.bytes_margin() + unseen_bytes
    }

    /// Half the width of the 95% interval: the figure after a ± sign.
    pub fn bytes_margin(&self) -> f64 {
        let (low, high) = self.bytes_interval();
        (high - low) / 2.0
    }
}

impl AddAssign for Estimate {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.objects += other.objects;
        self.bytes += other.bytes;
        self.variance += other.variance;
        self.samples = self.samples.saturating_add(other.samples);
    }
}

impl Sum for Estimate {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |mut total, part| {
            total += part;
            total
        })
    }
}
