//! What all walkers share: how this JVM's frames are read, and the switch that turns that off.

use std::sync::{LazyLock, OnceLock};

use super::code_cache::{CodeCache, CodeCacheLayout};
use super::fallback::Fallback;
use super::frames::{FrameLayout, JavaFrame};
use super::method::{Method, Methods};
use super::nmethod::NMethod;
use super::stack::{Running, ThreadLayout};
use crate::exports::{Exports, Unsupported};
use crate::memory::read;
use crate::thread::JavaThread;

static READER: LazyLock<Result<FrameReader, Unsupported>> = LazyLock::new(FrameReader::new);
static WHY_TURNED_OFF: OnceLock<String> = OnceLock::new();

/// Makes every `Walker` give `Fallback::Off` for the rest of the process's life.
pub fn turn_off(reason: String) {
    WHY_TURNED_OFF.get_or_init(|| reason);
}

/// Why walkers give `Fallback::Off`, if they do.
pub fn why_off() -> Option<String> {
    READER.as_ref().map_or_else(|unsupported| Some(unsupported.to_string()), |_| WHY_TURNED_OFF.get().cloned())
}

pub struct FrameReader {
    threads: ThreadLayout,
    frames: FrameLayout,
    methods: Methods,
    code_cache_layout: CodeCacheLayout,
    code_cache: OnceLock<Option<CodeCache>>,
}

impl FrameReader {
    fn new() -> Result<Self, Unsupported> {
        let exports = Exports::get()?;
        Ok(Self {
            threads: ThreadLayout::new(exports)?,
            frames: FrameLayout::new(exports)?,
            methods: Methods::new(exports)?,
            code_cache_layout: CodeCacheLayout::new(exports)?,
            code_cache: OnceLock::new(),
        })
    }

    #[inline]
    pub fn get() -> Result<&'static Self, Fallback> {
        match &*READER {
            Ok(reader) if WHY_TURNED_OFF.get().is_none() => Ok(reader),
            _ => Err(Fallback::Off),
        }
    }

    /// Shows `visit` the calling thread's Java frames. See `FrameLayout::walk`.
    #[inline(always)]
    pub fn walk(
        &self,
        thread: Option<JavaThread<'_>>,
        expect: impl Fn(usize),
        visit: impl FnMut(JavaFrame, usize) -> Result<bool, Fallback>,
    ) -> Result<(), Fallback> {
        let (stack, anchor) = self.threads.stack_of(thread.ok_or(Fallback::NoJavaThread)?)?;
        // SAFETY: the anchor is a part of this thread's `JavaThread`, and all its fields are words.
        let Some(last) = self.frames.last_frame(&stack, |field| Ok(unsafe { read(anchor + field) }))? else {
            return Ok(());
        };
        // SAFETY: this thread has a Java frame.
        let Some(code_cache) = self.code_cache.get_or_init(|| unsafe { self.code_cache_layout.load() }) else {
            turn_off(Unsupported::Unproved("the interpreter's code").to_string());
            return Err(Fallback::Off);
        };
        self.frames.walk(code_cache, &stack, last, expect, visit)
    }

    pub fn running(&self, thread: JavaThread<'_>) -> Option<Running> {
        self.threads.running(thread)
    }

    #[inline(always)]
    pub fn compile_id(&self, code: NMethod) -> u32 {
        self.frames.nmethods.compile_id(code)
    }

    /// Shows `visit` each method that is active in a frame that `walk` is showing, and its bci, innermost first.
    pub fn scopes(&self, frame: JavaFrame, mut visit: impl FnMut(Method, u32) -> Option<()>) -> Result<(), Fallback> {
        // SAFETY: only given the methods of `frame`, which is on this thread's stack.
        let method_at = |address| unsafe { self.methods.at(address) };
        let nmethods = &self.frames.nmethods;
        let mut decode = || match frame {
            JavaFrame::Interpreted { method, bytecode } => {
                let method = method_at(method)?;
                let bci = method.bci_of(bytecode)?;
                visit(method, bci)
            }
            JavaFrame::Compiled { code, pc } => match method_at(nmethods.method(code)?)? {
                wrapped if wrapped.is_native => visit(wrapped, 0),
                _ => nmethods.scopes(code, pc, |method, bci| visit(method_at(method)?, bci)),
            },
        };
        decode().ok_or(Fallback::BadDebugInfo)
    }
}
