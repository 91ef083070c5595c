//! This process's own RSS, while its native memory is tracked.

use std::io;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use heapmon_model::native::{FileRange, Owners, RangeSet, RssBreakdown};

use crate::allocator::AllocatorStats;
use crate::breakdown::{Tracked, draw_up};
use crate::files::file_ranges;
use crate::proc_dir::ProcDir;

/// Reading `smaps` holds the kernel's lock on the mappings by turns. In a process so large that a reading takes longer
/// than this, the last one is reused for a multiple of the time that it took.
const QUICK: Duration = Duration::from_millis(250);
const REST_FACTOR: u32 = 100;

#[derive(Default)]
pub struct OwnRss {
    /// What was mapped when tracking began.
    older: RangeSet,
    breakdown: Rested<RssBreakdown>,
    files: Rested<Vec<FileRange>>,
}

impl OwnRss {
    pub fn from_now() -> Self {
        let older = ProcDir::own().maps().into_iter().flatten().map(|mapping| mapping.range).collect();
        Self { older, ..Self::default() }
    }

    pub fn breakdown(&self, owners: Owners) -> io::Result<RssBreakdown> {
        let is_urgent = owners.is_urgent;
        let draw =
            || draw_up(&ProcDir::own(), owners, Some(Tracked { older: &self.older, allocator: AllocatorStats::ask() }));
        if is_urgent { draw() } else { self.breakdown.get(draw) }
    }

    /// By address.
    pub fn file_ranges(&self) -> Vec<FileRange> {
        self.files.get(|| ProcDir::own().smaps().map(file_ranges)).unwrap_or_default()
    }
}

/// A slow reading, and until when it stands.
#[derive(Default)]
struct Rested<T>(Mutex<Option<(Instant, T)>>);

impl<T: Clone> Rested<T> {
    fn get(&self, read: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let (mut resting, started) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        if let Some((_, reading)) = resting.as_ref().filter(|(until, _)| started < *until) {
            return Ok(reading.clone());
        }
        let (reading, took) = (read()?, started.elapsed());
        *resting = (took > QUICK).then(|| (started + took * REST_FACTOR, reading.clone()));
        Ok(reading)
    }
}
