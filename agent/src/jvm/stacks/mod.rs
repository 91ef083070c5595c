//! The one way in which the agent captures a Java stack. docs/safety.md describes the two paths behind it.

mod jvmti_stacks;
mod verifier;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use heapmon_hotspot::Quirks;
use heapmon_hotspot::walker::{self, Fallback, Running, Walker};
use heapmon_model::options::StackMode;
use heapmon_model::profile::{FrameId, StackStats};
use heapmon_sampling::symbols::Symbols;

use super::jni::Jvm;
use super::jvmti::Jvmti;
use jvmti_stacks::{FrameBuffer, JvmtiStacks};
use verifier::Verifier;

/// Shared by all threads that record into one table of symbols. It can be made before the JVM has started.
pub struct StackCapture {
    /// Absent under `stacks=jvmti`.
    walker: Option<Walker>,
    jvmti: JvmtiStacks,
    verifier: Verifier,
    max_depth: usize,
    walked: OwnLine<AtomicU64>,
    fallbacks: [AtomicU64; Fallback::ALL.len()],
}

/// Keeps what every thread writes off the cache lines of what they only read.
#[derive(Default)]
#[repr(align(64))]
struct OwnLine<T>(T);

/// What one capture at a time needs to itself. It is pooled, and passes from thread to thread.
#[derive(Default)]
pub struct StackScratch {
    frames: FrameBuffer,
    reference: Vec<FrameId>,
}

impl StackScratch {
    #[inline]
    pub fn memory_bytes(&self) -> usize {
        self.frames.memory_bytes() + self.reference.capacity() * size_of::<FrameId>()
    }
}

impl StackCapture {
    pub fn new(symbols: Arc<Symbols>, mode: StackMode, max_depth: usize, cap_bytes: usize) -> Self {
        let walker_bytes = if mode == StackMode::Jvmti { 0 } else { cap_bytes / 3 * 2 };
        Self {
            walker: (mode != StackMode::Jvmti).then(|| Walker::new(symbols.clone(), walker_bytes)),
            jvmti: JvmtiStacks::new(symbols.clone(), max_depth, cap_bytes - walker_bytes),
            verifier: Verifier::new(symbols, mode, Quirks::get().is_known),
            max_depth,
            walked: OwnLine::default(),
            fallbacks: Default::default(),
        }
    }

    /// Replaces `stack` with the current thread's frames, innermost first.
    #[inline(always)]
    pub fn capture(&self, jvm: Jvm<'_>, scratch: &mut StackScratch, stack: &mut Vec<FrameId>) {
        stack.clear();
        let walk = match &self.walker {
            Some(walker) => walker.capture(jvm.own_env(), self.max_depth, stack),
            None => Err(Fallback::Off),
        };
        match walk {
            Ok(()) if self.verifier.is_due(self.walked.0.fetch_add(1, Relaxed)) => self.verify(jvm, scratch, stack),
            Ok(()) => {}
            Err(cause) => {
                if cause != Fallback::Off {
                    let failures = self.fallbacks[cause as usize].fetch_add(1, Relaxed) + 1;
                    self.verifier.note_failure(cause, failures, self.walked.0.load(Relaxed));
                }
                // It fails only once the JVM is dying, and the sample then has no frames.
                let _ = self.jvmti.capture(jvm, &mut scratch.frames, stack);
            }
        }
    }

    /// Appends the current thread's frames. Any thread may call it in any state.
    ///
    /// It appends nothing where the walker is not in use. A stack that it cannot follow to the end is marked as cut.
    /// Only for a resumed virtual thread does it call the JVM, if `may_ask` agrees given the innermost frame.
    pub fn capture_in_hook(
        &self,
        jvmti: Jvmti,
        stack: &mut Vec<FrameId>,
        may_ask: impl FnOnce(Jvm<'_>, FrameId, Running) -> bool,
    ) {
        let (start, Some(walker)) = (stack.len(), &self.walker) else { return };
        if walker.capture_in_hook(self.max_depth, stack) == Err(Fallback::FramesInHeap)
            && let Some(&innermost) = stack.get(start)
            && let Some((env, running)) = walker::env_for_hook()
        {
            // SAFETY: the pointer is this thread's, and is used only in a state in which the thread may call the JVM.
            let (jvm, mut whole) = (unsafe { Jvm::new(jvmti, env.cast()) }, Vec::new());
            if may_ask(jvm, innermost, running)
                && !jvm.has_exception()
                && self.jvmti.capture(jvm, &mut FrameBuffer::default(), &mut whole).is_ok()
            {
                stack.splice(start.., whole);
            }
        }
    }

    /// Why every stack comes from `GetStackTrace`, if it does.
    pub fn why_not_walking(&self) -> Option<String> {
        if self.walker.is_some() { walker::why_off() } else { Some("stacks=jvmti was given".to_owned()) }
    }

    pub fn stats(&self) -> StackStats {
        let reason = self.why_not_walking();
        let fallbacks = Fallback::ALL.iter().zip(&self.fallbacks).map(|(cause, count)| (cause, count.load(Relaxed)));
        StackStats {
            path: if reason.is_some() { "jvmti" } else { "walker" }.to_owned(),
            reason: reason.unwrap_or_default(),
            walked: self.walked.0.load(Relaxed),
            fallbacks: fallbacks
                .filter(|&(_, count)| count > 0)
                .map(|(cause, count)| (cause.cause().to_owned(), count))
                .collect(),
            verified: self.verifier.verified(),
            mismatches: self.verifier.mismatches(),
        }
    }

    pub fn memory_bytes(&self) -> usize {
        self.jvmti.memory_bytes() + self.walker.as_ref().map_or(0, Walker::memory_bytes)
    }

    /// Where the two paths disagree, the sample gets the JVM's answer.
    #[inline(never)]
    fn verify(&self, jvm: Jvm<'_>, StackScratch { frames, reference }: &mut StackScratch, stack: &mut Vec<FrameId>) {
        #[cfg(debug_assertions)]
        inject_mistake(stack);
        reference.clear();
        if self.jvmti.capture(jvm, frames, reference).is_ok() && !self.verifier.check(stack, reference) {
            std::mem::swap(stack, reference);
        }
    }
}

/// Lets tests of a debug build prove the comparison.
#[cfg(debug_assertions)]
fn inject_mistake(stack: &mut Vec<FrameId>) {
    static IS_WANTED: std::sync::LazyLock<bool> =
        std::sync::LazyLock::new(|| std::env::var("HEAPMON_WRONG_WALKS").is_ok_and(|value| value == "true"));
    if *IS_WANTED {
        stack.insert(0, heapmon_sampling::symbols::TRUNCATED_FRAME);
    }
}
