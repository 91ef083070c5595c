//! The worker's routine, paced so that its CPU time stays bounded however often the JVM collects.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use super::whole::Session;
use crate::jvm::Jvm;
use crate::labels;
use crate::support::os;

const TICK: Duration = Duration::from_millis(200);
const MIN_REST: Duration = Duration::from_millis(10);
/// A task rests this many times as long as it ran, so it takes at most 0.8% of a core.
const REST_FACTOR: u32 = 125;
const MAX_REST: Duration = Duration::from_secs(10);
/// For the profiles that cannot ask the JVM: periodic files, and an OutOfMemoryError's.
const CLASS_LOOKUPS: RangeInclusive<Duration> = Duration::from_millis(500)..=Duration::from_secs(30);

pub struct Upkeep {
    /// After a late start, when to tell the jar's labels of the agent. The JVM finds its functions only once it has loaded.
    wakings: Vec<Instant>,
    next_lookup: Instant,
    next_sweep: Instant,
    next_unloading: Instant,
    /// The collections that there had been when unloaded classes were last looked for.
    unloading_cycles: u64,
    next_tidy: Instant,
    next_tick: Instant,
    next_review: Instant,
}

impl Default for Upkeep {
    fn default() -> Self {
        let now = Instant::now();
        Self {
            wakings: vec![now + *CLASS_LOOKUPS.start(), now],
            next_lookup: now + *CLASS_LOOKUPS.start(),
            next_sweep: now,
            next_unloading: now,
            unloading_cycles: 0,
            next_tidy: now,
            next_tick: now,
            next_review: now,
        }
    }
}

impl Upkeep {
    /// Returns the interval that the sampler is to change to, if any.
    pub fn review_interval(&mut self, session: &Session) -> Option<u32> {
        let now = Instant::now();
        if now < self.next_review && !session.interval.is_review_overdue() {
            return None;
        }
        self.next_review = now + TICK / 2;
        session.review_interval()
    }

    /// Does what is due, and says when to come back if nothing wakes the worker before.
    pub fn run(&mut self, session: &Session, jvm: Jvm<'_>) -> Instant {
        let now = Instant::now();
        // Cycles are counted even while sweeps rest, and even if the program allocates nothing between two.
        session.heap.gc.poll(jvm);
        session.heap.gc.birth(jvm, now);
        if now >= self.next_sweep
            && let Some(spent) = session.heap.sweep_if_due(jvm)
        {
            self.next_sweep = rest_after(spent);
        }
        let cycles = session.heap.gc.epoch().cycles;
        if now >= self.next_unloading && std::mem::replace(&mut self.unloading_cycles, cycles) != cycles {
            let began = os::thread_cpu_time();
            session.resources.sweep(jvm, &session.heap.gc);
            self.next_unloading = rest_after(os::thread_cpu_time().saturating_sub(began)).max(now + TICK);
        }
        if now >= self.next_tidy {
            let began = os::thread_cpu_time();
            session.heap.stores.make_room(now, || {
                session
                    .native
                    .java_frames()
                    .map(|frames| frames.into_iter().chain(session.resources.frames()).collect())
            });
            self.next_tidy = rest_after(os::thread_cpu_time().saturating_sub(began));
        }
        if self.wakings.pop_if(|due| now >= *due).is_some() && session.is_late() {
            labels::wake_api(jvm);
        }
        if now >= self.next_lookup {
            let began = os::thread_cpu_time();
            session.classes.look_up(jvm);
            let rest = Duration::from_millis(session.millis()).clamp(*CLASS_LOOKUPS.start(), *CLASS_LOOKUPS.end());
            self.next_lookup = rest_after(os::thread_cpu_time().saturating_sub(began)).max(now + rest);
        }
        if now >= self.next_tick {
            session.native.tick();
            session.resources.tick(jvm);
            self.next_tick = now + TICK;
        }
        if self.next_sweep > now { self.next_sweep.min(self.next_tick) } else { self.next_tick }
    }
}

fn rest_after(spent: Duration) -> Instant {
    Instant::now() + (spent * REST_FACTOR).clamp(MIN_REST, MAX_REST)
}
