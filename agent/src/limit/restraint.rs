//! Which reports are worth a write, and which a message too. All go to one file.

use std::time::{Duration, Instant};

use super::pace::Reason;

const WRITE_REST: Duration = Duration::from_secs(10);
/// A cause is told once in this time.
const MEMORY: Duration = Duration::from_secs(86_400);
/// After this many causes, only a descent tells of another.
const MOST_CAUSES: usize = 3;

#[derive(Default)]
pub struct Restraint {
    written: Option<Instant>,
    told: Vec<(Instant, String)>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Outlet {
    None,
    File,
    FileAndMessage,
}

impl Restraint {
    pub fn outlet(&mut self, now: Instant, reason: Reason, cause: &str) -> Outlet {
        self.told.retain(|&(at, _)| now < at + MEMORY);
        let may_tell = reason == Reason::Descent || reason == Reason::Swing && self.told.len() < MOST_CAUSES;
        let outlet = if may_tell && self.told.iter().all(|(_, told)| told != cause) {
            self.told.push((now, cause.to_owned()));
            Outlet::FileAndMessage
        } else if reason != Reason::Swing || self.written.is_none_or(|at| now >= at + WRITE_REST) {
            Outlet::File
        } else {
            return Outlet::None;
        };
        self.written = Some(now);
        outlet
    }
}

#[test]
fn each_cause_is_told_once_and_the_last_descent_is_never_silenced() {
    use {Outlet::*, Reason::*};
    let (mut restraint, start) = (Restraint::default(), Instant::now());
    for (second, reason, cause, expected) in [
        (0, Descent, "a", FileAndMessage),
        (1, Descent, "a", File),
        (2, Swing, "a", None),
        (3, Swing, "b", FileAndMessage),
        (70, Refresh, "c", File),
        (71, Swing, "c", FileAndMessage),
        (72, Swing, "d", None),
        (90, Swing, "d", File),
        (91, Descent, "d", FileAndMessage),
        (90_000, Swing, "a", FileAndMessage),
    ] {
        assert_eq!(restraint.outlet(start + Duration::from_secs(second), reason, cause), expected, "at {second}");
    }
}
