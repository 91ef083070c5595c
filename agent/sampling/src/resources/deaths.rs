//! What is left at a site of the things that are gone.

use heapmon_model::profile::{Lifetimes, Tracking};

#[derive(Debug, Clone, Copy, Default)]
pub struct Moment {
    pub millis: u64,
    /// Collection cycles so far.
    pub cycles: u64,
}

/// With the births of those that are still there, it gives the site's history, which so needs no upkeep.
#[derive(Default)]
pub struct Deaths {
    pub lifetimes: Option<Box<Lifetimes>>,
    /// Entry i is the bytes that were in use at i steps, and have gone since.
    departed: Vec<f64>,
    step_millis: u64,
}

impl Deaths {
    pub const MAX_BYTES: usize = size_of::<Lifetimes>() + Tracking::HISTORY_POINTS as usize * size_of::<f64>();

    pub fn record(&mut self, bytes: f64, born: Moment, died: Moment) {
        let (cycles, millis) = (died.cycles.saturating_sub(born.cycles), died.millis.saturating_sub(born.millis));
        self.lifetimes.get_or_insert_default().record(bytes, cycles, millis);

        let step_millis = Tracking::history_step_millis(died.millis).max(self.step_millis);
        if step_millis != self.step_millis && !self.departed.is_empty() {
            self.departed = self.departed.iter().step_by((step_millis / self.step_millis) as usize).copied().collect();
        }
        self.step_millis = step_millis;
        let [first, end] = [born, died].map(|moment| moment.millis.div_ceil(step_millis) as usize);
        if first < end {
            self.departed.reserve_exact(end.saturating_sub(self.departed.len()));
            self.departed.resize(end.max(self.departed.len()), 0.0);
            self.departed[first..end].iter_mut().for_each(|sum| *sum += bytes);
        }
    }

    /// The bytes that were in use at one of [`Tracking::history_times`], and have gone since.
    pub fn departed_since(&self, millis: u64) -> f64 {
        self.departed.get(millis.div_ceil(self.step_millis.max(1)) as usize).copied().unwrap_or(0.0)
    }
}
