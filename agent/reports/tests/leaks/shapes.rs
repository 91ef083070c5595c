//! The traffic, the leaks and the innocent lines of the simulator. Each draws its own proportions.

use rand::RngExt;
use rand::rngs::SmallRng;

use crate::simulator::{Line, NEVER, SAMPLE_BYTES, SECONDS, Traffic, exponential};

type TrafficShape = (&'static str, fn(&mut SmallRng) -> Traffic);

pub const TRAFFIC: [TrafficShape; 5] = [
    ("steady", |_| Traffic::steady()),
    ("in bursts", |rng| {
        let (mut is_on, mut until, mut height) = (false, 0.0, 0.0);
        Traffic::new(|at| {
            if at > until {
                is_on = !is_on;
                until = at + rng.random_range(0.01..if is_on { 0.08 } else { 0.2 });
                height = if is_on { rng.random_range(0.5..2.0) } else { 0.01 };
            }
            height
        })
    }),
    ("day and night", |rng| {
        let (days, phase): (f64, f64) = (rng.random_range(1.0..4.0), rng.random());
        Traffic::new(|at| if (at * days + phase).fract() < 0.6 { 1.0 } else { 0.1 })
    }),
    ("drained", |rng| {
        let end = rng.random_range(0.55..0.95);
        Traffic::new(|at| if at < end { 1.0 } else { 0.01 })
    }),
    ("rising or falling", |rng| {
        let slope: f64 = rng.random_range(-1.5..1.5);
        Traffic::new(|at| (slope * at).exp())
    }),
];

/// A line that holds about so many samples. A leak has exactly as many.
pub type Shape = (&'static str, fn(&mut Maker) -> Line);

pub const LEAKS: [Shape; 9] = [
    ("with each request", |it| it.kept(0.0, 1.0)),
    ("by a timer", |it| it.line(it.samples, |it| (it.between(0.0, SECONDS), NEVER))),
    ("from a late start", |it| {
        let start = it.between(0.2, 0.7);
        it.kept(start, 1.0)
    }),
    ("in bursts of its own", |it| {
        let bursts: Vec<f64> = (0..it.between(6.0, 20.0) as usize).map(|_| it.between(0.0, 0.995)).collect();
        it.line(it.samples, |it| {
            let share = bursts[it.rng.random_range(0..bursts.len())] + it.between(0.0, 0.005);
            (it.traffic.seconds(share), NEVER)
        })
    }),
    ("ever faster", |it| it.line(it.samples, |it| (it.traffic.seconds(it.between(0.0, 1.0).sqrt()), NEVER))),
    ("of one object in twenty", |it| {
        let passing = it.passing(20.0 * it.samples, |_| 0.0002);
        join(it.kept(0.0, 1.0), passing)
    }),
    ("on a cache's line", |it| {
        let full = it.between(0.01, 0.12);
        join(it.kept(0.0, 1.0), it.line(3.0 * it.samples, |it| (it.request(0.0, full), NEVER)))
    }),
    ("among sessions", |it| {
        let life = it.between(0.02, 0.12);
        join(it.kept(0.0, 1.0), it.passing(it.samples / life, |_| life))
    }),
    ("in one array", |it| it.array(1.0)),
];

pub const INNOCENTS: [Shape; 13] = [
    ("cache that filled", |it| {
        let full = it.between(0.02, 0.6);
        it.kept(0.0, full)
    }),
    ("cache that filled late", |it| {
        let start = it.between(0.3, 0.85);
        it.kept(start, start + 0.1)
    }),
    ("cache that filled in two steps", |it| {
        let second = it.between(0.3, 0.97);
        join(it.kept(0.0, 0.02), it.kept(second, second + 0.02))
    }),
    ("cache with ever fewer misses", |it| {
        let mean = it.between(0.03, 0.15);
        it.fading(mean)
    }),
    ("ring", |it| {
        let life = it.between(0.03, 0.6);
        it.passing(it.samples / life, |_| life)
    }),
    ("sessions that time out", |it| {
        let life = it.between(0.03, 0.4);
        it.line(it.samples / life, |it| {
            let born = it.request(0.0, 1.0);
            (born, born + life * SECONDS)
        })
    }),
    ("random eviction", |it| {
        let mean = it.between(0.03, 0.2);
        it.passing(it.samples / mean, |it| exponential(it.rng, mean))
    }),
    ("long tail of an LRU cache", |it| it.passing(it.samples * 20.0, |it| 0.017 / it.between(0.0, 1.0).powf(0.7))),
    ("cache and sessions", |it| {
        let life = it.between(0.03, 0.3);
        join(it.kept(0.0, 0.1), it.passing(it.samples / life, |_| life))
    }),
    ("buffer that is flushed", |it| {
        let period = it.between(0.05, 0.4);
        it.line(it.samples * 2.0 / period, |it| {
            let share = it.between(0.0, 1.0);
            (it.traffic.seconds(share), it.traffic.seconds((share / period).ceil() * period))
        })
    }),
    ("data that is reloaded", |it| {
        let period = it.between(0.1, 0.45) * SECONDS;
        it.line(it.samples * SECONDS / period, |it| {
            let round = (it.between(0.0, SECONDS) / period).floor() * period;
            (round + it.between(0.0, 0.3), round + period + 0.3)
        })
    }),
    ("array that filled", |it| {
        let full = it.between(0.02, 0.33);
        it.array(full)
    }),
    ("buffer for the largest request", |it| {
        let (mut line, mut size) = (Line::default(), SAMPLE_BYTES);
        for request in 0..200 {
            let needed = (SAMPLE_BYTES as f64 * (1.0 + 2.0 * exponential(it.rng, 1.0))) as u64;
            if needed > size {
                size = needed.next_power_of_two();
                copy(&mut line, it.traffic.seconds(f64::from(request) / 200.0), size);
            }
        }
        line
    }),
];

/// Bounded, but not yet settled. No test can be sure of these, so their rates are only reported.
pub const UNSETTLED: [Shape; 3] = [
    ("cache that is 80 to 99% full", |it| {
        let mean = it.between(0.22, 0.62);
        it.fading(mean)
    }),
    ("cache that has just filled", |it| {
        let full = it.between(0.6, 0.9);
        it.kept(0.0, full)
    }),
    ("ring that has just filled", |it| {
        let life = it.between(0.6, 0.9);
        it.passing(it.samples / life, |_| life)
    }),
];

pub struct Maker<'a> {
    pub rng: &'a mut SmallRng,
    pub traffic: &'a Traffic,
    pub samples: f64,
}

impl Maker<'_> {
    fn between(&mut self, from: f64, to: f64) -> f64 {
        self.rng.random_range(from..to)
    }

    /// The time of a request, between two shares of the traffic.
    fn request(&mut self, from: f64, to: f64) -> f64 {
        self.traffic.seconds(self.between(from, to))
    }

    fn line(&mut self, count: f64, mut life: impl FnMut(&mut Self) -> (f64, f64)) -> Line {
        Line { lives: (0..count.ceil() as usize).map(|_| life(self)).collect(), ..Line::default() }
    }

    fn kept(&mut self, from: f64, to: f64) -> Line {
        self.line(self.samples, |it| (it.request(from, to), NEVER))
    }

    fn fading(&mut self, mean: f64) -> Line {
        self.line(self.samples, |it| (it.traffic.seconds(exponential(it.rng, mean)), NEVER))
    }

    /// A life is a share of the traffic.
    fn passing(&mut self, count: f64, life: impl Fn(&mut Self) -> f64) -> Line {
        self.line(count, |it| {
            let share = it.between(0.0, 1.0);
            (it.traffic.seconds(share), it.traffic.seconds(share + life(it)))
        })
    }

    /// It takes entries up to that share of the traffic.
    fn array(&mut self, until: f64) -> Line {
        let (factor, full_bytes) = (if self.rng.random() { 1.5 } else { 2.0 }, self.samples * SAMPLE_BYTES as f64);
        let (mut line, mut bytes) = (Line::default(), self.between(1000.0, 2000.0));
        while bytes < full_bytes {
            let at = self.traffic.seconds(until * bytes / full_bytes);
            bytes *= factor;
            if exponential(self.rng, SAMPLE_BYTES as f64) < bytes {
                copy(&mut line, at, bytes as u64);
            }
        }
        line
    }
}

fn copy(line: &mut Line, seconds: f64, bytes: u64) {
    if let Some(last) = line.lives.last_mut() {
        last.1 = seconds;
    }
    line.lives.push((seconds, NEVER));
    line.sizes.push(bytes);
}

fn join(one: Line, other: Line) -> Line {
    Line { lives: [one.lives, other.lives].concat(), ..Line::default() }
}
