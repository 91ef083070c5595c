//! arm64. Its frames are like those of x86-64, whose file explains the names.

pub const IS_SUPPORTED: bool = true;
pub const CACHE_LINE_BYTES: usize = 64;

pub const METHOD_FROM_LAST_SP: isize = -1;
/// An interpreted frame has one more slot here: padding, or in later releases the extended stack pointer.
pub const BYTECODE_FROM_LAST_SP: isize = -7;
pub const RETURN_ADDRESS_FROM_SP: isize = -1;
pub const SAVED_FP_FROM_SP: isize = -2;
pub const RETURN_ADDRESS_FROM_FP: isize = 1;
/// Places in words from the frame pointer, under the names with which x86-64 exports them.
pub const UNEXPORTED_SLOTS: &[(&str, isize)] = &[
    ("frame::interpreter_frame_sender_sp_offset", -1),
    ("frame::interpreter_frame_last_sp_offset", -2),
    ("frame::entry_frame_call_wrapper_offset", -8),
];

/// Under `-XX:UseBranchProtection` a saved return address is signed in its high bits. How many depends on the kernel.
#[inline(always)]
pub fn without_signature(mut return_address: usize) -> usize {
    // SAFETY: this is XPACLRI, which changes only the link register. A processor that cannot sign ignores it.
    unsafe { std::arch::asm!("hint #7", inout("lr") return_address, options(pure, nomem, nostack, preserves_flags)) };
    return_address
}
