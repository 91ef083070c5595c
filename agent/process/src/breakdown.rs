//! Gives each resident page of a process to one owner.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use heapmon_model::native::{Area, Owner, Owners, RangeSet, RssBreakdown, RssLine};

use crate::allocator::AllocatorStats;
use crate::maps::Mapping;
use crate::proc_dir::{PageMap, ProcDir};

const CODE_CACHE: &str = "code cache";
const OTHER_FILES: &str = "others";
const ARENAS: &str = "glibc's arenas, in use or free";
const UNSAMPLED: &str = "headers, and blocks that are older or unsampled";
const NO_PAGE_MAP: &str = "The kernel does not say which pages are resident, so in the ledger untouched pages count \
                           too, up to their mapping's RSS.";
/// Where claims overlap, the earlier area wins. Within one, the parts go by name.
const PRECEDENCE: [Area; 6] =
    [Area::JavaHeap, Area::ThreadStacks, Area::Heapmon, Area::MappedFiles, Area::Mmap, Area::Jvm];

/// The RSS of any process. Stacks, libraries, files, generated code and glibc's arenas are found without being given.
pub fn rss_breakdown(process: &ProcDir, mut owners: Owners) -> io::Result<RssBreakdown> {
    let mut tally = Tally::of_mappings(process, &mut owners, &RangeSet::default())?;
    tally.lines.insert((Area::Malloc, ARENAS.into()), tally.unclaimed_in_arenas);
    Ok(tally.finish(owners.millis))
}

pub(crate) struct Tally {
    pages: PageMap,
    resident_bytes: u64,
    lines: BTreeMap<Owner, u64>,
    arenas: Vec<Range<usize>>,
    /// Resident bytes that nobody has claimed by address. The allocator's are among them.
    unclaimed: u64,
    unclaimed_in_arenas: u64,
    unclaimed_and_older: u64,
}

impl Tally {
    pub fn of_mappings(process: &ProcDir, owners: &mut Owners, older: &RangeSet) -> io::Result<Self> {
        let (mappings, pages) = (process.smaps()?, process.page_map());
        let stack_under = |top: usize| {
            let mapping = mappings.get(mappings.partition_point(|mapping| mapping.range.end <= top))?;
            Some(mapping.range.start..top.next_multiple_of(pages.page_bytes))
        };
        owners.claim(Area::ThreadStacks, "", process.stack_tops().into_iter().filter_map(stack_under));
        for run in mappings.chunk_by(|a, b| a.path == b.path) {
            let ranges = run.iter().map(|mapping| mapping.range.clone());
            if run[0].path == "[stack]" {
                owners.claim(Area::ThreadStacks, "", ranges);
            } else if run[0].is_file() {
                let is_library = run.iter().any(|mapping| mapping.is_executable && !mapping.is_writable);
                owners.claim(Area::MappedFiles, if is_library { Owners::LIBRARIES } else { OTHER_FILES }, ranges);
            } else if !run[0].path.starts_with("[v") {
                let code = run.iter().filter(|mapping| mapping.is_executable);
                owners.claim(Area::Jvm, CODE_CACHE, code.map(|mapping| mapping.range.clone()));
            }
        }
        let ranges = std::mem::take(&mut owners.ranges).into_iter();
        let mut claims: Vec<(Owner, RangeSet)> =
            ranges.map(|(owner, all)| (owner, all.into_iter().collect())).collect();
        claims.sort_by_key(|((area, _), _)| PRECEDENCE.iter().take_while(|&earlier| earlier != area).count());

        let (resident_bytes, lines, arenas, unclaimed, unclaimed_in_arenas, unclaimed_and_older) = Default::default();
        let mut tally =
            Self { pages, resident_bytes, lines, arenas, unclaimed, unclaimed_in_arenas, unclaimed_and_older };
        for mapping in mappings.iter().filter(|mapping| mapping.resident_bytes > 0) {
            tally.add_mapping(mapping, &claims, older);
        }
        Ok(tally)
    }

    fn add_mapping(&mut self, mapping: &Mapping, claims: &[(Owner, RangeSet)], older: &RangeSet) {
        let (mut rest, mut rest_bytes) = (vec![mapping.range.clone()], mapping.resident_bytes);
        // The kernel merges neighbours that look alike, so one mapping can have several owners.
        let mut take = |claim: &RangeSet, most: u64| {
            let parts = claim.take_from(&mut rest);
            if rest.is_empty() {
                most
            } else {
                most.min(parts.iter().map(|part| self.pages.resident_bytes(part)).sum())
            }
        };
        for (owner, claim) in claims {
            let bytes = take(claim, rest_bytes);
            if bytes > 0 {
                *self.lines.entry(owner.clone()).or_default() += bytes;
                rest_bytes -= bytes;
            }
        }
        self.resident_bytes += mapping.resident_bytes;
        self.unclaimed += rest_bytes;
        if mapping.is_glibc_arena() {
            self.unclaimed_in_arenas += rest_bytes;
            self.arenas.push(mapping.range.clone());
        } else {
            self.unclaimed_and_older += take(older, rest_bytes);
        }
    }

    /// Each share is bounded both by its own measure and by what is left, so none can swallow the unexplained.
    pub fn share_unclaimed(&mut self, owners: &Owners, allocator: Option<AllocatorStats>) {
        let arenas: RangeSet = self.arenas.iter().cloned().collect();
        let mut by_owner = BTreeMap::<&Owner, f64>::new();
        let (mut asked_bytes, mut in_arenas) = (0.0, 0.0);
        for block in &owners.blocks {
            // A page that was never touched is not resident.
            let bytes = self.pages.resident_bytes(&block.range) as f64 * block.weight;
            *by_owner.entry(&owners.libraries[&block.library]).or_default() += bytes;
            asked_bytes += block.range.len() as f64 * block.weight;
            in_arenas += if arenas.overlap_bytes(&block.range) > 0 { bytes } else { 0.0 };
        }

        let glibc_mapped_bytes = allocator.and_then(|allocator| allocator.glibc_mapped_bytes);
        let mut left =
            glibc_mapped_bytes.map_or(u64::MAX, |bytes| self.unclaimed_in_arenas + bytes).min(self.unclaimed);
        let mut give = |area: Area, name: &str, bytes: u64| {
            let bytes = bytes.min(left);
            (left, self.unclaimed) = (left - bytes, self.unclaimed - bytes);
            *self.lines.entry((area, name.to_owned())).or_default() += bytes;
            left
        };

        let room = give(Area::Heapmon, "", owners.agent_bytes);
        // An estimate that sampling has put above what the allocator has resident is scaled down to that.
        let scale = (room as f64 / by_owner.values().sum::<f64>()).min(1.0);
        for ((area, name), bytes) in by_owner {
            give(*area, name, (bytes * scale).ceil() as u64);
        }
        if let Some(AllocatorStats { in_use_bytes, free_bytes, .. }) = allocator {
            let spare_in_arenas = self.unclaimed_in_arenas.saturating_sub((in_arenas * scale) as u64);
            give(Area::AllocatorFree, "", free_bytes.min(glibc_mapped_bytes.map_or(u64::MAX, |_| spare_in_arenas)));
            give(Area::Malloc, UNSAMPLED, in_use_bytes.saturating_sub(asked_bytes as u64 + owners.agent_bytes));
        }
        self.lines.insert((Area::Older, String::new()), self.unclaimed_and_older.min(self.unclaimed));
    }

    pub fn finish(self, millis: u64) -> RssBreakdown {
        let entered = self.lines.into_iter().filter(|&(_, bytes)| bytes > 0);
        let mut lines: Vec<_> = entered.map(|((area, name), bytes)| RssLine { area, name, bytes }).collect();
        lines.sort_by_key(|line| (line.area, Reverse(line.bytes)));
        let unexplained_bytes = self.resident_bytes - lines.iter().map(|line| line.bytes).sum::<u64>();
        let notes = self.pages.file.is_none().then(|| NO_PAGE_MAP.to_owned()).into_iter().collect();
        RssBreakdown { millis, resident_bytes: self.resident_bytes, lines, unexplained_bytes, notes }
    }
}
