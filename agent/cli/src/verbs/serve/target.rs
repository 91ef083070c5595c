//! One served JVM. However many clients there are, it is asked for one profile at a time, and rests in between.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use heapmon_model::channel::{ANSWER_TIMEOUT, Request};
use heapmon_model::profile::{Profile, State};
use tokio::sync::Mutex;

use super::site_budget::Budgets;
use crate::jvm::Agent;

/// The rest after a profile, as a multiple of the time that it took.
const REST_FACTOR: u32 = 4;
const SHORTEST_REST: Duration = Duration::from_millis(100);
const LONGEST_REST: Duration = Duration::from_secs(5);

/// A profile, or why there is none.
pub type Answer = Result<Arc<Profile>, String>;

pub struct Target {
    pub agent: Agent,
    /// Held while the JVM is being asked.
    latest: Arc<Mutex<Option<Snapshot>>>,
    /// As of the last answer.
    is_paused: Arc<AtomicBool>,
    pub budgets: std::sync::Mutex<Budgets>,
}

struct Snapshot {
    asked: Instant,
    rested: Instant,
    gc: bool,
    answer: Answer,
}

impl Target {
    pub fn new(agent: Agent) -> Self {
        Self { agent, latest: Arc::default(), is_paused: Arc::default(), budgets: Budgets::default().into() }
    }

    pub fn pid(&self) -> u32 {
        self.agent.process.pid
    }

    pub fn has_exited(&self) -> bool {
        self.agent.process.refreshed().is_err()
    }

    /// Whether its agent was loaded with `paused`, and has never sampled.
    pub fn is_paused(&self) -> bool {
        self.is_paused.load(Relaxed)
    }

    /// A profile that was begun after this call was, and so is never stale. Callers that wait together share one.
    pub async fn profile(&self, gc: bool) -> Answer {
        let wanted = Instant::now();
        let mut latest = self.latest.clone().lock_owned().await;
        if let Some(snapshot) = &*latest {
            if snapshot.asked >= wanted && (snapshot.gc || !gc) {
                return snapshot.answer.clone();
            }
            tokio::time::sleep_until(snapshot.rested.into()).await;
        }
        let (agent, is_paused) = (self.agent.clone(), self.is_paused.clone());
        // The thread owns the lock, so a client that hangs up does not let a second question in.
        let asking = tokio::task::spawn_blocking(move || {
            *latest = None;
            let asked = Instant::now();
            let answer = agent.profile(gc).map(Arc::new).map_err(|error| format!("{error:#}"));
            let was_refused = answer.is_err() && asked.elapsed() < ANSWER_TIMEOUT;
            let stats = was_refused.then(|| agent.command(&Request::Stats).ok()).flatten();
            is_paused.store(stats.is_some_and(|stats| stats.state == State::Paused), Relaxed);
            let rested = Instant::now() + (asked.elapsed() * REST_FACTOR).clamp(SHORTEST_REST, LONGEST_REST);
            latest.insert(Snapshot { asked, rested, gc, answer }).answer.clone()
        });
        asking.await.map_err(|error| error.to_string())?
    }
}
