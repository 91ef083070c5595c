//! A copy of the tables at one moment, summed by site.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::iter::once;
use std::sync::Arc;

use foldhash::HashMap;
use heapmon_model::native::{Area, Category, JAVA_HEAP, JavaHeap, Owners, SampledBlock, Totals, Usage};
use heapmon_model::profile::{Estimate, Survivor};

use crate::arch::PAGE_BYTES;
use crate::libraries::{self, LibraryId};
use crate::lock::locked;
use crate::tables::{Piece, Record, Site, Tables};

const OTHER_JVM_AREAS: &str = "metaspace, GC tables and the rest";

pub struct TableSnapshot {
    pub millis: u64,
    heap: JavaHeap,
    /// By address. Each one's `library` is a [`LibraryId`].
    blocks: Vec<SampledBlock>,
    pieces: Vec<Piece>,
    pub(super) tallies: Vec<Tally>,
}

pub(super) struct Tally {
    pub site: Arc<Site>,
    pub record: Record,
    /// Sampled blocks, or committed pieces outside the Java heap.
    pub live: Estimate,
    pub survivors: Vec<Survivor>,
    reserved_bytes: u64,
    /// Of the blocks that were live at the baseline too.
    lasting_variance: f64,
}

impl Tally {
    fn add(&mut self, estimate: Estimate, born_millis: u64) {
        self.live += estimate;
        self.survivors.push(Survivor { born_millis, bytes: estimate.bytes.round() as u64 });
    }

    pub fn usage(&self) -> Usage {
        let bytes = self.live.bytes.round() as u64;
        if self.site.key.call.is_mapping() {
            return Usage { reserved_bytes: self.reserved_bytes, committed_bytes: bytes, ..Usage::default() };
        }
        let freed_variance = (self.record.baseline.malloc_variance - self.lasting_variance).max(0.0);
        Usage {
            malloc_bytes: bytes,
            malloc_blocks: self.live.objects.round() as u64,
            malloc_variance: self.live.variance,
            malloc_change_variance: self.live.variance - self.lasting_variance + freed_variance,
            ..Usage::default()
        }
    }
}

impl TableSnapshot {
    pub fn take(tables: &Tables) -> Self {
        let mut tallies = HashMap::default();
        tables.sites.all().iter().for_each(|site| _ = tally_of(&mut tallies, site));

        let mut blocks = Vec::new();
        tables.blocks.for_each(|address, block| {
            let (tally, range) = (tally_of(&mut tallies, &block.site), address..address + block.size_bytes);
            tally.add(block.estimate(), block.born_millis);
            tally.lasting_variance += if block.is_in_baseline { block.estimate().variance } else { 0.0 };
            blocks.push(SampledBlock { range, weight: block.weight, library: block.site.key.library.0 });
        });
        blocks.sort_unstable_by_key(|block| block.range.start);

        let pieces: Vec<Piece> = tables.ranges().pieces().cloned().collect();
        let heap = tables.host.java_heap();
        for piece in &pieces {
            let bytes = (piece.range.len() - heap.ranges.overlap_bytes(&piece.range)) as u64;
            tally_of(&mut tallies, &piece.reserver).reserved_bytes += bytes;
            if let Some(commit) = piece.commit.as_ref().filter(|_| bytes > 0) {
                tally_of(&mut tallies, &commit.site).add(Estimate::of_sample(bytes, 1.0), commit.born_millis);
            }
        }

        let mut tallies: Vec<Tally> = tallies.into_values().collect();
        // So that equal sites are listed in the same order every time.
        tallies.sort_unstable_by(|a, b| a.site.key.cmp(&b.site.key));
        tallies.iter_mut().for_each(|tally| tally.record = locked(&tally.site.record).clone());
        Self { millis: tables.host.now_millis(), heap, blocks, pieces, tallies }
    }

    pub fn mark_baseline(&self, tables: &Tables) {
        tables.blocks.mark_baseline();
        self.tallies.iter().for_each(|tally| locked(&tally.site.record).baseline = tally.usage());
    }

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
        by_name.retain(|_, category| *category != Category::default());

        let mut categories: Vec<_> = by_name.into_iter().map(|(name, rest)| Category { name, ..rest }).collect();
        categories.sort_by_key(|category| Reverse(category.usage.size()));
        let ledger = tables.host.rss_breakdown(self.owners(tables, agent_bytes));
        let mut totals = Totals { millis: self.millis, categories, ledger, ..Totals::default() };
        totals.malloc_peak_bytes = tables.blocks.peak_total_bytes().max(totals.usage().malloc_bytes);
        totals
    }

    fn owners(&self, tables: &Tables, agent_bytes: u64) -> Owners {
        let mut owners = Owners { blocks: self.blocks.clone(), agent_bytes, millis: self.millis, ..Owners::default() };
        owners.claim(Area::JavaHeap, "", self.heap.ranges.iter());
        for loaded in libraries::loaded().iter() {
            let is_own = libraries::get(loaded.id).is_own;
            let (area, name) = if is_own { (Area::Heapmon, "") } else { (Area::MappedFiles, Owners::LIBRARIES) };
            owners.claim(area, name, once(loaded.span.start..loaded.span.end.next_multiple_of(PAGE_BYTES)));
        }
        for pieces in self.pieces.chunk_by(|a, b| a.reserver.key.library == b.reserver.key.library) {
            let name = &libraries::get(pieces[0].reserver.key.library).name;
            let is_runtime = tables.host.is_runtime_library(name);
            let (area, name) = if is_runtime { (Area::Jvm, OTHER_JVM_AREAS) } else { (Area::Mmap, name.as_str()) };
            owners.claim(area, name, pieces.iter().map(|piece| piece.range.clone()));
        }
        for block in &self.blocks {
            owners.libraries.entry(block.library).or_insert_with(|| match libraries::get(LibraryId(block.library)) {
                library if library.is_own => (Area::Heapmon, String::new()),
                library => (Area::Malloc, library.name.clone()),
            });
        }
        owners
    }
}

fn tally_of<'a>(tallies: &'a mut HashMap<*const Site, Tally>, site: &Arc<Site>) -> &'a mut Tally {
    tallies.entry(Arc::as_ptr(site)).or_insert_with(|| {
        let (record, live, survivors) = Default::default();
        Tally { site: site.clone(), record, live, survivors, reserved_bytes: 0, lasting_variance: 0.0 }
    })
}
