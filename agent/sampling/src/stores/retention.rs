//! A limit on the heap that weak handles keep alive, for a collector whose young collections treat them as strong.
//!
//! Under generational ZGC a followed object lives until an old collection, and so does all that it reaches. Large arrays
//! are nearly always sampled, and one node with a parent pointer keeps a whole dead document. Unchecked, they would be
//! copied and promoted in place of being freed, and the program would stall.
//!
//! So a sample is followed with some probability, and weighted up by it. That is never zero and depends only on the
//! past, which keeps estimates unbiased.
//!
//! | Object              | Followed                                                                                  |
//! |---------------------|-------------------------------------------------------------------------------------------|
//! | any                 | less often the larger it is, as the sizes of those that are held near the budget          |
//! | one with references | as often as its site's have survived for each that died, and on trial while a site is new |
//!
//! What an object reaches is unknown, so trials and survivors each have an allowance for all sites together: a document
//! may come from any number of stacks, and a site that has filled a cache may go on to make garbage.

use parking_lot::Mutex;

use super::budget::RetentionBudget;

/// However much dies, one sample in this many is followed. So little promotion troubles no collector, and it keeps a site
/// that starts to leak in sight.
const MAX_THINNING: f64 = 256.0;
/// Trials get back one step of their allowance in this time, up to so many bytes.
const REFILL_MILLIS: f64 = 5000.0;
const MAX_REFILL_BYTES: f64 = (16 << 20) as f64;

/// How a site's followed objects fared at their first old collection, in the bytes that they stand for.
#[derive(Debug, Clone, Copy, Default)]
pub struct Survival {
    /// Of all its samples, followed or not.
    allocated_bytes: f64,
    /// What thinning would add to the variance of `allocated_bytes`, if that were estimated from the followed ones.
    thinning_variance: f64,
    survived_bytes: f32,
    died_bytes: f32,
    last_sweep: u32,
}

impl Survival {
    /// Each sweep with news halves the worth of those before it, since a site can change its ways.
    pub fn note(&mut self, bytes: f64, has_survived: bool, sweep: u32) {
        if std::mem::replace(&mut self.last_sweep, sweep) != sweep {
            self.survived_bytes /= 2.0;
            self.died_bytes /= 2.0;
        }
        *(if has_survived { &mut self.survived_bytes } else { &mut self.died_bytes }) += bytes as f32;
    }

    /// The variance that thinning gives an estimate, for each byte of it, if any of the site's objects is as likely to
    /// count as any other. The followed ones alone understate it: most of it lies in heavy ones that are seldom there.
    pub fn variance_per_byte(&self) -> f64 {
        self.thinning_variance / self.allocated_bytes.max(1.0)
    }

    /// Following this share keeps about as much garbage as the program itself keeps alive there.
    fn odds(&self) -> f64 {
        f64::from(self.survived_bytes / self.died_bytes.max(1.0)).min(1.0)
    }
}

/// A sample that may be followed.
pub struct Candidate {
    pub size_bytes: u64,
    pub weight: f64,
    pub millis: u64,
    pub holds_references: bool,
}

/// Samples count by their probability, whether they are followed or not.
#[derive(Default)]
struct Spending {
    /// The sizes of the followed objects that no collection has yet had the chance to free.
    held_bytes: f64,
    /// What the samples stand for that were followed for their site's survivors, since the last old collection.
    trusted_bytes: f64,
    /// The same for those on trial. It runs down with time.
    trial_bytes: f64,
    trial_millis: u64,
    thinning: Thinning,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Thinning {
    /// What the samples that were not followed stand for, by their probabilities.
    pub unfollowed_bytes: f64,
    /// The most that one would have stood for, had it been followed.
    pub heaviest_bytes: f64,
}

pub struct RetentionLimit {
    budget: RetentionBudget,
    spending: Mutex<Spending>,
}

impl RetentionLimit {
    pub fn new(budget_bytes: u64) -> Self {
        Self { budget: RetentionBudget::of(budget_bytes), spending: Mutex::default() }
    }

    #[inline(never)]
    pub fn follow_probability(&self, candidate: &Candidate, site: &mut Survival) -> f64 {
        let (size_bytes, spending) = (candidate.size_bytes as f64, &mut *self.spending.lock());
        let bytes = size_bytes * candidate.weight;
        site.allocated_bytes += bytes;
        // It halves with each eighth of the budget that is used.
        let largest_bytes = self.budget.held / 16.0 * (-8.0 * spending.held_bytes / self.budget.held).exp2();
        let by_size = (largest_bytes / size_bytes).max(candidate.weight / MAX_THINNING).min(1.0);
        let by_site =
            if candidate.holds_references { self.by_site(spending, site, bytes, candidate.millis) } else { 1.0 };
        let probability = by_size.min(by_site);
        spending.held_bytes += probability * size_bytes;
        if probability < 1.0 {
            site.thinning_variance += bytes * bytes * (1.0 / probability - 1.0);
            spending.thinning.unfollowed_bytes += (1.0 - probability) * bytes;
            spending.thinning.heaviest_bytes = spending.thinning.heaviest_bytes.max(bytes / probability);
        }
        probability
    }

    /// An allowance that falls by e with each step spent makes the probability fall as 1/n, and the cost grow as log n.
    fn by_site(&self, spending: &mut Spending, site: &Survival, bytes: f64, millis: u64) -> f64 {
        let RetentionBudget { trusted_step, trial_step, trial_per_site, .. } = self.budget;
        let waited_millis = millis.saturating_sub(spending.trial_millis);
        let refill_bytes = trial_step.min(MAX_REFILL_BYTES) * waited_millis as f64 / REFILL_MILLIS;
        spending.trial_millis += waited_millis;
        spending.trial_bytes = (spending.trial_bytes - refill_bytes).max(0.0);

        let least = 1.0 / MAX_THINNING;
        let trusted = (site.odds() * (1.0 - spending.trusted_bytes / trusted_step).exp().min(1.0)).max(least);
        let trial = trial_per_site * (-spending.trial_bytes / trial_step).exp() / site.allocated_bytes;
        let probability = trial.clamp(trusted, 1.0);
        spending.trusted_bytes += (trusted - least) * bytes;
        spending.trial_bytes += (probability - trusted) * bytes;
        probability
    }

    /// After a sweep, with the sizes of the followed objects that have met no collection.
    pub fn reset(&self, held_bytes: u64, has_collected: bool) {
        let mut spending = self.spending.lock();
        spending.held_bytes = held_bytes as f64;
        if has_collected {
            spending.trusted_bytes = 0.0;
        }
    }

    pub fn thinning(&self) -> Thinning {
        self.spending.lock().thinning
    }
}
