//! An array that grows.

use std::ops::{Deref, DerefMut};

use super::array::{Array, Word};
use super::budget::Storage;
use crate::error::Result;

pub struct List<T: Word> {
    array: Array<T>,
    len: usize,
    storage: Storage,
}

impl<T: Word> List<T> {
    pub fn with_capacity(capacity: usize, storage: &Storage) -> Result<Self> {
        Ok(Self { array: Array::zeroed(capacity, storage)?, len: 0, storage: storage.clone() })
    }

    #[inline]
    pub fn push(&mut self, value: T) -> Result<()> {
        if self.len == self.array.len() {
            self.grow(1)?;
        }
        self.array[self.len] = value;
        self.len += 1;
        Ok(())
    }

    pub fn extend(&mut self, values: &[T]) -> Result<()> {
        if self.len + values.len() > self.array.len() {
            self.grow(values.len())?;
        }
        self.array[self.len..][..values.len()].copy_from_slice(values);
        self.len += values.len();
        Ok(())
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    #[cold]
    fn grow(&mut self, more: usize) -> Result<()> {
        let mut larger = Array::zeroed((self.len + more) * 2, &self.storage)?;
        larger[..self.len].copy_from_slice(self);
        self.array = larger;
        Ok(())
    }
}

impl<T: Word> Deref for List<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.array[..self.len]
    }
}

impl<T: Word> DerefMut for List<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.array[..self.len]
    }
}
