//! Dates G1's concurrent markings. One proves only what was so at its start, which has no event and no counter.
//!
//! ```text
//!   pauses     young   young: start   young   young   Remark   young   Cleanup
//!   marking    ........┌────────────────────────────────┐.......................
//! ```

use super::counters::Counts;

/// What a thread saw between two pauses.
#[derive(Clone, Copy)]
pub struct Glance {
    pub counts: Counts,
    pub is_marking: bool,
    /// When the first pause since the glance before ended, or any earlier time after that glance.
    pub first_pause_millis: u64,
}

pub struct Markings {
    /// On a release that is not known, the flag must first be seen to fall at a Remark.
    is_flag_proved: bool,
    last: Option<Glance>,
    /// The marking that is under way began no sooner.
    start_millis: Option<u64>,
}

impl Markings {
    pub fn new(is_flag_proved: bool) -> Self {
        Self { is_flag_proved, last: None, start_millis: None }
    }

    /// Returns the start of a marking that has ended since the last glance. A late glance can only make it too early, or
    /// miss it.
    pub fn observe(&mut self, now: Glance) -> Option<u64> {
        let last = self.last.replace(now)?;
        // Remark and Cleanup share a counter, so of any two such pauses one is a Remark.
        let least_pauses = if last.is_marking && !now.is_marking { 1 } else { 2 };
        let has_ended = now.counts.marking >= last.counts.marking + least_pauses;
        self.is_flag_proved |= has_ended && least_pauses == 1;
        let is_abandoned = now.counts.full > last.counts.full;
        let start_millis = if last.is_marking { self.start_millis } else { Some(now.first_pause_millis) };
        self.start_millis = if has_ended || is_abandoned { Some(now.first_pause_millis) } else { start_millis };
        start_millis.filter(|_| has_ended && !is_abandoned && self.is_flag_proved)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn starts(script: &str) -> Vec<u64> {
        starts_by(Markings::new(true), script)
    }

    /// Each letter is a pause, a second after the last: young, start, Remark, Cleanup or full. A dot is a glance.
    fn starts_by(mut markings: Markings, script: &str) -> Vec<u64> {
        let mut counts = Counts { young: 0, full: 0, marking: 0 };
        let (mut now, mut first_pause, mut is_marking, mut starts) = (0, None, false, Vec::new());
        for step in script.chars() {
            match step {
                'y' | 's' => counts.young += 1,
                'R' | 'C' => counts.marking += 1,
                'F' => counts.full += 1,
                _ => {
                    let first_pause_millis = first_pause.take().unwrap_or(now);
                    starts.extend(markings.observe(Glance { counts, is_marking, first_pause_millis }));
                    continue;
                }
            }
            now += 1;
            first_pause.get_or_insert(now);
            is_marking = step == 's' || (is_marking && step == 'y');
        }
        starts
    }

    #[test]
    fn a_marking_is_dated_to_its_start() {
        assert_eq!(starts(".y.s.y.y.R.y.C.y.s.y.R.C."), [2, 9]);
    }

    #[test]
    fn a_flag_that_is_not_known_counts_once_it_has_been_seen_to_work() {
        assert_eq!(starts_by(Markings::new(false), ".ysyRC.s.y.R.C.ysRC."), [6, 10]);
    }

    #[test]
    fn late_glances_never_make_it_later() {
        assert_eq!(starts(".ysyRC."), [1]);
        assert_eq!(starts(".sR.yC.y.sRC."), [6]);
        assert_eq!(starts(".s.R.CsR.yC."), [1, 3]);
        assert_eq!(starts(".s.yRCs.y.R."), [1, 2]);
        assert_eq!(starts("sR.C.s.y.R.yC.s.R."), [4, 9]);
    }

    #[test]
    fn one_that_was_abandoned_or_began_unseen_proves_nothing() {
        assert_eq!(starts(".s.y.F.y.s.R."), [5]);
        assert_eq!(starts("s.y.R.C.s.R."), [5]);
    }
}
