//! The thread that watches.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use heapmon_model::profile::Extent;

use super::gauge::{Gauge, Reading};
use super::pace::{MIB, MOST_WAIT, Pace, Reason, Step};
use super::report::{Report, heading};
use super::restraint::{Outlet, Restraint};
use super::trail::{Mark, Trail};
use crate::native::outline;
use crate::oom::OomReporter;
use crate::session::Session;
use crate::support::console::warn;
use crate::support::{failure, os};

/// A report's sites may take this part of the room, within these bounds. All of it takes up to four times as much.
const EXTENT_DIVISOR: i64 = 12;
const EXTENT_BYTES: [i64; 2] = [MIB / 4, 2 * MIB];
/// With less room than this, another report could be what the container is killed for.
const LEAST_ROOM_BYTES: i64 = 3 * MIB;

pub struct Watch {
    gauge: Gauge,
    session: Arc<Session>,
    reporter: Arc<OomReporter>,
    pace: Pace,
    trail: Trail,
    restraint: Restraint,
    held: Option<(Report, Reason)>,
    has_reported: bool,
}

impl Watch {
    pub fn new(gauge: Gauge, session: Arc<Session>, reporter: Arc<OomReporter>) -> Self {
        let (pace, trail, restraint, held, has_reported) = Default::default();
        Self { gauge, session, reporter, pace, trail, restraint, held, has_reported }
    }

    /// Until the session ends.
    pub fn run(mut self) {
        while self.session.is_running() && failure::reason().is_none() {
            let began = os::thread_cpu_time();
            let reading = self.gauge.read();
            let look_cost = os::thread_cpu_time().saturating_sub(began);
            thread::sleep(reading.map_or(MOST_WAIT, |reading| self.act(reading, look_cost)));
        }
    }

    /// Returns how long to wait.
    fn act(&mut self, reading: Reading, look_cost: Duration) -> Duration {
        let now = Instant::now();
        match self.pace.step(now, reading) {
            Step::Make(reason) => self.make(now, reading, reason),
            Step::Release => self.release(now, reading),
            Step::Discard => self.held = None,
            Step::Wait if self.held.is_none() && self.trail.is_due(now, reading, self.pace.early_bytes(reading)) => {
                let (mark, cost) = self.mark(now, reading);
                self.trail.add(mark, cost);
                self.pace.cost = self.pace.cost.max(cost);
            }
            Step::Wait => return self.pace.wait(reading, look_cost),
        }
        Duration::ZERO
    }

    fn mark(&self, at: Instant, reading: Reading) -> (Mark, Duration) {
        let began = os::thread_cpu_time();
        let mark = Mark { at, room_bytes: reading.room_bytes(), outline: outline(self.session.millis()) };
        (mark, os::thread_cpu_time().saturating_sub(began))
    }

    fn make(&mut self, now: Instant, reading: Reading, reason: Reason) {
        let room_bytes = reading.room_bytes();
        if reading.is_cgroups && room_bytes < LEAST_ROOM_BYTES && self.has_reported {
            return;
        }
        let (mark, cost) = self.mark(now, reading);
        let extent = Extent::Within((room_bytes / EXTENT_DIVISOR).clamp(EXTENT_BYTES[0], EXTENT_BYTES[1]) as usize);
        let (profile, before) = (self.session.profile_of(extent), self.trail.before(room_bytes));
        self.held = Some((Report::of(profile, reading, before, &mark, self.reporter.format), reason));
        if reason != Reason::Refresh {
            self.trail.add(mark, cost);
        }
        self.pace.cost = now.elapsed();
    }

    fn release(&mut self, now: Instant, reading: Reading) {
        let Some((Report { file, lines, cause }, reason)) = self.held.take() else { return };
        let outlet = self.restraint.outlet(now, reason, &cause);
        // The words first, since the disk may be slower than the kill.
        if outlet == Outlet::FileAndMessage {
            warn(format_args!("{} {}", heading(reading), lines.join("\nheapmon: ")));
        }
        let written = (outlet != Outlet::None).then(|| self.reporter.save_before_the_kill(&file)).flatten();
        if let Some(path) = written.filter(|_| outlet == Outlet::FileAndMessage) {
            warn(format_args!("the profile is in {}, and is kept up to date", path.display()));
        }
        self.has_reported = true;
    }
}
