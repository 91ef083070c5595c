//! Which sets of labels a scrape may have. In Pyroscope each is four series, of 5,000 that a whole fleet shares.

use foldhash::{HashMap, HashSet};
use heapmon_model::profile::Labels;
use heapmon_model::profile::markers::OTHER_LABEL;
use serde::{Deserialize, Serialize};

use super::labels::OTHER_KEYS;
use super::table::earns;

pub const DEFAULT_LABEL_SETS: usize = 60;
/// A store counts a series for a while after its last profile, so a place is not given away at once.
const IDLE_MILLIS: u64 = 3_600_000;
/// How full the roster may be for any set to get in. The rest is for heavy ones that come late.
const OPEN_PERCENT: usize = 85;

/// When each set was last needed.
#[derive(Default, Serialize, Deserialize)]
pub struct Roster(HashMap<Labels, u64>);

impl Roster {
    /// Says what each set goes by: itself, or else a set with `[other]` for the keys that have the most values.
    ///
    /// `shares` has each set's part of the whole.
    pub fn assign(
        &mut self,
        shares: HashMap<Labels, f64>,
        max_sets: usize,
        unix_millis: u64,
    ) -> HashMap<Labels, Labels> {
        let Some(places) = max_sets.checked_sub(1) else {
            return shares.into_keys().map(|labels| (labels, Labels::default())).collect();
        };
        self.0.retain(|_, needed| unix_millis.saturating_sub(*needed) < IDLE_MILLIS);
        if self.0.len() > places {
            self.0.clear();
        }
        let variety = variety(shares.keys().chain(self.0.keys()));
        let last_resort = Labels::from_iter([(OTHER_KEYS, OTHER_LABEL)]);
        let mut assigned = HashMap::default();
        let mut waiting: Vec<_> =
            shares.into_iter().map(|(labels, share)| (labels.clone(), (share, vec![labels]))).collect();
        while !waiting.is_empty() {
            waiting.sort_by(|(a, (share_a, _)), (b, (share_b, _))| share_b.total_cmp(share_a).then_with(|| a.cmp(b)));
            let mut coarser = HashMap::<Labels, (f64, Vec<Labels>)>::default();
            for (labels, (share, members)) in waiting {
                let telling = labels.iter().filter(|&(_, value)| value != OTHER_LABEL);
                let telling: Vec<_> =
                    telling.map(|(key, _)| (variety[key], key)).filter(|&(values, _)| values > 1).collect();
                let has_place = self.0.contains_key(&labels) || admits(self.0.len(), places, &telling, share);
                let is_free = labels.is_empty() || labels == last_resort;
                if has_place && !is_free {
                    self.0.insert(labels.clone(), unix_millis);
                }
                if has_place || is_free {
                    assigned.extend(members.into_iter().map(|member| (member, labels.clone())));
                    continue;
                }
                let folded = telling.iter().max().map(|&(_, key)| labels.iter().chain([(key, OTHER_LABEL)]).collect());
                let group = coarser.entry(folded.unwrap_or_else(|| last_resort.clone())).or_default();
                group.0 += share;
                group.1.extend(members);
            }
            waiting = coarser.into_iter().collect();
        }
        assigned
    }
}

/// `telling` has the number of values of each of the set's keys that still tell sets apart.
fn admits(used: usize, places: usize, telling: &[(usize, &str)], share: f64) -> bool {
    let open = places * OPEN_PERCENT / 100;
    let (Some(&(fewest, _)), Some(&(most, _))) = (telling.iter().min(), telling.iter().max()) else {
        return used < places;
    };
    if telling.len() == 1 {
        return used < open || earns(1, places - used, share);
    }
    // Requests and endpoints must leave a place for each tenant, and for some that have not come yet.
    let left = open.saturating_sub(used + fewest);
    (most <= places && left > places / 5) || earns(1, left, share)
}

/// How many values each key has.
fn variety<'a>(sets: impl Iterator<Item = &'a Labels>) -> HashMap<String, usize> {
    let mut counts = HashMap::default();
    for (key, _) in sets.flat_map(Labels::iter).collect::<HashSet<_>>() {
        *counts.entry(key.to_owned()).or_default() += 1;
    }
    counts
}
