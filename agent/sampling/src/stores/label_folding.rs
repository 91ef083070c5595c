//! Folds the light values of a label into `[other]`, with all that their sites have: totals, histories and traces.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use heapmon_model::profile::{HistoryPoint, bytes_at};

use super::labels::Label;
use super::sites::SiteRecord;
use super::store_set::Stores;
use super::sweep_state::SweepState;

/// When sites are short of room, a key keeps this many values before any stack is shortened, and this many at last.
pub const VALUES_BEFORE_STACKS: usize = 256;
pub const LEAST_VALUES: usize = 8;

impl<H> Stores<H> {
    /// Folds the keys that are running out of room, and while sites are, those with over `most_values`.
    pub(super) fn fold_light_labels(&self, most_values: usize) {
        while let Some(key) = self.labels.fullest_key(if self.room.is_crowded() { most_values } else { usize::MAX }) {
            let state = &mut *self.state.lock();
            let mut held_bytes = HashMap::<usize, f64>::default();
            self.for_each_tracked(|entry| {
                for label in entry.trace.site.labels().iter().filter(|_| entry.cached_since_sweep != 0) {
                    *held_bytes.entry(label.address()).or_default() += entry.trace.bytes();
                }
            });
            self.labels.fold_lighter_half(&key, |label| held_bytes.get(&label.address()).copied().unwrap_or(0.0));
            self.move_to_heirs(state);
        }
    }

    /// A site that a sample was just entering stays, and reads as `[other]` until the next time.
    fn move_to_heirs(&self, state: &mut SweepState) {
        let orphans: Vec<_> =
            self.sites.all().into_iter().filter(|site| site.labels().iter().any(Label::is_folded)).collect();
        let heirs: HashMap<*const SiteRecord, Arc<SiteRecord>> =
            orphans.iter().map(|site| (Arc::as_ptr(site), self.sites.with_current_labels(site))).collect();
        let redirect = |site: &mut Arc<SiteRecord>| {
            if let Some(heir) = heirs.get(&Arc::as_ptr(site)) {
                *site = heir.clone();
            }
        };
        for shard in &self.live.shards {
            shard.lock().tracked.iter_mut().for_each(|entry| redirect(&mut entry.trace.site));
        }
        state.garbage.traces_mut().for_each(|trace| redirect(&mut trace.site));
        state.holders.iter_mut().for_each(redirect);

        for site in &orphans {
            let heir = &heirs[&Arc::as_ptr(site)];
            let history = self.sites.update(site, |totals| std::mem::take(&mut totals.history));
            if !history.is_empty() {
                self.sites.update(heir, |totals| {
                    totals.history = sum(&totals.history, &history);
                    state.timeline.prune(&mut totals.history);
                    totals.history.shrink_to_fit();
                });
            }
            self.sites.fold_into(site, heir, state.peak_sweep);
        }
    }
}

fn sum(one: &[HistoryPoint], other: &[HistoryPoint]) -> Vec<HistoryPoint> {
    let moments: BTreeSet<u64> = one.iter().chain(other).map(|point| point.millis).collect();
    let sum_at = |millis| HistoryPoint { millis, bytes: bytes_at(one, millis) + bytes_at(other, millis) };
    moments.into_iter().map(sum_at).collect()
}
