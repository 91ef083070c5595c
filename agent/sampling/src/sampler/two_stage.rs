//! Sampling with plain JVMTI: the JVM sends events at an interval r, and the agent picks among them.
//!
//! The JVM's bias shrinks with r, so r is finer than the interval I where there is one. The JVM sends an object of s
//! bytes with probability p₁ = 1 − e^(−s/r), and it must end up picked with p = 1 − e^(−s/I).

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::geometric::{hit_probability, weight};

#[derive(Debug, Clone)]
pub struct TwoStageSampler {
    /// The r under which the JVM drew the distance to this thread's next event.
    jvm_interval_bytes: u32,
    random: SmallRng,
}

impl TwoStageSampler {
    pub fn new(jvm_interval_bytes: u32, seed: u64) -> Self {
        Self { jvm_interval_bytes, random: SmallRng::seed_from_u64(seed) }
    }

    /// The object's weight, if it is picked. The intervals are those in force now.
    pub fn on_event(&mut self, size_bytes: u64, interval_bytes: u32, jvm_interval_bytes: u32) -> Option<f64> {
        let drawn_under = std::mem::replace(&mut self.jvm_interval_bytes, jvm_interval_bytes);
        // A second stage cannot sample more often than the first.
        let weight = weight(size_bytes, interval_bytes.max(drawn_under));
        let sent = if drawn_under == 0 { 1.0 } else { hit_probability(size_bytes as f64 / f64::from(drawn_under)) };
        (self.random.random::<f64>() * sent * weight < 1.0).then_some(weight)
    }
}
