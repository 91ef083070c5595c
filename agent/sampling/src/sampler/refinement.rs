//! The default interval: finer while a program allocates so little that more samples cost nothing.
//!
//! A sample's weight is fixed when it is taken, and the interval depends only on the past, so estimates stay unbiased.

pub const FINEST_INTERVAL_BYTES: u32 = 16 << 10;
/// A finer interval is kept up to this rate, and is halved while the rate is under a third of it.
const MAX_SAMPLES_PER_SECOND: u64 = 300;
/// The rate is judged over so long, or sooner after a second's worth of samples.
const PERIOD_MILLIS: u64 = 1500;
/// The finest interval doubles for each such part of the memory cap that is in use.
const MEMORY_STEP_DIVISOR: u64 = 16;
/// And for each of this many live samples per MiB of the cap, which have a share of their own.
const LIVE_SAMPLES_STEP_PER_MIB: u64 = 128;

/// The agent's counts at one time.
#[derive(Debug, Clone, Copy, Default)]
pub struct Load {
    pub millis: u64,
    pub samples: u64,
    pub live_samples: u64,
    pub memory_bytes: u64,
    pub memory_cap_bytes: u64,
}

#[derive(Debug)]
pub struct Refinement {
    coarsest_bytes: u32,
    interval_bytes: u32,
    /// At the start of the present period.
    since: Load,
}

impl Refinement {
    /// After so many samples at a finer interval, [`Self::review`] should not wait for its turn.
    pub const SAMPLES_BETWEEN_REVIEWS: u32 = MAX_SAMPLES_PER_SECOND as u32;

    pub fn new(coarsest_bytes: u32) -> Self {
        Self { coarsest_bytes, interval_bytes: coarsest_bytes, since: Load::default() }
    }

    /// Returns the interval to use from now on. It rises at once, and falls by half at a time.
    pub fn review(&mut self, now: Load) -> u32 {
        let (millis, samples) = (now.millis.saturating_sub(self.since.millis), now.samples - self.since.samples);
        if millis < PERIOD_MILLIS && samples < MAX_SAMPLES_PER_SECOND {
            return self.interval_bytes;
        }
        self.since = now;
        let (per_second, present) = (samples * 1000 / millis.max(1), u64::from(self.interval_bytes));
        let wanted = if per_second < MAX_SAMPLES_PER_SECOND / 3 {
            present / 2
        } else {
            present * per_second.div_ceil(MAX_SAMPLES_PER_SECOND).next_power_of_two()
        };
        self.interval_bytes = wanted.max(affordable_bytes(now)).min(self.coarsest_bytes.into()) as u32;
        self.interval_bytes
    }
}

/// Samples that nobody asked for must not bring the agent near its cap, where detail is lost.
fn affordable_bytes(load: Load) -> u64 {
    let by_memory = load.memory_bytes * MEMORY_STEP_DIVISOR / load.memory_cap_bytes.max(1);
    let by_samples = load.live_samples / (LIVE_SAMPLES_STEP_PER_MIB * (load.memory_cap_bytes >> 20)).max(1);
    u64::from(FINEST_INTERVAL_BYTES) << by_memory.max(by_samples).min(20)
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEFAULT: u32 = 512 << 10;

    struct Program {
        refinement: Refinement,
        load: Load,
    }

    impl Program {
        fn new() -> Self {
            Self { refinement: Refinement::new(DEFAULT), load: Load { memory_cap_bytes: 64 << 20, ..Load::default() } }
        }

        /// Returns the interval at the end, and the samples taken.
        fn allocate(&mut self, mib_per_second: u64, seconds: u64) -> (u32, u64) {
            let (before, mut bytes, mut reviewed) = (self.load.samples, 0, self.load.samples);
            for _ in 0..seconds * 1000 {
                let interval = u64::from(self.refinement.interval_bytes);
                bytes += (mib_per_second << 20) / 1000;
                self.load.samples += bytes / interval;
                bytes %= interval;
                self.load.millis += 1;
                let is_early = self.load.samples - reviewed >= Refinement::SAMPLES_BETWEEN_REVIEWS.into();
                if is_early || self.load.millis.is_multiple_of(200) {
                    self.refinement.review(self.load);
                    reviewed = self.load.samples;
                }
            }
            (self.refinement.interval_bytes, self.load.samples - before)
        }
    }

    #[test]
    fn only_a_program_that_allocates_little_is_sampled_more_finely() {
        for (mib_per_second, interval) in [(0, 16 << 10), (2, 16 << 10), (10, 64 << 10), (60, DEFAULT), (900, DEFAULT)]
        {
            let mut program = Program::new();
            program.allocate(mib_per_second, 10);
            let (settled, samples) = program.allocate(mib_per_second, 10);
            assert_eq!(settled, interval, "at {mib_per_second} MiB/s");
            assert!(settled == DEFAULT || samples <= 10 * MAX_SAMPLES_PER_SECOND);
        }
    }

    #[test]
    fn a_burst_after_a_lull_costs_few_extra_samples() {
        let mut program = Program::new();
        assert_eq!(program.allocate(1, 20).0, FINEST_INTERVAL_BYTES);
        let (interval, samples) = program.allocate(1000, 1);
        assert_eq!(interval, DEFAULT);
        assert!(samples < 2000 + 3 * MAX_SAMPLES_PER_SECOND, "{samples}");
    }

    #[test]
    fn it_backs_off_long_before_the_memory_cap() {
        let (mut full, mut crowded) = (Program::new(), Program::new());
        (full.load.memory_bytes, crowded.load.live_samples) = (21 << 20, 20_000);
        assert_eq!((full.allocate(1, 20).0, crowded.allocate(1, 20).0), (DEFAULT, 64 << 10));
    }
}
