//! pprof's string table.

use std::sync::Arc;

use heapmon_model::profile::Labels;

use super::ReadError;
use super::wire::Label;

/// A string table that is being written. pprof wants the empty string first.
pub struct StringsOut<'a> {
    indexes: foldhash::HashMap<&'a str, u64>,
    pub table: Vec<Vec<u8>>,
}

impl Default for StringsOut<'_> {
    fn default() -> Self {
        Self { indexes: [("", 0)].into_iter().collect(), table: vec![Vec::new()] }
    }
}

impl<'a> StringsOut<'a> {
    pub fn index(&mut self, text: &'a str) -> u64 {
        *self.indexes.entry(text).or_insert_with(|| {
            self.table.push(text.into());
            self.table.len() as u64 - 1
        })
    }

    /// For a text that the profile does not hold. It does not look for an equal one.
    pub fn add(&mut self, text: String) -> u64 {
        self.table.push(text.into());
        self.table.len() as u64 - 1
    }
}

/// A string table that has been read.
pub struct StringsIn(Vec<Arc<str>>);

impl StringsIn {
    pub fn new(table: Vec<Vec<u8>>) -> Self {
        Self(table.into_iter().map(|bytes| String::from_utf8_lossy(&bytes).into()).collect())
    }

    pub fn get(&self, index: u64) -> Result<&Arc<str>, ReadError> {
        self.0.get(index as usize).ok_or_else(|| ReadError::damaged(format!("string {index} is missing")))
    }

    /// Those that have a text, and a key that is wanted.
    pub fn labels(&self, labels: &[Label], is_wanted: impl Fn(&str) -> bool) -> Result<Labels, ReadError> {
        let pairs = labels.iter().map(|label| Ok((self.get(label.key)?.clone(), self.get(label.text)?.clone())));
        pairs.filter(|pair| pair.as_ref().map_or(true, |(key, _)| is_wanted(key))).collect()
    }
}
