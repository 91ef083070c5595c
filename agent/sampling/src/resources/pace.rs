//! The interval that keeps the rate of samples, and so their cost, within an allowance.

/// Each doubling of the interval is given so many samples to show whether it was enough.
const TRIAL_SAMPLES: f64 = 100.0;
/// The firsts of families get this part of the allowance on top.
const FOUNDERS_SHARE: f64 = 0.1;

#[derive(Debug, Clone, Copy)]
pub struct Allowance {
    /// So many in a row are all sampled.
    pub burst: u32,
    pub per_second: u32,
}

pub struct Pace {
    pub interval_bytes: u64,
    allowance: Allowance,
    samples_left: f64,
    founders_left: f64,
    refilled_millis: u64,
    /// Since the interval last rose. A smaller interval than this would leave nothing out.
    least_bytes: u64,
}

impl Pace {
    pub fn new(allowance: Allowance) -> Self {
        let samples_left = f64::from(allowance.burst);
        let founders_left = FOUNDERS_SHARE * samples_left;
        Self { interval_bytes: 0, allowance, samples_left, founders_left, refilled_millis: 0, least_bytes: u64::MAX }
    }

    /// Whether the first of a family may be a sample whatever the interval.
    pub fn admits_founder(&mut self) -> bool {
        let is_admitted = self.founders_left >= 1.0;
        self.founders_left -= f64::from(is_admitted);
        is_admitted
    }

    pub fn count_sample(&mut self, size_bytes: u64) {
        self.samples_left -= 1.0;
        self.least_bytes = self.least_bytes.min(size_bytes);
        if self.samples_left <= 0.0 {
            self.interval_bytes = self.interval_bytes.max(self.least_bytes).saturating_mul(2);
            (self.samples_left, self.least_bytes) = (TRIAL_SAMPLES, u64::MAX);
        }
    }

    /// To be called a few times a second.
    pub fn relax(&mut self, millis: u64) {
        let seconds = millis.saturating_sub(std::mem::replace(&mut self.refilled_millis, millis)) as f64 / 1000.0;
        let earned = seconds * f64::from(self.allowance.per_second);
        let burst = f64::from(self.allowance.burst);
        self.samples_left = (self.samples_left + earned).min(burst);
        self.founders_left = (self.founders_left + FOUNDERS_SHARE * earned).min(FOUNDERS_SHARE * burst);
        if self.samples_left >= 2.0 * TRIAL_SAMPLES {
            self.interval_bytes /= 2;
        }
    }
}
