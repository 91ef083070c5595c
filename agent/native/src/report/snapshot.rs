//! A copy of the tables at one moment, summed by site.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use heapmon_model::native::{FileRange, JavaHeap, SampledBlock, Usage};
use heapmon_model::profile::{Estimate, Extent, HistoryPoint, Survivor};

use super::symbolizer::Symbolizer;
use crate::libraries::{self, LibraryId};
use crate::lock::locked;
use crate::tables::{Call, Record, Site, SiteKey, Tables};

/// Native stacks are deep, and share many of their frames.
const NEW_FRAMES_PER_SITE: usize = 8;
/// A block as large as this is never left to stand for others.
const LARGE_BLOCK_BYTES: usize = 1 << 20;

pub struct TableSnapshot {
    pub millis: u64,
    pub(super) extent: Extent,
    pub(super) heap: JavaHeap,
    /// By address. Each one's `owner` is an index into `tallies`.
    pub(super) blocks: Vec<SampledBlock>,
    /// Each with the index of the tally that reserved it.
    pub(super) pieces: Vec<(Range<usize>, usize)>,
    pub(super) tallies: Vec<Tally>,
    /// On the sites that have been left out.
    pub note: Option<String>,
}

pub(super) struct Tally {
    pub site: Arc<Site>,
    pub record: Record,
    pub history: Vec<HistoryPoint>,
    /// Sampled blocks, or committed pieces outside the Java heap. Of a file, only what is resident.
    pub live: Estimate,
    pub survivors: Vec<Survivor>,
    /// The part of the runtime that the site belongs to.
    pub part: Option<&'static str>,
    /// The resident bytes of each file that it has mapped.
    pub files: BTreeMap<Arc<str>, u64>,
    /// It stands for the sites that have been left out, so that each library's total is whole.
    pub is_stand_in: bool,
    reserved_bytes: u64,
    /// What its library has committed of its reservations, and what it has committed of another library's.
    pub committed_for_part_bytes: u64,
    unread_bytes: u64,
    /// Of the blocks that were live at the baseline too.
    lasting_variance: f64,
}

impl Tally {
    fn new(site: Arc<Site>, is_stand_in: bool) -> Self {
        let (record, history, live, survivors, part, files) = Default::default();
        Self {
            site,
            record,
            history,
            live,
            survivors,
            part,
            files,
            is_stand_in,
            reserved_bytes: 0,
            committed_for_part_bytes: 0,
            unread_bytes: 0,
            lasting_variance: 0.0,
        }
    }

    /// A survivor includes its unread bytes: pages that the kernel reads in and drops make no leak, and hide none.
    fn add(&mut self, estimate: Estimate, unread_bytes: u64, born_millis: u64, stride: usize) {
        self.live += estimate;
        self.unread_bytes += unread_bytes;
        let survivor = Survivor { born_millis, bytes: estimate.bytes.round() as u64 + unread_bytes };
        Extent::list(&mut self.survivors, survivor, self.live.samples.is_multiple_of(stride as u64));
    }

    pub fn usage(&self) -> Usage {
        let bytes = self.live.bytes.round() as u64;
        if self.site.key.call.is_mapping() {
            let Self { reserved_bytes, unread_bytes, .. } = *self;
            return Usage { reserved_bytes, committed_bytes: bytes + unread_bytes, unread_bytes, ..Usage::default() };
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
    pub fn take(tables: &Tables, extent: Extent) -> Self {
        let mut tallies = Tallies::of(tables, extent);
        let (stride, mut blocks, mut seen) = (extent.stride(tables.blocks.count_all()), Vec::new(), 0usize);
        tables.blocks.for_each(|address, block| {
            let (owner, tally) = tallies.at(&block.site);
            tally.add(block.estimate(), 0, block.born_millis, stride);
            tally.lasting_variance += if block.is_in_baseline { block.estimate().variance } else { 0.0 };
            let stands_for = if block.size_bytes < LARGE_BLOCK_BYTES { stride } else { 1 };
            seen += 1;
            if seen.is_multiple_of(stands_for) {
                let (range, weight) = (address..address + block.size_bytes, block.weight * stands_for as f64);
                blocks.push(SampledBlock { range, weight, owner });
            }
        });
        blocks.sort_unstable_by_key(|block| block.range.start);

        let heap = tables.host.java_heap();
        let pieces = tallies.add_pieces(tables, &heap, extent);
        let Tallies { all: mut tallies, note, .. } = tallies;
        for tally in tallies.iter_mut().filter(|tally| !tally.is_stand_in) {
            tally.record = *locked(&tally.site.record);
            tally.history = locked(&tally.site.history).clone();
        }
        Self { millis: tables.host.now_millis(), extent, heap, blocks, pieces, tallies, note }
    }

    /// Learns the names of its frames, and from those which part of the runtime each of the runtime's sites is.
    pub fn name_parts(&mut self, tables: &Tables, symbolizer: &mut Symbolizer) {
        symbolizer.learn(&self.tallies.iter().flat_map(|tally| &tally.site.key.native).copied().collect());
        for tally in self.tallies.iter_mut().filter(|tally| is_runtime(tables, tally.site.key.library)) {
            let frames: Vec<_> = tally.site.key.native.iter().map(|address| symbolizer.frame(address)).collect();
            tally.part = tables.host.runtime_part(&frames);
        }
    }

    pub fn mark_baseline(&self, tables: &Tables) {
        tables.blocks.mark_baseline();
        self.tallies.iter().for_each(|tally| locked(&tally.site.record).baseline = tally.usage());
    }
}

struct Tallies {
    all: Vec<Tally>,
    indexes: HashMap<*const Site, usize>,
    stand_ins: HashMap<(LibraryId, Call), usize>,
    note: Option<String>,
}

impl Tallies {
    fn of(tables: &Tables, extent: Extent) -> Self {
        let (mut sites, mut note) = (tables.sites.all(), None);
        let site_bytes = Extent::SITE_BYTES + NEW_FRAMES_PER_SITE * Extent::FRAME_BYTES;
        if let Extent::Within(bytes) = extent
            && let Some(kept) = Some(bytes.div_ceil(site_bytes)).filter(|&kept| kept < sites.len())
        {
            let live_bytes = |site: &Arc<Site>| site.live_bytes.load(Relaxed);
            // A site that only reserves is kept too, since it names the part of the runtime.
            let mut reserved = HashMap::<*const Site, i64>::default();
            for piece in tables.pieces() {
                *reserved.entry(Arc::as_ptr(&piece.reserver)).or_default() += piece.range.len() as i64;
            }
            let reserved_bytes = |site: &Arc<Site>| reserved.get(&Arc::as_ptr(site)).copied().unwrap_or(0);
            sites.sort_by_cached_key(|site| Reverse(live_bytes(site).max(reserved_bytes(site))));
            // The runtime's mappings are in no view, and the Java heap is among them.
            let is_in_views = |site: &&Arc<Site>| !(site.key.call.is_mapping() && is_runtime(tables, site.key.library));
            let sum = |sites: &[Arc<Site>]| sites.iter().filter(is_in_views).map(live_bytes).sum::<i64>() as f64;
            note = Some(Extent::note("native sites", kept, sites.len(), (sum(&sites[..kept]) / sum(&sites)).min(1.0)));
            sites.truncate(kept);
        }
        // So that equal sites are listed in the same order every time.
        sites.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        let indexes = sites.iter().map(Arc::as_ptr).zip(0..).collect();
        let all = sites.into_iter().map(|site| Tally::new(site, false)).collect();
        Self { all, indexes, stand_ins: HashMap::default(), note }
    }

    fn at(&mut self, site: &Arc<Site>) -> (usize, &mut Tally) {
        let mut add = |site, is_stand_in| {
            self.all.push(Tally::new(site, is_stand_in));
            self.all.len() - 1
        };
        let SiteKey { library, call, .. } = *site.key;
        let index = match self.indexes.get(&Arc::as_ptr(site)) {
            Some(&index) => index,
            None if self.note.is_none() => *self.indexes.entry(Arc::as_ptr(site)).or_insert(add(site.clone(), false)),
            None => {
                let stand_in = || add(Site::new(SiteKey::bare(library, call)), true);
                *self.stand_ins.entry((library, call)).or_insert_with(stand_in)
            }
        };
        (index, &mut self.all[index])
    }

    fn add_pieces(&mut self, tables: &Tables, heap: &JavaHeap, extent: Extent) -> Vec<(Range<usize>, usize)> {
        let pieces = tables.pieces();
        let maps_a_file = |site: &Site| site.key.call == Call::MmapFile && !is_runtime(tables, site.key.library);
        let has_files =
            self.all.iter().any(|tally| maps_a_file(&tally.site) && tally.site.live_bytes.load(Relaxed) > 0);
        let files = if has_files { tables.host.file_ranges() } else { Vec::new() };
        let stride = extent.stride(pieces.len());
        let mut reserved = Vec::with_capacity(pieces.len());
        for piece in pieces {
            let bytes = (piece.range.len() - heap.ranges.overlap_bytes(&piece.range)) as u64;
            let (index, reserver) = self.at(&piece.reserver);
            reserver.reserved_bytes += bytes;
            if let Some(commit) = piece.commit.as_ref().filter(|_| bytes > 0) {
                // A reservation says what the memory is for. The stack that commits it may not, or may be left out.
                let is_within_library = commit.site.key.library == piece.reserver.key.library;
                self.at(if is_within_library { &piece.reserver } else { &commit.site }).1.committed_for_part_bytes +=
                    bytes;
                let (tally, mut unread_bytes) = (self.at(&commit.site).1, 0);
                for (file, mapped, resident) in
                    overlaps(if maps_a_file(&commit.site) { &files } else { &[] }, &piece.range)
                {
                    *tally.files.entry(file.clone()).or_default() += resident;
                    unread_bytes = bytes.min(unread_bytes + mapped - resident);
                }
                tally.add(Estimate::of_sample(bytes - unread_bytes, 1.0), unread_bytes, commit.born_millis, stride);
            }
            reserved.push((piece.range, index));
        }
        reserved
    }
}

/// Each file in `range`, with its mapped and resident bytes there. The kernel joins neighbouring parts of one file, whose
/// resident pages are then shared out evenly.
fn overlaps<'a>(files: &'a [FileRange], range: &Range<usize>) -> impl Iterator<Item = (&'a Arc<str>, u64, u64)> {
    let from_first = files[files.partition_point(|file| file.range.end <= range.start)..].iter();
    from_first.take_while(|file| file.range.start < range.end).map(|file| {
        let mapped = (file.range.end.min(range.end) - file.range.start.max(range.start)) as u64;
        let resident = u128::from(file.resident_bytes) * u128::from(mapped) / file.range.len() as u128;
        (&file.path, mapped, mapped.min(resident as u64))
    })
}

pub(super) fn is_runtime(tables: &Tables, library: LibraryId) -> bool {
    tables.host.is_runtime_library(&libraries::get(library).name)
}
