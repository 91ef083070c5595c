//! Bounds how many series one JVM's sites can create in Prometheus, however often the top sites change.

use std::collections::HashSet;
use std::time::{Duration, Instant};

const MAX_SITES: usize = 200;
const PERIOD: Duration = Duration::from_secs(3600);

/// Values of the program's labels may be endless, and must not keep a leaking line from its series.
#[derive(Default)]
pub struct Budgets {
    pub sites: SiteBudget,
    pub labels: SiteBudget,
}

#[derive(Default)]
pub struct SiteBudget {
    period_start: Option<Instant>,
    named: HashSet<String>,
}

impl SiteBudget {
    /// Whether `site` may be a label now.
    pub fn admits(&mut self, site: &str, now: Instant) -> bool {
        if self.period_start.is_none_or(|start| now.duration_since(start) >= PERIOD) {
            *self = Self { period_start: Some(now), named: HashSet::new() };
        }
        self.named.contains(site) || (self.named.len() < MAX_SITES && self.named.insert(site.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_sites_stay_and_new_ones_wait_for_the_next_period() {
        let (mut budget, start) = (SiteBudget::default(), Instant::now());
        assert_eq!((0..1000).filter(|site| budget.admits(&site.to_string(), start)).count(), MAX_SITES);
        assert!(budget.admits("0", start + PERIOD / 2));
        assert!(!budget.admits("new", start + PERIOD / 2));
        assert!(budget.admits("new", start + PERIOD));
    }
}
