//! This process's own RSS, of which more can be known than of another's: its allocator can be asked.

use std::io;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use heapmon_model::native::{Owners, RangeSet, RssBreakdown};

use crate::allocator::AllocatorStats;
use crate::breakdown::Tally;
use crate::proc_dir::ProcDir;

/// A breakdown holds the kernel's and the allocator's locks in turn. In a process so large that it takes longer than
/// this, the last one is reused for a multiple of the time that it took.
const QUICK: Duration = Duration::from_millis(250);
const REST_FACTOR: u32 = 100;

#[derive(Default)]
pub struct OwnRss {
    /// What was mapped when tracking began.
    older: RangeSet,
    resting: Mutex<Option<(Instant, RssBreakdown)>>,
}

impl OwnRss {
    pub fn from_now() -> Self {
        let older = ProcDir::own().maps().into_iter().flatten().map(|mapping| mapping.range).collect();
        Self { older, ..Self::default() }
    }

    pub fn breakdown(&self, mut owners: Owners) -> io::Result<RssBreakdown> {
        let (mut resting, started) = (self.resting.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        if let Some((_, breakdown)) = resting.as_ref().filter(|(until, _)| started < *until) {
            return Ok(breakdown.clone());
        }
        let mut tally = Tally::of_mappings(&ProcDir::own(), &mut owners, &self.older)?;
        tally.share_unclaimed(&owners, AllocatorStats::ask());
        let (breakdown, took) = (tally.finish(owners.millis), started.elapsed());
        *resting = (took > QUICK).then(|| (started + took * REST_FACTOR, breakdown.clone()));
        Ok(breakdown)
    }
}
