//! When to listen to the JVM's errors, and what to keep in mind while not listening.

use std::time::{Duration, Instant};

use heapmon_model::profile::Profile;

/// So many errors in a row are all heard.
const BURST: u32 = 8;
/// After each further one there is a rest, twice as long as the one before.
const FIRST_REST: Duration = Duration::from_secs(2);
/// This long with no error while listening also ends a storm.
const LONGEST_REST: Duration = Duration::from_secs(600);
/// A JVM can take this long to exit after the error that ends it.
const SLOW_EXIT: Duration = Duration::from_secs(60);
/// So that watching takes at most 2% of a core.
const WATCH_REST_FACTOR: u32 = 50;
/// A heap that is fuller by this part than at any look gets one at once. That can happen only a few dozen times.
const FULLER_DIVISOR: u64 = 8;

#[derive(Default)]
pub struct Storm {
    errors: u32,
    /// The last error, or the end of the last rest.
    quiet_since: Option<Instant>,
    rest: Option<Rest>,
}

/// A time in which errors go unheard. It is remembered until one is heard again, or it is too old to matter.
struct Rest {
    until: Instant,
    is_over: bool,
    swept_cycles: u64,
    next_look: Instant,
    most_samples: u64,
    peak: Peak<Profile>,
}

impl Storm {
    /// Counts an error. If this is true, the caller must stop listening.
    pub fn is_one_too_many(&mut self, now: Instant) -> bool {
        // Other threads may have failed at the same moment.
        if self.rest.as_ref().is_some_and(|rest| !rest.is_over) {
            return false;
        }
        let is_new_storm = self.quiet_since.replace(now).is_some_and(|since| now >= since + LONGEST_REST);
        self.errors = if is_new_storm { 1 } else { self.errors.saturating_add(1) };
        self.rest = self.errors.checked_sub(BURST).map(|earlier_rests| Rest {
            until: now + FIRST_REST.saturating_mul(2u32.saturating_pow(earlier_rests)).min(LONGEST_REST),
            is_over: false,
            swept_cycles: 0,
            next_look: now,
            most_samples: 0,
            peak: Peak::default(),
        });
        self.rest.is_some()
    }

    /// If this is true, the caller must listen again.
    pub fn is_time_to_listen(&mut self, now: Instant) -> bool {
        self.rest.take_if(|rest| rest.is_over && now >= rest.until + SLOW_EXIT);
        let Some(rest) = self.rest.as_mut().filter(|rest| !rest.is_over && now >= rest.until) else { return false };
        (rest.is_over, rest.until, self.quiet_since) = (true, now, Some(now));
        true
    }

    /// For errors that are heard regardless: counts one, unless it comes in a rest.
    pub fn admits(&mut self, now: Instant) -> bool {
        self.is_time_to_listen(now);
        let is_resting = self.rest.as_ref().is_some_and(|rest| !rest.is_over);
        self.is_one_too_many(now);
        !is_resting
    }

    pub fn was_deaf_lately(&self, now: Instant) -> bool {
        self.rest.as_ref().is_some_and(|rest| !rest.is_over || now < rest.until + SLOW_EXIT)
    }

    /// During a rest, looks at the heap after each collection, as often as is cheap and as it fills.
    pub fn keep_watch(
        &mut self,
        swept_cycles: u64,
        live_samples: impl FnOnce() -> u64,
        profile: impl FnOnce() -> Profile,
    ) {
        let Some(rest) = self.rest.as_mut().filter(|rest| !rest.is_over && rest.swept_cycles != swept_cycles) else {
            return;
        };
        let (began, samples) = (Instant::now(), live_samples());
        if began >= rest.next_look || samples > rest.most_samples + rest.most_samples / FULLER_DIVISOR {
            rest.most_samples = rest.most_samples.max(samples);
            let cpu_before = crate::support::os::thread_cpu_time();
            rest.look_at(profile());
            let spent = crate::support::os::thread_cpu_time().saturating_sub(cpu_before);
            (rest.swept_cycles, rest.next_look) = (swept_cycles, began + spent * WATCH_REST_FACTOR);
        }
    }

    /// At the JVM's exit: the heap as an error that went unheard would have found it, if there can have been one.
    pub fn last_profile(&mut self, profile: impl FnOnce() -> Profile) -> Option<Profile> {
        let was_deaf = self.was_deaf_lately(Instant::now());
        let mut rest = self.rest.take().filter(|_| was_deaf)?;
        rest.look_at(profile());
        rest.peak.kept
    }
}

impl Rest {
    fn look_at(&mut self, profile: Profile) {
        self.peak.offer(profile.total(profile.in_use_view()).bytes, profile);
    }
}

/// The newest view of the heap, but not of one that has just emptied: an error that unwinds a stack frees what that held.
#[derive(Default)]
struct Peak<T> {
    kept: Option<T>,
    kept_bytes: f64,
    least_bytes_since: f64,
}

impl<T> Peak<T> {
    fn offer(&mut self, bytes: f64, view: T) {
        self.least_bytes_since = self.least_bytes_since.min(bytes);
        let has_fallen = bytes < self.kept_bytes * 0.75;
        let is_filling_again = bytes - self.least_bytes_since >= self.kept_bytes / 8.0;
        if !has_fallen || is_filling_again {
            *self = Self { kept: Some(view), kept_bytes: bytes, least_bytes_since: bytes };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_of_errors_is_heard_a_few_times_an_hour_and_a_later_burst_in_full() {
        let (mut storm, start) = (Storm::default(), Instant::now());
        let (mut is_listening, mut heard) = (true, Vec::new());
        for second in (0..86_400).chain(90_000..90_020) {
            let now = start + Duration::from_secs(second);
            is_listening |= storm.is_time_to_listen(now - Duration::from_secs(if second == 90_000 { 3000 } else { 0 }));
            if is_listening {
                heard.push(second);
                is_listening = !storm.is_one_too_many(now);
            }
            assert_eq!(storm.was_deaf_lately(now), !is_listening);
        }
        assert_eq!(heard[..11], [0, 1, 2, 3, 4, 5, 6, 7, 9, 13, 21]);
        assert_eq!(heard.iter().filter(|second| (43_200..86_400).contains(*second)).count(), 12 * 6);
        assert!((90_000..90_008).all(|second| heard.contains(&second)));
    }

    #[test]
    fn a_heap_that_fills_between_two_looks_gets_more_and_one_that_fills_again_does_not() {
        let mut storm = Storm::default();
        while !storm.is_one_too_many(Instant::now()) {}
        let mut seen = Vec::new();
        for (cycle, samples) in (1..).zip([100, 110, 120, 130, 400, 10, 200, 400, 460]) {
            storm.rest.as_mut().unwrap().next_look = Instant::now() + LONGEST_REST;
            let look = || {
                seen.push(samples);
                Profile::default()
            };
            storm.keep_watch(cycle, || samples, look);
        }
        assert_eq!(seen, [100, 120, 400, 460]);
    }

    #[test]
    fn the_heap_before_a_fall_is_kept_until_it_fills_again() {
        let mut peak = Peak::default();
        for (bytes, kept) in [(10, 10), (64, 64), (60, 60), (2, 60), (3, 60), (20, 20), (30, 30), (1, 30)] {
            peak.offer(f64::from(bytes), bytes);
            assert_eq!(peak.kept, Some(kept));
        }
    }
}
