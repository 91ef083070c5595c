//! A dump that has been read, and the ways in.

use std::fs::File;
use std::ops::Range;

use heapmon_model::pins::Pins;
use heapmon_model::roots::{Holders, Suspect};

use crate::error::Result;
use crate::graph::{self, Graph};
use crate::hprof::{self, Index, Input};
use crate::paths::{Paths, Watched};
use crate::progress::Progress;
use crate::report::{self, Questions, Report};
use crate::samples::{self, Samples};
use crate::storage::{Limits, Storage};

pub struct Dump {
    graph: Graph,
    samples: Option<Samples>,
}

impl Dump {
    /// The file may be gzipped, or a pipe. `pins` are the samples that the agent held while it was written.
    pub fn read(file: File, pins: Option<Pins>, limits: Limits, progress: Progress) -> Result<Self> {
        let storage = Storage::new(limits);
        let (input, unpacking_error) = hprof::open(file, &storage, progress)?;
        let mut index = Index::read(input, &storage, progress)?;
        index.damage.extend(unpacking_error.map(|error| format!("unpacking it failed ({error})")));
        Self::of(index, pins, &storage, progress)
    }

    /// For a dump that is not gzipped.
    pub fn of_bytes(bytes: Vec<u8>, pins: Option<Pins>, limits: Limits) -> Result<Self> {
        let storage = Storage::new(limits);
        Self::of(Index::read(Input::Bytes(bytes), &storage, &|_, _| {})?, pins, &storage, &|_, _| {})
    }

    fn of(index: Index, pins: Option<Pins>, storage: &Storage, progress: Progress) -> Result<Self> {
        let graph =
            graph::build(index, &pins.as_ref().map(samples::references).unwrap_or_default(), storage, progress)?;
        Ok(Self { samples: pins.map(|pins| Samples::find(pins, &graph)), graph })
    }

    pub fn report(&self, source: &str, questions: &Questions, progress: Progress) -> Result<Report> {
        report::assemble(source, &self.graph, self.samples.as_ref(), questions, progress)
    }

    /// The paths to each suspect's samples.
    pub fn holders_of(&self, suspects: &[Suspect]) -> Result<Vec<Holders>> {
        let Some(samples) = &self.samples else { return Ok(vec![Holders::default(); suspects.len()]) };
        Ok(samples.holders_of(suspects, &Paths::search(&self.graph, Watched::new(&self.graph)?)?))
    }

    /// Where the file names the objects of the agent's references. With zeros there, they are roots to no analyser.
    pub fn pinned_ids(&self) -> impl Iterator<Item = Range<u64>> {
        self.graph.roots.pinned.values().map(|&(_, offset)| offset..offset + self.graph.index.id_bytes as u64)
    }
}
