//! Time since sampling started.

use std::time::{Instant, SystemTime, UNIX_EPOCH};

#[derive(Debug, Clone, Copy)]
pub struct Clock {
    pub started: Instant,
    pub started_unix_millis: u64,
}

impl Clock {
    pub fn start() -> Self {
        let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Self { started: Instant::now(), started_unix_millis: since_epoch.as_millis() as u64 }
    }

    pub fn millis(&self) -> u64 {
        self.millis_at(Instant::now())
    }

    #[inline]
    pub fn millis_at(&self, instant: Instant) -> u64 {
        let elapsed = instant.saturating_duration_since(self.started);
        elapsed.as_secs() * 1000 + u64::from(elapsed.subsec_millis())
    }
}
