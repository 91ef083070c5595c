//! The sites' labels, as the page takes them.

use std::collections::BTreeSet;

use foldhash::HashMap;
use heapmon_model::profile::Labels;
use heapmon_model::profile::markers::OTHER_LABEL;
use serde::Serialize;

use super::sites::PageSite;

#[derive(Default, Serialize)]
pub struct LabelData<'a> {
    /// Those that tell sites apart.
    keys: BTreeSet<&'a str>,
    sets: Vec<&'a Labels>,
    /// Each site's position in `sets`.
    sites: Vec<usize>,
}

impl<'a> LabelData<'a> {
    pub fn of(sites: &[PageSite<'a>]) -> Self {
        let (mut sets, mut positions) = (Vec::new(), HashMap::default());
        let position = |site: &PageSite<'a>| {
            *positions.entry(site.labels).or_insert_with(|| {
                sets.push(site.labels);
                sets.len() - 1
            })
        };
        let sites = sites.iter().map(position).collect();
        let mut keys: BTreeSet<&str> = sets.iter().flat_map(|set| set.iter()).map(|(key, _)| key).collect();
        keys.retain(|&key| key != OTHER_LABEL && sets.iter().any(|set| set.value(key) != sets[0].value(key)));
        if keys.is_empty() { Self::default() } else { Self { keys, sets, sites } }
    }
}
