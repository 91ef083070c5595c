//! The stretch of time that a profile can vouch for.

use heapmon_model::profile::{Kind, Profile, Tracking};

use super::clock::Clock;

/// Native histories have no collections to go by, so they are read at this many even steps.
const NATIVE_CHECKPOINTS: u64 = 64;

pub struct Period {
    pub start_millis: u64,
    /// Births after this are left out of the tests for growth.
    pub end_millis: u64,
    /// What was born up to this time is "in use". It is not before `end_millis`.
    pub in_use_millis: u64,
    /// Whether every survivor born by `end_millis` was reachable then, and that is recent.
    pub is_confirmed: bool,
    /// What was born by this time has been through one collection of the whole heap, however long ago.
    pub whole_heap_millis: Option<u64>,
    /// And through two. What needs two to be freed is gone.
    pub twice_millis: u64,
    /// The traffic if it is known, and the time.
    pub clocks: Vec<Clock>,
    /// Whether any death could have been seen.
    pub has_deaths: bool,
    /// The times at which histories are exact, oldest first.
    pub checkpoints: Vec<Checkpoint>,
}

#[derive(Debug, Clone, Copy)]
pub struct Checkpoint {
    pub millis: u64,
    /// If not, bytes in use include dead old objects.
    pub is_clean: bool,
}

impl Period {
    pub fn of(profile: &Profile, kind: Kind) -> Self {
        match kind {
            Kind::Heap => Self::of_heap(profile),
            Kind::Native => Self::of_native(profile),
            Kind::Classes | Kind::Threads | Kind::Direct => Self::of_resource(profile, kind),
        }
    }

    /// A thread's end is seen at once. A class or a buffer that is garbage stays until the whole heap is collected.
    fn of_resource(profile: &Profile, kind: Kind) -> Self {
        let (heap, now) = (Self::of_heap(profile), profile.meta.duration_millis);
        let checkpoints = Tracking::history_times(now).map(|millis| Checkpoint { millis, is_clean: true }).collect();
        let period = Self { in_use_millis: now, has_deaths: true, checkpoints, ..heap };
        match kind {
            Kind::Threads => {
                Self { end_millis: now, is_confirmed: true, whole_heap_millis: None, twice_millis: now, ..period }
            }
            _ if period.is_confirmed => Self { end_millis: period.end_millis.min(now), ..period },
            _ => Self { end_millis: now, ..period },
        }
    }

    fn of_heap(profile: &Profile) -> Self {
        let meta = &profile.meta;
        let confirmed_millis = meta.whole_heap_millis.filter(|&millis| millis >= meta.duration_millis / 2);
        let in_use_millis = meta.last_collection_millis.unwrap_or(meta.duration_millis);
        Self {
            start_millis: 0,
            end_millis: confirmed_millis.unwrap_or(in_use_millis).min(in_use_millis),
            in_use_millis,
            is_confirmed: confirmed_millis.is_some(),
            whole_heap_millis: meta.whole_heap_millis,
            twice_millis: meta.whole_heap_twice_millis.unwrap_or(u64::MAX),
            clocks: clocks(profile),
            has_deaths: meta.last_collection_millis.is_some(),
            checkpoints: (meta.timeline.iter())
                .map(|point| Checkpoint { millis: point.millis, is_clean: point.whole_heap })
                .collect(),
        }
    }

    /// A free is seen at once. Native tracking can begin later than sampling, and stop earlier.
    fn of_native(profile: &Profile) -> Self {
        let meta = &profile.meta;
        let end_millis = meta.native.as_ref().map_or(meta.duration_millis, |native| native.now.millis);
        let start_millis = meta.native.as_ref().map_or(0, |native| native.started_millis).min(end_millis);
        let checkpoint = |step: u64| Checkpoint {
            millis: end_millis - (end_millis - start_millis) / NATIVE_CHECKPOINTS * (NATIVE_CHECKPOINTS - step),
            is_clean: true,
        };
        Self {
            start_millis,
            end_millis,
            in_use_millis: end_millis,
            is_confirmed: true,
            whole_heap_millis: None,
            twice_millis: end_millis,
            clocks: clocks(profile),
            has_deaths: true,
            checkpoints: (1..=NATIVE_CHECKPOINTS).map(checkpoint).collect(),
        }
    }

    pub fn length_millis(&self) -> u64 {
        self.end_millis - self.start_millis
    }
}

fn clocks(profile: &Profile) -> Vec<Clock> {
    Clock::of_traffic(profile).into_iter().chain([Clock::TIME]).collect()
}
