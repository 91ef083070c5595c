//! Native stacks, from the unwind tables that C++ exceptions use: many libraries keep no frame pointers.

use std::ffi::{c_int, c_void};

use crate::libraries::{self, LibraryId, Loaded};
use crate::pass_on::pass_on;

pub const MAX_FRAMES: usize = 64;
const CONTINUE: c_int = 0;
const END_OF_STACK: c_int = 5;

/// A call instruction, by its address in the library's file. It stays meaningful after the library is unloaded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CodeAddress {
    pub library: LibraryId,
    pub offset: u32,
}

pub enum Stack {
    /// Innermost first, up to the first frame of generated code, where the Java stack takes over.
    Program(Vec<CodeAddress>),
    /// The call was made on behalf of heapmon's own library.
    Own(LibraryId),
}

unsafe extern "C" {
    fn _Unwind_Backtrace(step: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int, walk: *mut c_void) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetRegionStart(context: *mut c_void) -> usize;
}

struct Walk<'a> {
    libraries: &'a [Loaded],
    own: Option<LibraryId>,
    frames: Vec<CodeAddress>,
}

impl Walk<'_> {
    fn locate(&self, address: usize) -> Option<CodeAddress> {
        let library = self.libraries.get(self.libraries.partition_point(|library| library.span.end <= address))?;
        let offset = u32::try_from(address.wrapping_sub(library.bias)).ok()?;
        library.span.contains(&address).then_some(CodeAddress { library: library.id, offset })
    }
}

pub fn capture() -> Stack {
    unsafe extern "C" fn step(context: *mut c_void, walk: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes its context, and the pointer that `capture` gave it.
        let (return_address, walk) = unsafe { (_Unwind_GetIP(context), &mut *walk.cast::<Walk<'_>>()) };
        // SAFETY: as above.
        if unsafe { _Unwind_GetRegionStart(context) } == pass_on as *const () as usize {
            return END_OF_STACK;
        }
        let Some(frame) = walk.locate(return_address.wrapping_sub(1)) else { return END_OF_STACK };
        let is_hook = walk.frames.is_empty() && Some(frame.library) == walk.own;
        if !is_hook {
            walk.frames.push(frame);
        }
        if walk.frames.len() < MAX_FRAMES { CONTINUE } else { END_OF_STACK }
    }

    let libraries = libraries::loaded();
    let mut walk = Walk { libraries: &libraries, own: None, frames: Vec::with_capacity(MAX_FRAMES) };
    walk.own = walk.locate(capture as *const () as usize).map(|address| address.library);
    // SAFETY: the walk outlives the call.
    unsafe { _Unwind_Backtrace(step, (&raw mut walk).cast()) };
    // Linked into a program, this code is under every call that the program makes.
    let is_beneath = |&own: &LibraryId| walk.frames.iter().any(|frame| frame.library == own);
    match walk.own.filter(is_beneath).filter(|&own| !libraries::get(own).is_program) {
        Some(own) => Stack::Own(own),
        None => Stack::Program(walk.frames),
    }
}
