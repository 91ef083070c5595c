//! A snapshot summed by library and by the runtime's parts, with the ledger.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::iter::once;

use heapmon_model::native::{Area, Category, JAVA_HEAP, LIBJVM, Owner, Owners, Totals, Usage, jvm_part};
use heapmon_model::profile::Extent;

use super::snapshot::{TableSnapshot, Tally, is_runtime};
use crate::arch::page_bytes;
use crate::libraries::{self, LibraryId};
use crate::tables::Tables;

impl TableSnapshot {
    /// `agent_bytes` is what all of heapmon holds.
    pub fn totals(&self, tables: &Tables, agent_bytes: u64) -> Totals {
        let mut by_library = BTreeMap::<LibraryId, Usage>::new();
        self.tallies.iter().for_each(|tally| *by_library.entry(tally.site.key.library).or_default() += tally.usage());

        let mut by_name = BTreeMap::<String, Category>::new();
        for (id, usage) in by_library {
            let library = libraries::get(id);
            if library.is_own && usage == Usage::default() {
                continue;
            }
            let category = by_name.entry(library.name.clone()).or_default();
            let [peak_bytes, peak_blocks] = tables.blocks.peak(id);
            category.usage += usage;
            // The running totals round each block's weight, and the snapshot only their sum.
            category.malloc_peak_bytes += peak_bytes.max(usage.malloc_bytes);
            category.malloc_peak_blocks += peak_blocks.max(usage.malloc_blocks);
        }
        by_name.entry(JAVA_HEAP.into()).or_default().usage = self.heap.usage;

        let ledger = tables.host.rss_breakdown(self.owners(tables, agent_bytes));
        let (categories, jvm_parts) = (ranked(by_name), self.jvm_parts());
        let mut totals = Totals { millis: self.millis, categories, jvm_parts, ledger, ..Totals::default() };
        totals.malloc_peak_bytes = tables.blocks.peak_total_bytes().max(totals.usage().malloc_bytes);
        totals
    }

    fn jvm_parts(&self) -> Vec<Category> {
        let mut by_name = BTreeMap::<String, Category>::new();
        if self.tallies.iter().any(|tally| tally.part.is_some()) {
            for tally in self.tallies.iter().filter(|tally| libraries::get(tally.site.key.library).name == LIBJVM) {
                let usage = Usage { committed_bytes: tally.committed_for_part_bytes, ..tally.usage() };
                by_name.entry(tally.part.unwrap_or(jvm_part::OTHER).into()).or_default().usage += usage;
            }
        }
        ranked(by_name)
    }

    fn owners(&self, tables: &Tables, agent_bytes: u64) -> Owners {
        let mut owners = Owners {
            millis: self.millis,
            blocks: self.blocks.clone(),
            block_owners: self.tallies.iter().map(owner_of_blocks).collect(),
            agent_bytes,
            is_urgent: self.extent != Extent::Whole,
            ..Owners::default()
        };
        owners.claim(Area::JavaHeap, "", self.heap.ranges.iter());
        for loaded in libraries::loaded().iter() {
            let is_own = libraries::get(loaded.id).is_own;
            let (area, name) = if is_own { (Area::Heapmon, "") } else { (Area::MappedFiles, Owners::LIBRARIES) };
            owners.claim(area, name, once(loaded.span.start..loaded.span.end.next_multiple_of(page_bytes())));
        }
        for pieces in self.pieces.chunk_by(|(_, a), (_, b)| a == b) {
            let (tally, ranges) = (&self.tallies[pieces[0].1], pieces.iter().map(|(range, _)| range.clone()));
            if is_runtime(tables, tally.site.key.library) {
                owners.claim(Area::Jvm, tally.part.unwrap_or(jvm_part::UNSPLIT), ranges);
            } else {
                owners.claim(Area::Mmap, &libraries::get(tally.site.key.library).name, ranges);
            }
        }
        owners
    }
}

fn owner_of_blocks(tally: &Tally) -> Owner {
    match (libraries::get(tally.site.key.library), tally.part) {
        (library, _) if library.is_own => (Area::Heapmon, String::new()),
        (library, None | Some(jvm_part::DIRECT)) => (Area::Malloc, library.name.clone()),
        (_, Some(part)) => (Area::Jvm, part.into()),
    }
}

/// Largest first, and none that is empty.
fn ranked(by_name: BTreeMap<String, Category>) -> Vec<Category> {
    let used = by_name.into_iter().filter(|(_, category)| *category != Category::default());
    let mut categories: Vec<_> = used.map(|(name, rest)| Category { name, ..rest }).collect();
    categories.sort_by_key(|category| Reverse(category.usage.size()));
    categories
}
