//! The process's one JVM as the walker sees it, and the switch that all walkers obey.

use std::ffi::c_void;
use std::sync::OnceLock;

use super::code_cache::{CodeCache, CodeCacheLayout};
use super::exports::Exports;
use super::frames::{FrameLayout, JavaFrame};
use super::method::{Method, Methods};
use super::nmethod::NMethod;
use super::thread::{OwnEnv, Threads};
use super::{Fallback, Unsupported};
use crate::memory::read;

static JVM: OnceLock<Result<Jvm, Unsupported>> = OnceLock::new();
static WHY_TURNED_OFF: OnceLock<String> = OnceLock::new();

/// Lets every `Walker` work, if this JVM is one that the walker knows. May be called in `Agent_OnLoad`.
///
/// # Safety
/// `java_vm` must be the process's `JavaVM*`.
pub unsafe fn connect(java_vm: *mut c_void) {
    // SAFETY: the caller's promise.
    JVM.get_or_init(|| unsafe { Jvm::new(java_vm.expose_provenance()) });
}

/// Makes every `Walker` give `Fallback::Off` for the rest of the process's life.
pub fn turn_off(reason: String) {
    WHY_TURNED_OFF.get_or_init(|| reason);
}

/// Why walkers give `Fallback::Off`, if they do.
pub fn why_off() -> Option<String> {
    match JVM.get().unwrap_or(&Err(Unsupported::NotHotSpot)) {
        Ok(_) => WHY_TURNED_OFF.get().cloned(),
        Err(unsupported) => Some(unsupported.to_string()),
    }
}

/// The address of the calling thread's `JavaThread`, while walkers work.
#[inline]
pub fn current_java_thread() -> Option<usize> {
    Jvm::get().ok()?.threads.java_thread()
}

/// The same, without asking the JVM.
#[inline(always)]
pub fn java_thread_of(env: OwnEnv<'_>) -> Option<usize> {
    Jvm::get().ok()?.threads.thread_of(env)
}

pub struct Jvm {
    threads: Threads,
    frames: FrameLayout,
    methods: Methods,
    code_cache_layout: CodeCacheLayout,
    code_cache: OnceLock<Option<CodeCache>>,
}

impl Jvm {
    /// # Safety
    /// As for `connect`.
    unsafe fn new(java_vm: usize) -> Result<Self, Unsupported> {
        let exports = Exports::get()?;
        Ok(Self {
            // SAFETY: the caller's promise.
            threads: unsafe { Threads::new(exports, java_vm) }?,
            frames: FrameLayout::new(exports)?,
            methods: Methods::new(exports)?,
            code_cache_layout: CodeCacheLayout::new(exports)?,
            code_cache: OnceLock::new(),
        })
    }

    #[inline]
    pub fn get() -> Result<&'static Self, Fallback> {
        match JVM.get() {
            Some(Ok(jvm)) if WHY_TURNED_OFF.get().is_none() => Ok(jvm),
            _ => Err(Fallback::Off),
        }
    }

    /// Shows `visit` the calling thread's Java frames. See `FrameLayout::walk`.
    #[inline(always)]
    pub fn walk(
        &self,
        env: Option<OwnEnv<'_>>,
        expect: impl Fn(usize),
        visit: impl FnMut(JavaFrame, usize) -> Result<bool, Fallback>,
    ) -> Result<(), Fallback> {
        let (stack, anchor) = self.threads.current(env)?;
        // SAFETY: the anchor is a part of this thread's `JavaThread`, and all its fields are words.
        let Some(last) = self.frames.last_frame(&stack, |field| Ok(unsafe { read(anchor + field) }))? else {
            return Ok(());
        };
        // SAFETY: this thread has a Java frame.
        let code_cache = self.code_cache.get_or_init(|| unsafe { self.code_cache_layout.load() });
        self.frames.walk(code_cache.as_ref().ok_or(Fallback::UnknownCode)?, &stack, last, expect, visit)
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
