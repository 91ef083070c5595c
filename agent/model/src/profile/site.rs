//! A stack, a class and labels, with all that is known of what was allocated there.

use std::sync::Arc;

use super::frame::FrameId;
use super::kind::Kind;
use super::labels::Labels;
use super::lifetimes::Lifetimes;
use super::view::View;
use crate::estimate::Estimate;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Site {
    /// Innermost first. It may be empty.
    pub stack: Vec<FrameId>,
    /// Such as `byte[]`. For native memory, the kind of call, such as `malloc`. For classes, their loader's
    /// class, and for threads their name with `#` for each number.
    pub class: Arc<str>,
    /// Those of the scopes that its threads were in, and the run's fixed ones.
    pub labels: Labels,
    /// At most one for each view and thread name. All are of one [`Kind`].
    pub rows: Vec<Row>,
    /// The samples that are live, oldest first. For a mapped file, these and the history are of what is mapped.
    pub survivors: Vec<Survivor>,
    /// Bytes in use over time, oldest first. They were zero before the first point, and each holds until the next.
    pub history: Vec<HistoryPoint>,
    /// The time and size of each of the latest large objects that was clearly larger than all before it. Oldest first.
    pub record_sizes: Vec<HistoryPoint>,
    pub lifetimes: Option<Box<Lifetimes>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    pub view: View,
    /// Empty when unknown.
    pub thread: Arc<str>,
    pub estimate: Estimate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Survivor {
    pub born_millis: u64,
    /// Size times weight.
    pub bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct HistoryPoint {
    pub millis: u64,
    pub bytes: u64,
}

/// The bytes in use at a time.
pub fn bytes_at(history: &[HistoryPoint], millis: u64) -> u64 {
    history[..history.partition_point(|point| point.millis <= millis)].last().map_or(0, |point| point.bytes)
}

impl Site {
    /// The class of a site that maps files.
    pub const MAPPED_FILE: &str = "mmap file";

    pub fn maps_files(&self) -> bool {
        &*self.class == Self::MAPPED_FILE
    }

    pub fn survivor_bytes(&self) -> f64 {
        self.survivors.iter().map(|survivor| survivor.bytes as f64).sum()
    }

    /// Of the bytes of its survivors and its history. It is 1 for all but mapped files.
    pub fn resident_share(&self) -> f64 {
        if self.maps_files() { self.total(View::Native).bytes / self.survivor_bytes().max(1.0) } else { 1.0 }
    }

    pub fn total(&self, view: View) -> Estimate {
        self.rows.iter().filter(|row| row.view == view).map(|row| row.estimate).sum()
    }

    pub fn add(&mut self, view: View, thread: &Arc<str>, estimate: Estimate) {
        match self.rows.iter_mut().find(|row| row.view == view && row.thread == *thread) {
            Some(row) => row.estimate += estimate,
            None => self.rows.push(Row { view, thread: thread.clone(), estimate }),
        }
    }

    pub fn kind(&self) -> Kind {
        self.rows.first().map_or(Kind::Heap, |row| row.view.kind())
    }

    pub fn is_native(&self) -> bool {
        self.kind() == Kind::Native
    }
}
