//! How the `memory` option is shared out, and the heap that samples may keep alive.

/// Each part's cap, in bytes.
#[derive(Debug, Clone, Copy)]
pub struct Budget {
    pub sites: usize,
    pub live: usize,
    pub native: usize,
    pub symbols: usize,
    /// Decoded frames, known classes and stack buffers.
    pub caches: usize,
    /// Deaths that wait for listeners.
    pub deliveries: usize,
    pub garbage: usize,
    /// Thread names and rows by thread. They also borrow what sites leave unused.
    pub threads: usize,
    /// Classes, the threads that are alive, and direct buffers.
    pub resources: usize,
}

impl Budget {
    pub fn of(memory_bytes: usize) -> Self {
        let percent = |share: usize| memory_bytes / 100 * share;
        // The default of twice 1,000 garbage traces should fit under any cap.
        let garbage = percent(4).max(160 << 10);
        Self {
            sites: percent(35) - garbage,
            live: percent(16),
            native: percent(15),
            symbols: percent(12),
            caches: percent(10),
            deliveries: percent(3),
            garbage,
            threads: percent(5),
            resources: percent(4),
        }
    }
}

/// How the heap that weak handles may keep alive is shared out, in bytes.
#[derive(Debug, Clone, Copy)]
pub struct RetentionBudget {
    /// For the followed objects themselves.
    pub held: f64,
    /// Samples of sites with survivors are all followed until they stand for this much.
    pub trusted_step: f64,
    /// A new site's samples are all followed until it has allocated this much, if no other site is on trial.
    pub trial_per_site: f64,
    /// That allowance falls by e each time that the samples on trial stand for this much more.
    pub trial_step: f64,
}

impl RetentionBudget {
    pub fn of(bytes: u64) -> Self {
        let bytes = bytes as f64;
        Self { held: bytes, trusted_step: bytes, trial_per_site: bytes / 4.0, trial_step: bytes / 8.0 }
    }
}
