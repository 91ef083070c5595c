//! A CPU without a port. Nothing that depends on frames or on the order of memory accesses runs here.

pub const IS_SUPPORTED: bool = false;
pub const CACHE_LINE_BYTES: usize = 64;

pub const METHOD_FROM_LAST_SP: isize = 0;
pub const BYTECODE_FROM_LAST_SP: isize = 0;
pub const RETURN_ADDRESS_FROM_SP: isize = 0;
pub const SAVED_FP_FROM_SP: isize = 0;
pub const RETURN_ADDRESS_FROM_FP: isize = 0;
pub const UNEXPORTED_SLOTS: &[(&str, isize)] = &[];

pub fn without_signature(return_address: usize) -> usize {
    return_address
}
