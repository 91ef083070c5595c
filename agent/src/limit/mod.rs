//! The profile before the kernel kills the container, which it does without a word.
//!
//! A thread of its own watches the limit, since memory also grows while the JVM is in a pause. It never calls the JVM.

mod gauge;
mod pace;
mod report;
mod restraint;
mod trail;
mod watch;

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use heapmon_model::options::Limit;
use parking_lot::Mutex;

use crate::oom::OomReporter;
use crate::session::Session;
use crate::support::console::warn;
use crate::support::panic_guard::guard;
use gauge::Gauge;
use watch::Watch;

/// A container can be given a limit while it runs.
const SEARCH_PERIOD: Duration = Duration::from_secs(30);

pub struct LimitWatch {
    limit: Limit,
    /// When to look for a limit. `None` once there is a thread, or if there is to be none.
    next_search: Mutex<Option<Instant>>,
}

impl LimitWatch {
    pub fn new(limit: Limit) -> Self {
        Self { limit, next_search: Mutex::new((limit != Limit::Off).then(Instant::now)) }
    }

    /// For the agent's worker, so that the JVM's start waits for none of it. A process with no limit gets no thread.
    pub fn tick(&self, session: &Arc<Session>, reporter: &Arc<OomReporter>) {
        let (mut next_search, now) = (self.next_search.lock(), Instant::now());
        if next_search.is_none_or(|due| now < due) {
            return;
        }
        let gauge = Gauge::find(self.limit.bytes());
        *next_search = gauge.is_none().then_some(now + SEARCH_PERIOD);
        let Some(gauge) = gauge else { return };
        let watch = Watch::new(gauge, session.clone(), reporter.clone());
        if let Err(error) = thread::Builder::new().name("heapmon-limit".into()).spawn(|| guard("limit", || watch.run()))
        {
            warn(format_args!("there will be no profile near the memory limit: cannot start a thread ({error})"));
        }
    }
}
