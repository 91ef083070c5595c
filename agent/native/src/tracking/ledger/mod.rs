//! Draws up the ledger: gives each resident page of the process to one owner. docs/native.md has the method.

mod heap;
mod maps;
mod range_set;
mod system;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

pub use heap::JavaHeap;
use heapmon_model::native::{Area, Ledger, LedgerLine};
use maps::Mapping;
use range_set::RangeSet;
use system::{Allocator, Residency};

use crate::Host;
use crate::tracking::PAGE_BYTES;
use crate::tracking::imports::{self, LibraryId};
use crate::tracking::report::{Census, LiveBlock};

/// Drawing up a ledger holds the kernel's and the allocator's locks in turn. In a process so large that it takes
/// longer than this, the last one is reused for a multiple of the time that it took.
const QUICK: Duration = Duration::from_millis(250);
const REST_FACTOR: u32 = 100;

const CODE_CACHE: &str = "code cache";
const OTHER_JVM_AREAS: &str = "metaspace, GC tables and the rest";
const LIBRARIES: &str = "libraries";
const OTHER_FILES: &str = "others";
const UNSAMPLED: &str = "headers, and blocks that are older or unsampled";

type Owner = (Area, String);

pub struct Accountant {
    /// What was mapped when tracking began.
    older: RangeSet,
    resting: Option<(Instant, Ledger)>,
}

impl Accountant {
    pub fn new() -> Self {
        Self { older: maps::list().into_iter().flatten().map(|mapping| mapping.range).collect(), resting: None }
    }

    /// `None` without `/proc`.
    pub fn draw_up(&mut self, census: &Census, host: &dyn Host, agent_bytes: u64) -> Option<Ledger> {
        let started = Instant::now();
        if let Some((_, ledger)) = self.resting.as_ref().filter(|(until, _)| started < *until) {
            return Some(ledger.clone());
        }
        let mappings = maps::with_residency().ok()?;
        let mut book = Book { residency: Residency::new(), lines: BTreeMap::new(), pool: Pool::default() };
        let claims = claims(census, host, &mappings);
        for mapping in mappings.iter().filter(|mapping| mapping.resident_bytes > 0) {
            book.enter_mapping(mapping, &claims, &self.older);
        }
        book.share_pool(&census.blocks, agent_bytes);
        let ledger = book.close(census.millis, mappings.iter().map(|mapping| mapping.resident_bytes).sum());
        let took = started.elapsed();
        self.resting = (took > QUICK).then(|| (started + took * REST_FACTOR, ledger.clone()));
        Some(ledger)
    }
}

/// Who is known to own which addresses. The earlier claim wins.
fn claims(census: &Census, host: &dyn Host, mappings: &[Mapping]) -> Vec<(Owner, RangeSet)> {
    let whole = |area| (area, String::new());
    let stack_under = |top: usize| {
        let mapping = mappings.get(mappings.partition_point(|mapping| mapping.range.end <= top))?;
        Some(mapping.range.start..top.next_multiple_of(PAGE_BYTES))
    };
    let first_stack = mappings.iter().filter(|mapping| mapping.path == "[stack]").map(|mapping| mapping.range.clone());
    let libraries = |is_own: bool| {
        let loaded = imports::loaded();
        let chosen = loaded.iter().filter(|loaded| imports::library(loaded.id).is_own == is_own);
        chosen.map(|loaded| loaded.span.start..loaded.span.end.next_multiple_of(PAGE_BYTES)).collect()
    };
    let ranges_where = |test: fn(&Mapping) -> bool| {
        mappings.iter().filter(|mapping| test(mapping)).map(|mapping| mapping.range.clone()).collect()
    };
    let mut claims = vec![
        (whole(Area::JavaHeap), census.heap.ranges.clone()),
        (
            whole(Area::ThreadStacks),
            system::stack_tops().into_iter().filter_map(stack_under).chain(first_stack).collect(),
        ),
        (whole(Area::Heapmon), libraries(true)),
        ((Area::MappedFiles, LIBRARIES.into()), libraries(false)),
        ((Area::MappedFiles, OTHER_FILES.into()), ranges_where(Mapping::is_file)),
    ];

    let mut mapped = BTreeMap::<LibraryId, Vec<Range<usize>>>::new();
    census
        .pieces
        .iter()
        .for_each(|piece| mapped.entry(piece.reserver.key.library).or_default().push(piece.range.clone()));
    let (runtime, others): (Vec<_>, Vec<_>) = (mapped.into_iter())
        .map(|(id, ranges)| (imports::library(id).name.clone(), ranges))
        .partition(|(name, _)| host.is_runtime_library(name));
    claims.extend(others.into_iter().map(|(name, ranges)| ((Area::Mmap, name), ranges.into_iter().collect())));
    claims.push(((Area::Jvm, CODE_CACHE.into()), ranges_where(|mapping| mapping.is_executable)));
    claims.push(((Area::Jvm, OTHER_JVM_AREAS.into()), runtime.into_iter().flat_map(|(_, ranges)| ranges).collect()));
    claims
}

/// Resident memory that nobody has claimed by address. The allocator's is in it.
#[derive(Default)]
struct Pool {
    bytes: u64,
    in_arenas: u64,
    arenas: Vec<Range<usize>>,
    older_outside_arenas: u64,
}

struct Book {
    residency: Residency,
    lines: BTreeMap<Owner, u64>,
    pool: Pool,
}

impl Book {
    fn enter_mapping(&mut self, mapping: &Mapping, claims: &[(Owner, RangeSet)], older: &RangeSet) {
        let (mut rest, mut rest_bytes) = (vec![mapping.range.clone()], mapping.resident_bytes);
        // The kernel merges neighbours that look alike, so one mapping can have several owners.
        let mut take = |claim: &RangeSet| {
            let parts = claim.take_from(&mut rest);
            let bytes =
                if rest.is_empty() { rest_bytes } else { parts.iter().map(|part| self.residency.bytes(part)).sum() };
            let bytes = bytes.min(rest_bytes);
            rest_bytes -= bytes;
            bytes
        };
        let mut unclaimed_bytes = mapping.resident_bytes;
        for (owner, claim) in claims {
            let bytes = take(claim);
            if bytes > 0 {
                *self.lines.entry(owner.clone()).or_default() += bytes;
                unclaimed_bytes -= bytes;
            }
        }
        self.pool.bytes += unclaimed_bytes;
        if mapping.is_glibc_arena() {
            self.pool.in_arenas += unclaimed_bytes;
            self.pool.arenas.push(mapping.range.clone());
        } else {
            self.pool.older_outside_arenas += take(older);
        }
    }

    /// Each share is bounded both by its own measure and by what is left, so none can swallow the unexplained.
    fn share_pool(&mut self, blocks: &[LiveBlock], agent_bytes: u64) {
        let arenas: RangeSet = self.pool.arenas.iter().cloned().collect();
        let mut by_library = BTreeMap::<LibraryId, f64>::new();
        let (mut asked_bytes, mut in_arenas) = (0.0, 0.0);
        for block in blocks {
            // A page that was never touched is not resident.
            let bytes = self.residency.bytes(&block.range) as f64 * block.weight;
            *by_library.entry(block.library).or_default() += bytes;
            asked_bytes += block.range.len() as f64 * block.weight;
            in_arenas += if arenas.overlap_bytes(&block.range) > 0 { bytes } else { 0.0 };
        }

        let allocator = Allocator::ask();
        let glibc_mapped_bytes = allocator.and_then(|allocator| allocator.glibc_mapped_bytes);
        let mut left = glibc_mapped_bytes.map_or(u64::MAX, |bytes| self.pool.in_arenas + bytes).min(self.pool.bytes);
        let mut given = 0;
        let mut give = |area: Area, name: &str, bytes: u64| {
            let bytes = bytes.min(left);
            (left, given) = (left - bytes, given + bytes);
            *self.lines.entry((area, name.to_owned())).or_default() += bytes;
            left
        };

        let room = give(Area::Heapmon, "", agent_bytes);
        // An estimate that sampling has put above what the allocator has resident is scaled down to that.
        let scale = (room as f64 / by_library.values().sum::<f64>()).min(1.0);
        for (id, bytes) in by_library {
            let library = imports::library(id);
            let (area, name) = if library.is_own { (Area::Heapmon, "") } else { (Area::Malloc, library.name.as_str()) };
            give(area, name, (bytes * scale).ceil() as u64);
        }
        if let Some(allocator) = allocator {
            let spare_in_arenas = self.pool.in_arenas.saturating_sub((in_arenas * scale) as u64);
            give(
                Area::AllocatorFree,
                "",
                allocator.free_bytes.min(glibc_mapped_bytes.map_or(u64::MAX, |_| spare_in_arenas)),
            );
            give(Area::Malloc, UNSAMPLED, allocator.in_use_bytes.saturating_sub(asked_bytes as u64 + agent_bytes));
        }
        self.lines.insert((Area::Older, String::new()), self.pool.older_outside_arenas.min(self.pool.bytes - given));
    }

    fn close(self, millis: u64, resident_bytes: u64) -> Ledger {
        let entered = self.lines.into_iter().filter(|&(_, bytes)| bytes > 0);
        let mut lines: Vec<_> = entered.map(|((area, name), bytes)| LedgerLine { area, name, bytes }).collect();
        lines.sort_by_key(|line| (line.area, Reverse(line.bytes)));
        let unexplained_bytes = resident_bytes - lines.iter().map(|line| line.bytes).sum::<u64>();
        Ledger { millis, resident_bytes, lines, unexplained_bytes }
    }
}
