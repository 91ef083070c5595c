//! Holder to line: the allocation sites of the samples that a group retains.

use std::collections::BTreeMap;

use heapmon_model::pins::{PinnedSample, Pins};
use heapmon_model::profile::Estimate;

use super::values::{Site, Sites};
use crate::dominators::{Place, Tree};
use crate::error::Result;
use crate::graph::Graph;
use crate::holders::Group;
use crate::samples::Samples;

/// A holder's size is taken to agree with its samples up to so many standard deviations.
const AGREEMENT: f64 = 3.5;

pub struct PlacedSamples<'a> {
    pins: &'a Pins,
    /// The reachable ones, by place.
    samples: Vec<(Place, &'a PinnedSample)>,
}

impl<'a> PlacedSamples<'a> {
    pub fn of(all: &'a Samples, graph: &Graph, tree: &Tree) -> Result<Self> {
        let places = tree.places(all.found.iter().map(|found| found.0), graph)?;
        let mut samples: Vec<_> =
            all.found.iter().filter_map(|(node, sample)| Some((*places.get(node)?, sample))).collect();
        samples.sort_unstable_by_key(|sample| sample.0);
        Ok(Self { pins: &all.pins, samples })
    }

    pub fn sites(&self, group: &Group, tree: &Tree) -> Sites {
        let mut by_site: BTreeMap<usize, Estimate> = BTreeMap::new();
        for &member in group.members.iter() {
            let from = &self.samples[self.samples.partition_point(|sample| sample.0 < member)..];
            for (_, sample) in from.iter().take_while(|sample| sample.0 < tree.end(member)) {
                *by_site.entry(sample.site).or_default() += Estimate::of_sample(sample.size_bytes, sample.weight);
            }
        }
        let total: Estimate = by_site.values().copied().sum();
        // The size is exact, so the samples need only give the shares. That fails if some objects were never sampled.
        let (exact, deviation) = (group.summary.bytes as f64, total.variance.sqrt());
        let agrees = total.bytes > 0.0 && (total.bytes - exact).abs() <= AGREEMENT * deviation;
        let scale = if agrees && (!self.pins.late_start || total.bytes > exact) { exact / total.bytes } else { 1.0 };
        let site = |frames: Vec<String>, class: &str, estimate: Estimate| {
            let (low, high) = estimate.bytes_interval();
            let [bytes, bytes_low, bytes_high] =
                [estimate.bytes, low, high].map(|bytes| (bytes * scale).round() as u64);
            Site { frames, class: class.to_owned(), bytes, bytes_low, bytes_high, samples: estimate.samples }
        };

        let mut by_site: Vec<_> =
            by_site.into_iter().map(|(site, estimate)| (&self.pins.sites[site], estimate)).collect();
        by_site.sort_by(|a, b| b.1.bytes.total_cmp(&a.1.bytes));
        let mut by_line: BTreeMap<&str, (&str, Estimate)> = BTreeMap::new();
        for &(at, estimate) in &by_site {
            let line = self.pins.stack(at).nth(at.line).unwrap_or("[unknown]");
            by_line.entry(line).or_insert((&at.class, Estimate::default())).1 += estimate;
        }
        let mut lines: Vec<Site> =
            by_line.into_iter().map(|(line, (class, estimate))| site(vec![line.to_owned()], class, estimate)).collect();
        lines.sort_by_key(|line| std::cmp::Reverse(line.bytes));
        let sites =
            by_site.iter().map(|&(at, sum)| site(self.pins.stack(at).map(str::to_owned).collect(), &at.class, sum));
        Sites { sampled_bytes: total.bytes.round() as u64, sites: sites.collect(), lines }
    }
}
