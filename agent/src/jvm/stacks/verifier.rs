//! Holds the walker's stacks against the JVM's own.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use heapmon_hotspot::walker::{self, Fallback};
use heapmon_model::options::StackMode;
use heapmon_model::profile::FrameId;
use heapmon_sampling::symbols::Symbols;

use crate::support::console::warn;

/// Under `stacks=auto` the first stacks are compared, and then two each time that their number doubles, so the checks go
/// on while the JIT takes the program through its tiers. One check costs as much as a dozen samples.
const FIRST_STACKS: u64 = 8;
const CHECKS_PER_DOUBLING: u64 = 2;
const MAX_STACKS_BETWEEN_CHECKS: u64 = 2048;
/// On a release that is not known, this many are compared at first, and never fewer than one in this many.
const UNKNOWN_RELEASE_STACKS: u64 = 256;
/// So many walks that end in nonsense, if they are the majority, show that frames are not what the walker expects.
const MAX_FAILURES: u64 = 32;

pub struct Verifier {
    symbols: Arc<Symbols>,
    checks_all: bool,
    first_stacks: u64,
    max_spacing: u64,
    verified: AtomicU64,
    mismatches: AtomicU64,
}

impl Verifier {
    pub fn new(symbols: Arc<Symbols>, mode: StackMode, is_known_release: bool) -> Self {
        let checks_all = mode == StackMode::Verify;
        let [first_stacks, max_spacing] =
            if is_known_release { [FIRST_STACKS, MAX_STACKS_BETWEEN_CHECKS] } else { [UNKNOWN_RELEASE_STACKS; 2] };
        Self {
            symbols,
            checks_all,
            first_stacks,
            max_spacing,
            verified: AtomicU64::new(0),
            mismatches: AtomicU64::new(0),
        }
    }

    /// Whether to compare the stack that was walked after this many others.
    #[inline]
    pub fn is_due(&self, number: u64) -> bool {
        let spacing = ((1 << (number | 1).ilog2()) / CHECKS_PER_DOUBLING).clamp(1, self.max_spacing);
        self.checks_all || number < self.first_stacks || number & (spacing - 1) == 0
    }

    /// Says whether two captures of the calling thread's present stack agree, and acts on it if they do not.
    pub fn check(&self, walked: &[FrameId], reference: &[FrameId]) -> bool {
        self.verified.fetch_add(1, Relaxed);
        if walked == reference {
            return true;
        }
        let Some(index) = self.first_difference(walked, reference, &walker::superseded_functions()) else {
            return true;
        };
        let [walked, reference] = [walked, reference].map(|stack| {
            stack.get(index).map_or_else(|| "nothing".to_owned(), |&id| self.symbols.frame(id).to_string())
        });
        let mismatch = format!("at depth {index} of a stack the walker saw {walked} and the JVM {reference}");
        let is_first = self.mismatches.fetch_add(1, Relaxed) == 0;
        if is_first && self.checks_all {
            warn(format_args!("{mismatch}; the stats count further mismatches"));
        } else if is_first {
            warn(format_args!("{mismatch}, so stacks now come from JVMTI, which is slower"));
            walker::turn_off(mismatch);
        }
        false
    }

    /// Hears of a walk that has failed, as `failures` have for this cause, while `walked` have not.
    pub fn note_failure(&self, cause: Fallback, failures: u64, walked: u64) {
        let is_nonsense = matches!(cause, Fallback::BadFrame | Fallback::BadDebugInfo);
        if is_nonsense && !self.checks_all && failures > walked.max(MAX_FAILURES) {
            walker::turn_off(format!("most walks failed: {}", cause.cause()));
        }
    }

    pub fn verified(&self) -> u64 {
        self.verified.load(Relaxed)
    }

    pub fn mismatches(&self) -> u64 {
        self.mismatches.load(Relaxed)
    }

    /// For a method that was redefined while it ran, JVMTI may give the new version's line and file. The walker gives
    /// those of the code that is running.
    fn first_difference(&self, walked: &[FrameId], reference: &[FrameId], superseded: &[Arc<str>]) -> Option<usize> {
        let agree = |ours: FrameId, theirs: FrameId| {
            let function = |id| self.symbols.frame(id).function;
            ours == theirs
                || [ours, theirs].into_iter().any(|id| !self.symbols.has_name(id))
                || superseded.contains(&function(ours)) && function(ours) == function(theirs)
        };
        (0..walked.len().max(reference.len()))
            .find(|&index| !walked.get(index).zip(reference.get(index)).is_some_and(|(&a, &b)| agree(a, b)))
    }
}

#[cfg(test)]
mod tests {
    use heapmon_model::profile::Frame;

    use super::*;

    #[test]
    fn auto_checks_the_first_stacks_and_never_stops_checking() {
        let verifier = Verifier::new(Arc::new(Symbols::new(0)), StackMode::Auto, true);
        let due: Vec<u64> = (0..1_000_000).filter(|&number| verifier.is_due(number)).collect();
        assert_eq!(due[..14], [0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 24, 32, 48]);
        assert_eq!(due.windows(2).map(|pair| pair[1] - pair[0]).max(), Some(MAX_STACKS_BETWEEN_CHECKS));
        assert!(due.len() < 600);
    }

    #[test]
    fn only_a_redefined_method_may_differ_and_only_in_its_place() {
        let symbols = Arc::new(Symbols::new(1 << 20));
        let [old, new, other] = [("A.run", 1), ("A.run", 2), ("B.run", 1)]
            .map(|(function, line)| symbols.intern_frame(Frame::java(function, "", line)));
        let (verifier, redefined) = (Verifier::new(symbols, StackMode::Verify, true), ["A.run".into()]);

        assert_eq!(verifier.first_difference(&[other, old], &[other, new], &[]), Some(1));
        assert_eq!(verifier.first_difference(&[other, old], &[other, new], &redefined), None);
        assert_eq!(verifier.first_difference(&[old], &[other], &redefined), Some(0));
        assert_eq!(verifier.first_difference(&[old], &[old, other], &redefined), Some(1));
    }
}
