//! When to look at the limit, when to make a report, and when to let it out.
//!
//! ```text
//!   far                     early                       near             limit
//!   ──────────────────────────┬───────────────────────────┬───────┬───┬─┬──┤
//!                      made in memory                  written   again at each half
//! ```
//!
//! The early zone is as wide as the memory grows while a report is made. Most fast growth stops by itself, as a heap's
//! does at its maximum, and the report is then dropped unseen.

use std::time::{Duration, Instant};

use super::gauge::Reading;

pub const MIB: i64 = 1 << 20;
/// The near zone is this part of the limit, within these bounds, but never more than an eighth, or with growth a sixth.
const NEAR_DIVISOR: i64 = 20;
const NEAR_BYTES: [i64; 2] = [24 * MIB, 128 * MIB];
/// Each zone is wider by what would grow in this time: a few looks and a write, or the making of a report.
const WRITE_TIME: Duration = Duration::from_millis(150);
const MAKE_TIME: Duration = Duration::from_millis(700);
/// Growth at this rate, in bytes a second, would just reach the limit by the next look. Half of it is caught in time.
const SUDDEN_RATE: f64 = (2048 * MIB) as f64;
const CALM_RATE: f64 = (8 * MIB) as f64;
const RATE_MEMORY: Duration = Duration::from_millis(100);
const LEAST_WAIT: Duration = Duration::from_millis(5);
const LEAST_CALM_WAIT: Duration = Duration::from_millis(25);
pub const MOST_WAIT: Duration = Duration::from_secs(1);
/// A report that has not been let out by then is stale.
const HOLD_TIME: Duration = Duration::from_secs(2);
/// The least time since the last report, and that as a multiple of its cost.
const SWING_REST: (Duration, u32) = (Duration::from_secs(1), 100);
const REFRESH_REST: (Duration, u32) = (Duration::from_secs(60), 1000);
const RECORD_LIFE: Duration = Duration::from_secs(3600);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    /// There is half as much room as there has been lately, or less.
    Descent,
    /// Room was given back, and half of it is gone again.
    Swing,
    /// Nothing has happened but time.
    Refresh,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Make(Reason),
    Release,
    Discard,
    Wait,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Fate {
    Held,
    Released,
    Discarded,
}

#[derive(Default)]
pub struct Pace {
    /// This and the next are a time and the room then.
    last_look: Option<(Instant, i64)>,
    record: Option<(Instant, i64)>,
    made: Option<(Instant, i64, Fate)>,
    most_room_since: i64,
    /// Of growth, in bytes a second.
    rate: f64,
    /// How long a report takes.
    pub cost: Duration,
}

impl Pace {
    pub fn step(&mut self, now: Instant, reading: Reading) -> Step {
        let room = reading.room_bytes();
        if let Some((then, before)) = self.last_look.replace((now, room)).filter(|&(then, _)| now > then) {
            let seconds = (now - then).as_secs_f64();
            let weight = (seconds / RATE_MEMORY.as_secs_f64()).min(1.0);
            self.rate = (self.rate + weight * ((before - room) as f64 / seconds - self.rate)).max(0.0);
        }
        let (room, is_near) = (room.max(0), room <= self.near_bytes(reading));
        self.most_room_since = self.most_room_since.max(room);
        if let Some((at, made_room, fate @ Fate::Held)) = &mut self.made {
            let (step, new_fate) = match () {
                () if now > *at + HOLD_TIME + self.cost => (Step::Discard, Fate::Discarded),
                () if is_near || room <= *made_room / 2 => (Step::Release, Fate::Released),
                () => (Step::Wait, Fate::Held),
            };
            *fate = new_fate;
            return step;
        }
        let Some(reason) = self.reason(now, room, is_near).filter(|_| room <= self.early_bytes(reading)) else {
            return Step::Wait;
        };
        (self.made, self.most_room_since) = (Some((now, room, Fate::Held)), room);
        self.record = self.record.filter(|&(at, least)| least <= room && now < at + RECORD_LIFE).or(Some((now, room)));
        Step::Make(reason)
    }

    /// Until the next look. While all is calm, looks that cost `look_cost` each take at most 1/200 of a core.
    pub fn wait(&self, reading: Reading, look_cost: Duration) -> Duration {
        let least = if self.rate < CALM_RATE { LEAST_CALM_WAIT.max(look_cost * 200) } else { LEAST_WAIT };
        let seconds = reading.room_bytes().unsigned_abs() as f64 / SUDDEN_RATE.max(4.0 * self.rate);
        Duration::from_secs_f64(seconds).max(least).min(MOST_WAIT)
    }

    pub fn early_bytes(&self, reading: Reading) -> i64 {
        let near = self.near_bytes(reading);
        (near + self.growth_in(MAKE_TIME.max(3 * self.cost))).min(reading.limit_bytes as i64 / 3).max(near)
    }

    fn near_bytes(&self, reading: Reading) -> i64 {
        let limit = reading.limit_bytes as i64;
        ((limit / NEAR_DIVISOR).clamp(NEAR_BYTES[0], NEAR_BYTES[1]).min(limit / 8) + self.growth_in(WRITE_TIME))
            .min(limit / 6)
    }

    fn growth_in(&self, time: Duration) -> i64 {
        (self.rate * time.as_secs_f64()) as i64
    }

    fn reason(&self, now: Instant, room: i64, is_near: bool) -> Option<Reason> {
        let (Some((at, _, fate)), Some((_, record))) = (self.made, self.record) else { return Some(Reason::Descent) };
        let is_half_of = |before: i64| room <= before / 2 && before - room >= MIB;
        let has_rested = |(least, factor): (Duration, u32)| now >= at + least.max(self.cost * factor);
        if is_half_of(record) || is_near && fate == Fate::Discarded {
            Some(Reason::Descent)
        } else if is_half_of(self.most_room_since) && has_rested(SWING_REST) {
            Some(Reason::Swing)
        } else {
            (is_near && has_rested(REFRESH_REST)).then_some(Reason::Refresh)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a run came to: its looks, and for each report that was let out, when it was made and the room when it was.
    #[derive(Debug, Default)]
    struct Run {
        looks: u32,
        released: Vec<(f64, f64)>,
    }

    /// `held` gives MiB of 1,024 by the second. A report takes 100 ms, and the run ends at the limit.
    fn run(seconds: f64, held: impl Fn(f64) -> f64) -> Run {
        let (start, cost) = (Instant::now(), Duration::from_millis(100));
        let (mut pace, mut run, mut time, mut made) = (Pace { cost, ..Pace::default() }, Run::default(), 0.0, 0.0);
        while time < seconds && held(time) < 1024.0 {
            let reading =
                Reading { limit_bytes: 1 << 30, held_bytes: (held(time) * MIB as f64) as u64, is_cgroups: true };
            run.looks += 1;
            match pace.step(start + Duration::from_secs_f64(time), reading) {
                Step::Make(_) => (made, time) = (time, time + cost.as_secs_f64()),
                Step::Release => run.released.push((made, 1024.0 - held(time))),
                Step::Discard => {}
                Step::Wait => time += pace.wait(reading, Duration::ZERO).as_secs_f64(),
            }
        }
        run
    }

    #[test]
    fn a_leak_of_any_speed_is_reported_in_time_whenever_it_begins() {
        for rate in [0.1, 10.0, 200.0, 1000.0] {
            for begins in [5.0, 5.07, 5.13, 5.21] {
                let Run { released, .. } = run(1e5, |time| 300.0 + rate * f64::max(time - begins, 0.0));
                assert!((1..=16).contains(&released.len()) && released[0].1 > 20.0, "{rate}: {released:?}");
            }
        }
    }

    #[test]
    fn fast_growth_that_stops_short_is_never_reported_and_far_from_the_limit_looks_are_few() {
        assert_eq!(run(60.0, |time| f64::min(time * 1000.0, 800.0)).released, []);
        assert!(run(100.0, |_| 200.0).looks <= 250);
    }

    #[test]
    fn life_near_the_limit_brings_few_reports_and_the_last_is_fresh() {
        let steady = run(3600.0, |_| 1000.0);
        assert_eq!(steady.released.len(), 36, "one in 1,000 times its cost");

        let swinging = |time: f64| if time < 600.0 { 990.0 + 25.0 * time.sin() } else { 990.0 + 20.0 * (time - 600.0) };
        let Run { released, .. } = run(700.0, swinging);
        assert!(released.len() < 70 && released[released.len() - 1].0 > 600.0, "{released:?}");
    }
}
