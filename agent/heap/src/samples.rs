//! The agent's samples, found again among the objects of a dump.

use foldhash::HashSet;
use heapmon_model::pins::{Identity, PinnedSample, PinnedSite, Pins};
use heapmon_model::roots::{Holders, Suspect};

use crate::graph::Graph;
use crate::hprof::Node;
use crate::paths::Paths;

/// From JDK 21, the low bits of a reference say what kind it is.
const REFERENCE_TAG: u64 = 3;
const MAX_TRACED: usize = 4096;
const MAX_PATHS: usize = 8;

pub struct Samples {
    pub pins: Pins,
    /// Those that are in the dump.
    pub found: Vec<(Node, PinnedSample)>,
}

/// The addresses of the agent's references, as the dump gives them.
pub fn references(pins: &Pins) -> HashSet<u64> {
    let address = |sample: &PinnedSample| match sample.identity {
        Identity::GlobalReference(reference) => Some(reference & !REFERENCE_TAG),
        Identity::Address(_) => None,
    };
    pins.samples.iter().filter_map(address).collect()
}

impl Samples {
    pub fn find(pins: Pins, graph: &Graph) -> Self {
        let find = |sample: &PinnedSample| {
            let site = pins.sites.get(sample.site)?;
            let node = match sample.identity {
                Identity::GlobalReference(reference) => {
                    let &(phantom, _) = graph.roots.pinned.get(&(reference & !REFERENCE_TAG))?;
                    Some(graph.field(phantom, "referent")).filter(|&node| node != 0)?
                }
                // It may have died, and left its address to another.
                Identity::Address(id) => Some(graph.index.ids.node(id))
                    .filter(|&node| *graph.class(node).name == *site.class && graph.bytes(node) == sample.size_bytes)?,
            };
            Some((node, *sample))
        };
        Self { found: pins.samples.iter().filter_map(find).collect(), pins }
    }

    /// Traces the older half of each suspect's samples: at a site where most objects expire, those are the leaked ones.
    pub fn holders_of(&self, suspects: &[Suspect], paths: &Paths) -> Vec<Holders> {
        let suspect_of: Vec<_> = self.pins.sites.iter().map(|site| self.suspect_of(site, suspects)).collect();
        let holders = |suspect| {
            let mut samples: Vec<_> =
                self.found.iter().filter(|found| suspect_of[found.1.site] == Some(suspect)).collect();
            let all = samples.len();
            samples.retain(|found| paths.is_reachable(found.0));
            samples.sort_by_key(|found| found.1.born_millis);
            samples.truncate(samples.len().div_ceil(2));
            let traced = samples.iter().step_by(samples.len().div_ceil(MAX_TRACED).max(1)).map(|found| found.0);
            let count = traced.len();
            let paths = paths.commonest(traced).into_iter().take(MAX_PATHS).collect();
            Holders { samples: if count == 0 { all } else { count } as u32, traced: count as u32, paths }
        };
        (0..suspects.len()).map(holders).collect()
    }

    /// The suspect that names the most of the site's frames.
    fn suspect_of(&self, site: &PinnedSite, suspects: &[Suspect]) -> Option<usize> {
        // A suspect lacks the JDK's innermost frames, where the JIT may remove them.
        let is_jdks = |frame: &&str| frame.starts_with("java.") || frame.starts_with("jdk.");
        let optional_frames = self.pins.stack(site).take_while(is_jdks).count();
        let fits = |suspect: &Suspect| {
            let begins_at = |start| self.pins.stack(site).skip(start).take(suspect.frames.len()).eq(&suspect.frames);
            suspect.class == site.class && suspect.labels.contains(&site.labels) && (0..=optional_frames).any(begins_at)
        };
        (0..suspects.len())
            .filter(|&number| fits(&suspects[number]))
            .max_by_key(|&number| suspects[number].frames.len())
    }
}
