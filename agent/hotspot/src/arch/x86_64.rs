//! x86-64.

pub const IS_SUPPORTED: bool = true;
pub const CACHE_LINE_BYTES: usize = 64;

/// Where an interpreted frame keeps its method and bytecode pointer, in words from its exported `last_sp` slot.
pub const METHOD_FROM_LAST_SP: isize = -1;
pub const BYTECODE_FROM_LAST_SP: isize = -6;
/// Where a call leaves the return address and the caller's frame pointer, in words from the caller's stack pointer.
pub const RETURN_ADDRESS_FROM_SP: isize = -1;
pub const SAVED_FP_FROM_SP: isize = -2;
pub const RETURN_ADDRESS_FROM_FP: isize = 1;
pub const UNEXPORTED_SLOTS: &[(&str, isize)] = &[];

#[inline(always)]
pub fn without_signature(return_address: usize) -> usize {
    return_address
}
