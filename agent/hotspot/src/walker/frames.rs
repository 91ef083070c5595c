//! Steps through the physical frames of the calling thread.
//!
//! The thread may be in native code, where safepoints go on round it. They leave its frames where they are and keep
//! the code and methods of those frames alive. The one change that matters is deoptimisation: see `NMethods::call_site`.

use super::code_cache::CodeCache;
use super::fallback::Fallback;
use super::lookahead::look_ahead;
use super::nmethod::{NMethod, NMethods};
use super::stack::Stack;
use crate::arch::{
    BYTECODE_FROM_LAST_SP, METHOD_FROM_LAST_SP, RETURN_ADDRESS_FROM_FP, RETURN_ADDRESS_FROM_SP, SAVED_FP_FROM_SP,
    UNEXPORTED_SLOTS,
};
use crate::exports::{Exports, Unsupported};
use crate::memory::{IntField, WORD, c_string, follow, read};

/// Keeps the search for the end of a recursion from going far beyond the depth at which the stack is cut.
const MAX_RUN: usize = 256;
/// How the name of the continuation stubs starts: on JDK 19 and 20, and later. The only one of them that is ever returned
/// to is the barrier that fetches more frames.
const CONTINUATION_STUBS: [&[u8]; 2] = [b"StubRoutines (3)", b"StubRoutines (continuation"];

#[derive(Clone, Copy)]
pub enum JavaFrame {
    Interpreted { method: usize, bytecode: usize },
    Compiled { code: NMethod, pc: usize },
}

pub struct FrameLayout {
    anchor_sp: usize,
    anchor_pc: usize,
    anchor_fp: usize,
    call_wrapper_slot: isize,
    call_wrapper_anchor: usize,
    sender_sp_slot: isize,
    last_sp_slot: isize,
    blob_name: usize,
    blob_frame_words: usize,
    upcalls: Option<UpcallLayout>,
    /// Where releases after 25 keep the address of the barrier.
    return_barrier: Option<usize>,
    pub nmethods: NMethods,
}

/// The stubs through which foreign functions call Java code. Exported from JDK 24.
struct UpcallLayout {
    frame_data: IntField,
    anchor: usize,
}

impl FrameLayout {
    pub fn new(exports: Exports) -> Result<Self, Unsupported> {
        let unexported = |name| UNEXPORTED_SLOTS.iter().find(|slot| slot.0 == name).map(|slot| slot.1);
        let slot =
            |name| exports.constant(&[name]).map(|words| words as isize).or_else(|why| unexported(name).ok_or(why));
        Ok(Self {
            anchor_sp: exports.offset(&["JavaFrameAnchor::_last_Java_sp"])?,
            anchor_pc: exports.offset(&["JavaFrameAnchor::_last_Java_pc"])?,
            anchor_fp: exports.offset(&["JavaFrameAnchor::_last_Java_fp"])?,
            call_wrapper_slot: slot("frame::entry_frame_call_wrapper_offset")?,
            call_wrapper_anchor: exports.offset(&["JavaCallWrapper::_anchor"])?,
            sender_sp_slot: slot("frame::interpreter_frame_sender_sp_offset")?,
            last_sp_slot: slot("frame::interpreter_frame_last_sp_offset")?,
            blob_name: exports.offset(&["CodeBlob::_name"])?,
            blob_frame_words: exports.offset(&["CodeBlob::_frame_size"])?,
            upcalls: UpcallLayout::new(exports).ok(),
            return_barrier: exports.address(&["StubRoutines::_cont_returnBarrier"]).ok(),
            nmethods: NMethods::new(exports)?,
        })
    }

    /// The last Java frame that an anchor records, if any.
    #[inline(always)]
    pub fn last_frame(
        &self,
        stack: &Stack,
        anchor_field: impl Fn(usize) -> Result<usize, Fallback>,
    ) -> Result<Option<Registers>, Fallback> {
        let sp = anchor_field(self.anchor_sp)?;
        if sp == 0 {
            return Ok(None);
        }
        let pc = match anchor_field(self.anchor_pc)? {
            0 => stack.return_address(sp, RETURN_ADDRESS_FROM_SP)?,
            pc => pc,
        };
        Ok(Some(Registers { sp, fp: anchor_field(self.anchor_fp)?, pc }))
    }

    /// Shows `visit` each Java frame from `frame` outwards and how many times in a row it occurs, until it
    /// returns false.
    /// `expect` hears of likely return addresses ahead of time.
    #[inline(always)]
    pub fn walk(
        &self,
        code_cache: &CodeCache,
        stack: &Stack,
        mut frame: Registers,
        expect: impl Fn(usize),
        mut visit: impl FnMut(JavaFrame, usize) -> Result<bool, Fallback>,
    ) -> Result<(), Fallback> {
        let (mut looked_up_to, mut last_place) = (0, 0);
        loop {
            let Registers { sp, fp, pc } = frame;
            let (is_interpreted, is_entry) = (code_cache.interpreter.contains(&pc), pc == code_cache.call_stub_return);
            // Each step must lead outwards. On arm64 the stack pointer of these two can lie within their callee's frame.
            let place = if is_interpreted || is_entry { fp } else { sp };
            if place <= std::mem::replace(&mut last_place, place) {
                return Err(Fallback::BadFrame);
            }
            let caller = if is_interpreted {
                let method = stack.slot(fp, self.last_sp_slot + METHOD_FROM_LAST_SP)?;
                let bytecode = stack.slot(fp, self.last_sp_slot + BYTECODE_FROM_LAST_SP)?;
                if !visit(JavaFrame::Interpreted { method, bytecode }, 1)? {
                    return Ok(());
                }
                Some(Registers {
                    sp: stack.slot(fp, self.sender_sp_slot)?,
                    fp: stack.word(fp)?,
                    pc: stack.return_address(fp, RETURN_ADDRESS_FROM_FP)?,
                })
            } else if is_entry {
                let call_wrapper = stack.slot(fp, self.call_wrapper_slot)?;
                self.frame_before_upcall(stack, call_wrapper.wrapping_add(self.call_wrapper_anchor))?
            } else {
                if sp > looked_up_to {
                    looked_up_to = look_ahead(code_cache, stack, sp, &expect);
                }
                let blob = code_cache.blob_at(pc).ok_or(Fallback::UnknownCode)?;
                // SAFETY: the blob was found in the code cache, and this thread has a frame of it.
                let (code, words) = unsafe { (self.nmethods.at(blob), read::<i32>(blob + self.blob_frame_words)) };
                let frame_bytes = usize::try_from(words).unwrap_or(0) * WORD;
                let mut caller_sp = sp.wrapping_add(frame_bytes);
                if let Some(code) = code {
                    let call_site = self.nmethods.call_site(code, stack, sp, pc)?;
                    let mut times = 1;
                    // Recursion. Deoptimised frames return to one address from different call sites, so they do not count.
                    while call_site == pc
                        && frame_bytes > 0
                        && times < MAX_RUN
                        && stack.return_address(caller_sp, RETURN_ADDRESS_FROM_SP) == Ok(pc)
                    {
                        caller_sp += frame_bytes;
                        times += 1;
                    }
                    if !visit(JavaFrame::Compiled { code, pc: call_site }, times)? {
                        return Ok(());
                    }
                }
                if frame_bytes > 0 {
                    Some(Registers {
                        sp: caller_sp,
                        fp: stack.slot(caller_sp, SAVED_FP_FROM_SP)?,
                        pc: stack.return_address(caller_sp, RETURN_ADDRESS_FROM_SP)?,
                    })
                } else {
                    // SAFETY: as above.
                    unsafe { self.caller_of_unsized(blob, stack, frame)? }
                }
            };
            let Some(caller) = caller else { return Ok(()) };
            frame = caller;
        }
    }

    /// Native frames are skipped: a call into Java saves the thread's anchor on the stack.
    #[inline(always)]
    fn frame_before_upcall(&self, stack: &Stack, anchor: usize) -> Result<Option<Registers>, Fallback> {
        self.last_frame(stack, |field| stack.word(anchor.wrapping_add(field)))
    }

    /// # Safety
    /// `blob` must be a live `CodeBlob`.
    #[cold]
    unsafe fn caller_of_unsized(
        &self,
        blob: usize,
        stack: &Stack,
        frame: Registers,
    ) -> Result<Option<Registers>, Fallback> {
        // SAFETY: the caller's promise. A blob's name lives as long as the blob.
        unsafe {
            let name = follow(blob + self.blob_name).map_or(&[][..], |name| c_string(name));
            if let Some(upcalls) = &self.upcalls
                && name.starts_with(b"upcall_stub")
            {
                let frame_data = frame.sp.wrapping_add(upcalls.frame_data.read(blob) as usize);
                return self.frame_before_upcall(stack, frame_data.wrapping_add(upcalls.anchor));
            }
            let is_barrier = self.return_barrier.is_some_and(|field| read::<usize>(field) == frame.pc)
                || CONTINUATION_STUBS.iter().any(|start| name.starts_with(start));
            Err(if is_barrier { Fallback::FramesInHeap } else { Fallback::UnknownCode })
        }
    }
}

impl UpcallLayout {
    fn new(exports: Exports) -> Result<Self, Unsupported> {
        Ok(Self {
            frame_data: exports.int_field(&["UpcallStub::_frame_data_offset"])?,
            anchor: exports.offset(&["UpcallStub::FrameData::jfa"])?,
        })
    }
}

#[derive(Clone, Copy)]
pub struct Registers {
    /// As it was when the frame made its call, before an adapter or the interpreter made room below it.
    sp: usize,
    fp: usize,
    pc: usize,
}
