//! The two stores of dead traces.

use std::collections::VecDeque;

use rand::RngExt;
use rand::rngs::SmallRng;

use super::trace::Trace;

pub struct Garbage {
    capacity: usize,
    /// The most recent deaths, oldest first.
    pub ring: VecDeque<Trace>,
    /// Each death so far is here with equal probability.
    pub reservoir: Vec<Trace>,
    pub deaths: u64,
    random: SmallRng,
}

impl Garbage {
    pub fn new(capacity: usize, random: SmallRng) -> Self {
        let (ring, reservoir) = (VecDeque::with_capacity(capacity), Vec::with_capacity(capacity));
        Self { capacity, ring, reservoir, deaths: 0, random }
    }

    /// Takes in the deaths of one sweep, oldest birth first.
    pub fn bury(&mut self, dead: &[Trace]) {
        for trace in dead {
            self.deaths += 1;
            if self.reservoir.len() < self.capacity {
                self.reservoir.push(trace.clone());
            } else if let Some(slot) = self.reservoir.get_mut(self.random.random_range(0..self.deaths) as usize) {
                *slot = trace.clone();
            }
        }
        let newest = &dead[dead.len().saturating_sub(self.capacity)..];
        self.ring.drain(..(self.ring.len() + newest.len()).saturating_sub(self.capacity));
        self.ring.extend(newest.iter().cloned());
    }

    pub fn traces_mut(&mut self) -> impl Iterator<Item = &mut Trace> {
        self.ring.iter_mut().chain(&mut self.reservoir)
    }

    /// How many deaths each trace in the reservoir stands for.
    pub fn reservoir_scale(&self) -> f64 {
        self.deaths as f64 / self.reservoir.len().max(1) as f64
    }

    pub fn memory_bytes(&self) -> usize {
        (self.ring.len() + self.reservoir.len()) * size_of::<Trace>()
    }
}
