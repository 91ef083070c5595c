//! A set of small numbers.

use super::array::Array;
use super::budget::Storage;
use crate::error::Result;

pub struct Bits(Array<u64>);

impl Bits {
    /// For numbers below `bound`.
    pub fn new(bound: usize, storage: &Storage) -> Result<Self> {
        Array::zeroed(bound.div_ceil(64), storage).map(Self)
    }

    #[inline]
    pub fn insert(&mut self, number: u32) {
        self.0[number as usize / 64] |= 1 << (number % 64);
    }

    #[inline]
    pub fn contains(&self, number: u32) -> bool {
        self.0[number as usize / 64] >> (number % 64) & 1 == 1
    }
}
