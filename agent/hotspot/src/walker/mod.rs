//! Captures the calling thread's Java stack without the JVM's help. docs/safety.md says why that is safe.

mod code_cache;
mod decoder;
mod fallback;
mod frame_reader;
mod frames;
mod lookahead;
mod method;
mod nmethod;
mod stack;
mod stream;

use std::sync::Arc;

use heapmon_model::profile::FrameId;
use heapmon_sampling::symbols::{Symbols, TRUNCATED_FRAME};

use crate::flags::bool_flag;
use crate::quirks::Quirks;
use crate::thread::{JavaThread, OwnEnv};
use decoder::{Decoder, Roles};
pub use fallback::Fallback;
use frame_reader::FrameReader;
pub use frame_reader::{turn_off, why_off};
pub use stack::Running;

/// Works until `turn_off`.
///
/// Any thread may use it in any state. For frames seen before it takes no lock, and allocates only to grow the caller's
/// buffer. For a new frame it allocates and locks `Symbols`. It has no thread-local state.
pub struct Walker {
    decoder: Decoder,
}

impl Walker {
    /// The cache is allocated at the first capture.
    pub fn new(symbols: Arc<Symbols>, budget_bytes: usize) -> Self {
        // Not left to the first capture, which may be in a malloc hook.
        let _ = FrameReader::get();
        Self { decoder: Decoder::new(symbols, budget_bytes) }
    }

    pub fn memory_bytes(&self) -> usize {
        self.decoder.memory_bytes()
    }

    /// Appends what `GetStackTrace` would give, innermost first, or on failure nothing.
    /// A stack of more than `max_depth` frames is cut to that many, and `TRUNCATED_FRAME` follows them.
    #[inline(always)]
    pub fn capture(&self, env: OwnEnv<'_>, max_depth: usize, frames: &mut Vec<FrameId>) -> Result<(), Fallback> {
        let start = frames.len();
        self.append(JavaThread::of(env), max_depth, frames).inspect_err(|_| frames.truncate(start))
    }

    /// Like `capture`, for callers with nothing to fall back on, such as a malloc hook. Where the walk cannot go on,
    /// the frames so far are kept and `TRUNCATED_FRAME` follows them. Appends nothing if there are none.
    pub fn capture_in_hook(&self, max_depth: usize, frames: &mut Vec<FrameId>) -> Result<(), Fallback> {
        let start = frames.len();
        let walk = JavaThread::with_current(|thread| self.append(thread, max_depth, frames));
        if walk.is_err() && frames.len() > start {
            frames.truncate(start.saturating_add(max_depth));
            frames.push(TRUNCATED_FRAME);
        }
        walk
    }

    #[inline(always)]
    fn append(
        &self,
        thread: Option<JavaThread<'_>>,
        max_depth: usize,
        frames: &mut Vec<FrameId>,
    ) -> Result<(), Fallback> {
        let jvm = FrameReader::get()?;
        let limit = frames.len().saturating_add(max_depth);
        let (decoding, mut seen) = (self.decoder.begin(jvm), Roles::default());
        jvm.walk(
            thread,
            |pc| decoding.expect(pc),
            #[inline(always)]
            |frame, times| {
                let start = frames.len();
                seen.add(decoding.append(frame, frames)?);
                if seen.enters_continuation() {
                    // A virtual thread's stack ends here. What follows is its carrier's.
                    frames.truncate(start);
                    return if seen.starts_virtual_thread() { Ok(false) } else { Err(Fallback::Continuation) };
                }
                if times > 1 {
                    repeat(frames, start, times, limit.saturating_add(1));
                }
                Ok(frames.len() <= limit)
            },
        )?;
        if frames.len() > limit {
            frames.truncate(limit);
            frames.push(TRUNCATED_FRAME);
        }
        Ok(())
    }
}

/// Makes the frames from `start` on occur `times` times, but adds none beyond a length of `max_length`.
#[inline]
fn repeat(frames: &mut Vec<FrameId>, start: usize, times: usize, max_length: usize) {
    let end = max_length.min(start + (frames.len() - start) * times);
    while frames.len() < end {
        frames.extend_from_within(start..frames.len().min(start + end - frames.len()));
    }
}

/// The calling thread's `JNIEnv`, if its state may allow a call to the JVM.
///
/// In [`Running::JvmCode`] only `Unsafe`'s allocators may make one: see `Quirks::allocates_for_unsafe_in_jvm`.
pub fn env_for_hook() -> Option<(*mut std::ffi::c_void, Running)> {
    // A debug build of the JVM asserts the state in which a call begins.
    let allows_jvm_code = || Quirks::get().allocates_for_unsafe_in_jvm && bool_flag("ZapResourceArea") != Some(true);
    let jvm = FrameReader::get().ok()?;
    JavaThread::with_current(|thread| {
        let running = jvm.running(thread?).filter(|&running| running == Running::NativeCode || allows_jvm_code())?;
        Some((thread?.env(), running))
    })
}

/// The functions in which the calling thread still runs a version that a redefinition has replaced.
pub fn superseded_functions() -> Vec<Arc<str>> {
    let mut functions = Vec::new();
    if let Ok(jvm) = FrameReader::get() {
        // A walk that ends early has still seen every frame that `capture` can give.
        let _ = JavaThread::with_current(|thread| {
            jvm.walk(
                thread,
                |_| (),
                |frame, _| {
                    jvm.scopes(frame, |method, bci| {
                        if method.is_superseded() {
                            functions.push(method.location(bci)?.to_frame().function);
                        }
                        Some(())
                    })?;
                    Ok(true)
                },
            )
        });
    }
    functions
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exports::Unsupported;

    #[test]
    fn recursion_repeats_whole_frames_up_to_the_limit() {
        for (times, max_length, expected) in [(3, 99, &[9, 1, 2, 1, 2, 1, 2][..]), (50, 4, &[9, 1, 2, 1])] {
            let mut frames = [9, 1, 2].map(FrameId).to_vec();
            repeat(&mut frames, 1, times, max_length);
            assert_eq!(frames.iter().map(|id| id.0).collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn without_a_jvm_it_says_why_and_captures_nothing() {
        assert!([Unsupported::NotHotSpot, Unsupported::Platform].map(|why| Some(why.to_string())).contains(&why_off()));

        let (walker, mut frames) = (Walker::new(Arc::new(Symbols::new(0)), 1 << 20), Vec::new());
        assert_eq!(walker.append(None, 10, &mut frames), Err(Fallback::Off));
        assert_eq!(walker.capture_in_hook(10, &mut frames), Err(Fallback::Off));
        assert_eq!((frames.len(), walker.memory_bytes()), (0, 0));
    }
}
