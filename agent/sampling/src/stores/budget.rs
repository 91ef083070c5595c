//! How the `memory` option is shared out.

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
    pub thread_names: usize,
}

impl Budget {
    pub fn of(memory_bytes: usize) -> Self {
        let percent = |share: usize| memory_bytes / 100 * share;
        // The default of twice 1,000 garbage traces should fit under any cap.
        let garbage = percent(4).max(160 << 10);
        Self {
            sites: percent(39) - garbage,
            live: percent(18),
            native: percent(15),
            symbols: percent(12),
            caches: percent(10),
            deliveries: percent(5),
            garbage,
            thread_names: percent(1),
        }
    }
}
