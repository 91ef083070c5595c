//! The collection that a user asks for.
//!
//! What has a finalizer, or is the value of a weak key, outlives the collection that finds it dead, and until the next
//! looks just like a leak. So where anything seems to grow, and only there, the heap is collected again.

use std::time::{Duration, Instant};

use heapmon_model::profile::{Kind, Profile};
use heapmon_reports::leaks::Leaks;
use heapmon_reports::report::Query;

use crate::session::Session;

/// Only a collection frees these.
const COLLECTED: [Kind; 3] = [Kind::Heap, Kind::Classes, Kind::Direct];
/// For the program to run its finalizers and to empty its reference queues.
const CLEAN_UP_TIME: Duration = Duration::from_millis(300);
const MAX_REPEATS: u32 = 3;
/// Pauses as long as this are not repeated.
const MAX_TIME: Duration = Duration::from_secs(120);
/// A repeat that leaves more than this share of what seemed to grow is the last.
const SETTLED_SHARE: f64 = 0.9;

/// `collect` collects the whole heap once, or gives a note on why it did not.
pub fn collected_profile(session: &Session, collect: impl Fn() -> Result<(), String>) -> Result<Profile, String> {
    let began = Instant::now();
    collect()?;
    let (mut profile, mut before_bytes) = (session.profile(), f64::INFINITY);
    for repeat in 1..=MAX_REPEATS {
        let growing_bytes = COLLECTED
            .map(|kind| Leaks::of(&profile, profile.held_view(kind), &Query::default()).growing_bytes())
            .iter()
            .sum::<f64>();
        if growing_bytes == 0.0 || growing_bytes > SETTLED_SHARE * before_bytes || began.elapsed() > MAX_TIME {
            break;
        }
        drop(profile);
        std::thread::sleep(CLEAN_UP_TIME * repeat);
        // Without it the verdicts are unconfirmed, and say so.
        let _ = collect();
        (profile, before_bytes) = (session.profile(), growing_bytes);
    }
    Ok(profile)
}
