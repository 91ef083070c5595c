//! Gives each resident page that can be told by its address to one owner, and sorts the rest into pools.

use std::collections::BTreeMap;
use std::ops::Range;

use heapmon_model::native::{Area, Owner, Owners, RangeSet, jvm_part};

use crate::glibc;
use crate::java_heap::is_heap_file;
use crate::maps::Mapping;
use crate::pages::Memory;
use crate::proc_dir::ProcDir;

const OTHER_FILES: &str = "others";
/// Where JDK 11's ZGC maps its mark stacks, of which it touches 32 MiB at once.
const ZGC_MARK_STACKS: u64 = 0x1500_0000_0000;
/// Where claims overlap, the earlier area wins. Within one, the parts go by name.
const PRECEDENCE: [Area; 7] =
    [Area::JavaHeap, Area::ThreadStacks, Area::Heapmon, Area::MappedFiles, Area::Mmap, Area::Jvm, Area::SharedMemory];
/// Pages read in vain in the search for large blocks: about 0.1 s, or if it is urgent 3 ms.
const MISSES: usize = 64 << 10;
const URGENT_MISSES: usize = 2 << 10;
/// How the names of allocators' libraries start.
const OTHER_ALLOCATORS: [&str; 3] = ["libjemalloc", "libtcmalloc", "libmimalloc"];

pub struct Tally {
    pub memory: Memory,
    pub lines: BTreeMap<Owner, u64>,
    pub pools: Pools,
    pub main_arena: Option<Range<usize>>,
    pub other_arenas: Vec<Range<usize>>,
    /// The library of one that has taken glibc's place.
    pub other_allocator: Option<&'static str>,
    misses: usize,
    /// A mapping at least this long may be a heap that was not found.
    least_heap_bytes: usize,
}

/// Resident bytes that nobody has claimed by address.
#[derive(Default)]
pub struct Pools {
    pub arenas: u64,
    pub large_blocks: u64,
    pub rest: u64,
    /// The part of `rest` that is older than tracking. Without tracking, all of it.
    pub older: u64,
    /// The part of `older` that is mapped as HotSpot maps what it commits.
    pub like_the_jvms: u64,
    /// The part of that in very long mappings.
    pub like_the_heap: u64,
}

impl Tally {
    /// Stacks, libraries, files, generated code and glibc's memory are found without being given.
    pub fn of(process: &ProcDir, mappings: &[Mapping], owners: &mut Owners, older: Option<&RangeSet>) -> Self {
        let memory = process.memory();
        claim_what_shows(process, mappings, owners, memory.pages.page_bytes);
        let ranges = std::mem::take(&mut owners.ranges).into_iter();
        let mut claims: Vec<(Owner, RangeSet)> =
            ranges.map(|(owner, all)| (owner, all.into_iter().collect())).collect();
        claims.sort_by_key(|((area, _), _)| PRECEDENCE.iter().take_while(|&earlier| earlier != area).count());

        let is_mapped = |start: &&str| mappings.iter().any(|mapping| mapping.file_name().starts_with(start));
        let mut tally = Self {
            memory,
            lines: BTreeMap::new(),
            pools: Pools::default(),
            main_arena: None,
            other_arenas: Vec::new(),
            other_allocator: OTHER_ALLOCATORS.into_iter().find(is_mapped),
            misses: if owners.is_urgent { URGENT_MISSES } else { MISSES },
            least_heap_bytes: (owners.jvm.committed_heap_bytes / 4) as usize,
        };
        for mapping in mappings.iter().filter(|mapping| mapping.resident_bytes > 0) {
            tally.add_mapping(mapping, &claims, older);
        }
        tally
    }

    /// The kernel merges neighbours that look alike, so one mapping can have several owners.
    fn add_mapping(&mut self, mapping: &Mapping, claims: &[(Owner, RangeSet)], older: Option<&RangeSet>) {
        let mut rest = Rest { ranges: vec![mapping.range.clone()], bytes: mapping.resident_bytes };
        for (owner, claim) in claims {
            let bytes = rest.take(claim, &mut self.memory);
            if bytes > 0 {
                *self.lines.entry(owner.clone()).or_default() += bytes;
            }
        }
        if rest.bytes == 0 {
            return;
        }
        let is_glibc = self.other_allocator.is_none();
        if is_glibc && mapping.is_glibc_arena() {
            self.pools.arenas += rest.bytes;
            if mapping.path.is_empty() {
                self.other_arenas.push(mapping.range.clone());
            } else {
                self.main_arena.get_or_insert(mapping.range.clone()).end = mapping.range.end;
            }
            return;
        }
        let is_plain = mapping.is_plain_anonymous();
        if is_glibc && is_plain && self.memory.is_readable() {
            let search = |range: &Range<usize>| glibc::large_blocks(&mut self.memory, range.clone(), &mut self.misses);
            let blocks = rest.ranges.iter().flat_map(search).collect();
            self.pools.large_blocks += rest.take(&blocks, &mut self.memory);
        }
        self.pools.rest += rest.bytes;
        let older_bytes = older.map_or(rest.bytes, |older| rest.take(older, &mut self.memory));
        self.pools.older += older_bytes;
        if is_plain {
            self.pools.like_the_jvms += older_bytes;
            self.pools.like_the_heap += if mapping.range.len() >= self.least_heap_bytes { older_bytes } else { 0 };
        }
    }
}

/// What is left of a mapping.
struct Rest {
    ranges: Vec<Range<usize>>,
    bytes: u64,
}

impl Rest {
    /// Returns the resident bytes that go with `claim`.
    fn take(&mut self, claim: &RangeSet, memory: &mut Memory) -> u64 {
        let parts = claim.take_from(&mut self.ranges);
        let in_parts = || parts.iter().map(|part| memory.pages.resident_bytes(part)).sum();
        let bytes = (!self.ranges.is_empty()).then(in_parts).unwrap_or(u64::MAX).min(self.bytes);
        self.bytes -= bytes;
        bytes
    }
}

fn claim_what_shows(process: &ProcDir, mappings: &[Mapping], owners: &mut Owners, page_bytes: usize) {
    owners.claim(Area::ThreadStacks, "", process.stacks(mappings, page_bytes));
    if mappings.iter().any(is_heap_file) {
        let stacks = mappings.iter().filter(|it| it.range.start as u64 == ZGC_MARK_STACKS && it.is_plain_anonymous());
        owners.claim(Area::Jvm, jvm_part::COLLECTOR, stacks.map(|mapping| mapping.range.clone()));
    }
    for run in mappings.chunk_by(|a, b| a.path == b.path) {
        let ranges = run.iter().map(|mapping| mapping.range.clone());
        if run[0].is_file() && run.iter().any(Mapping::is_library_code) {
            owners.claim(Area::MappedFiles, Owners::LIBRARIES, ranges);
        } else if run[0].is_shared_memory() {
            owners.claim(Area::SharedMemory, "", ranges);
        } else if run[0].is_file() {
            owners.claim(Area::MappedFiles, OTHER_FILES, ranges);
        } else if !run[0].path.starts_with("[v") {
            let code = run.iter().filter(|mapping| mapping.is_executable);
            owners.claim(Area::Jvm, jvm_part::CODE_CACHE, code.map(|mapping| mapping.range.clone()));
        }
    }
}
