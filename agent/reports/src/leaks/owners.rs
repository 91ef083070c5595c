//! Whose leak it is: the values of labels whose own part of a finding grows.

use std::collections::BTreeMap;

use heapmon_model::profile::markers::OTHER_LABEL;
use heapmon_model::profile::{Labels, Site};
use serde::Serialize;

/// More values than this are a sign that the label has nothing to do with the growth.
const MAX_VALUES: usize = 3;
/// The values that are named account for this much of the growth.
const MIN_SHARE: f64 = 0.8;

/// By key. Values are in the order of their growth, fastest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Owners<'a>(BTreeMap<&'a str, Vec<&'a str>>);

impl<'a> Owners<'a> {
    /// `rate` gives the growth of some of the sites in bytes a second, if they grow. `whole_rate` is that of them all.
    pub(super) fn of(
        sites: &[&'a Site],
        fixed: &Labels,
        whole_rate: f64,
        rate: impl Fn(&[&'a Site]) -> Option<f64>,
    ) -> Self {
        let mut parts = BTreeMap::<_, Vec<&Site>>::new();
        for &site in sites {
            let telling = site.labels.iter().filter(|&(key, value)| value != OTHER_LABEL && value != fixed.value(key));
            telling.for_each(|label| parts.entry(label).or_default().push(site));
        }
        let mut growing: Vec<_> = parts.iter().filter_map(|(&label, sites)| Some((label, rate(sites)?))).collect();
        growing.sort_by(|((a_key, _), a), ((b_key, _), b)| a_key.cmp(b_key).then(b.total_cmp(a)));
        let by_key = growing.chunk_by(|a, b| a.0.0 == b.0.0).filter(|values| {
            values.len() <= MAX_VALUES && values.iter().map(|(_, rate)| rate).sum::<f64>() >= MIN_SHARE * whole_rate
        });
        Self(by_key.map(|values| (values[0].0.0, values.iter().map(|((_, value), _)| *value).collect())).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn include(&self, labels: &Labels) -> bool {
        self.0.iter().all(|(key, values)| values.contains(&labels.value(key)))
    }

    /// Such as `endpoint=/cart, tenant=acme|zenith`, which is how `--label` takes each.
    pub fn text(&self) -> String {
        Vec::from_iter(self.0.iter().map(|(key, values)| format!("{key}={}", values.join("|")))).join(", ")
    }
}
