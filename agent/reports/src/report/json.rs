//! The pieces that JSON reports share.

use std::io::{self, Write};

use heapmon_model::native::MappedFile;
use heapmon_model::profile::{Estimate, Frame, Labels, Meta, Stats};
use serde::{Serialize, Serializer};
use serde_json::Number;

use super::unattributed::Unattributed;
use super::{Group, Grouping};

pub fn write(report: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, report)?;
    writeln!(out)
}

/// A list that is made as it is written.
pub struct Streamed<I>(pub I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Streamed<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

pub fn whole(figure: f64) -> i64 {
    figure.round() as i64
}

pub fn rounded(figure: f64) -> Number {
    whole(figure).into()
}

pub fn fractional(figure: f64) -> Number {
    Number::from_f64(figure).unwrap_or_else(|| rounded(figure))
}

#[derive(Serialize)]
pub struct Run<'a> {
    pid: u32,
    program: &'a str,
    jvm: &'a str,
    collector: &'a str,
    #[serde(skip_serializing_if = "Labels::is_empty")]
    labels: &'a Labels,
    started_unix_millis: u64,
    duration_millis: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    operations: Option<u64>,
    last_collection_millis: Option<u64>,
    late_start: bool,
    stats: &'a Stats,
}

impl<'a> From<&'a Meta> for Run<'a> {
    fn from(meta: &'a Meta) -> Self {
        Self {
            pid: meta.pid,
            program: &meta.program,
            jvm: &meta.jvm,
            collector: &meta.collector,
            labels: &meta.labels,
            started_unix_millis: meta.started_unix_millis,
            duration_millis: meta.duration_millis,
            operations: meta.operations,
            last_collection_millis: meta.last_collection_millis,
            late_start: meta.late_start,
            stats: &meta.stats,
        }
    }
}

#[derive(Serialize)]
pub struct Figures {
    bytes: Number,
    objects: Number,
    bytes_low: Number,
    bytes_high: Number,
    samples: u64,
    /// The part of `bytes` that may be garbage, in the views that can hold any.
    #[serde(skip_serializing_if = "Option::is_none")]
    unproved_bytes: Option<i64>,
}

impl Figures {
    pub fn new(estimate: Estimate, unseen_bytes: f64) -> Self {
        Self::written_as(estimate, unseen_bytes, rounded)
    }

    pub fn written_as(estimate: Estimate, unseen_bytes: f64, number: fn(f64) -> Number) -> Self {
        let (low, high) = estimate.bytes_interval();
        let high = high + unseen_bytes;
        let [bytes, objects, bytes_low, bytes_high] = [estimate.bytes, estimate.objects, low, high].map(number);
        Self { bytes, objects, bytes_low, bytes_high, samples: estimate.samples, unproved_bytes: None }
    }

    /// Widens the interval both ways.
    pub fn with_bias(self, bytes: f64) -> Self {
        let [low, high] = [&self.bytes_low, &self.bytes_high].map(|end| end.as_f64().unwrap_or_default());
        Self { bytes_low: rounded((low - bytes).max(low.min(0.0))), bytes_high: rounded(high + bytes), ..self }
    }

    pub fn with_unproved(self, bytes: Option<f64>) -> Self {
        Self { unproved_bytes: bytes.map(whole), ..self }
    }
}

impl From<Estimate> for Figures {
    fn from(estimate: Estimate) -> Self {
        Self::new(estimate, 0.0)
    }
}

#[derive(Serialize)]
pub struct Site<'a, F> {
    frames: Vec<String>,
    class: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    via: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thread: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<Labels>,
    #[serde(flatten)]
    figures: F,
}

impl<'a, F> Site<'a, F> {
    pub fn new<T>(group: &Group<'a, T>, frames: &[Frame], by: Grouping, figures: F) -> Self {
        let thread = (by == Grouping::Thread).then_some(group.thread);
        let labels = (by == Grouping::Label).then(|| group.labels.clone());
        Self {
            frames: group.frame_names(frames, by).collect(),
            class: group.class,
            via: group.via,
            thread,
            labels,
            figures,
        }
    }
}

/// What a list of sites does not show.
#[derive(Serialize)]
pub struct Omissions {
    /// Those past the limit.
    omitted_sites: usize,
    unattributed_bytes: i64,
}

impl Omissions {
    pub fn new(omitted_sites: usize, unattributed: &Unattributed) -> Self {
        Self { omitted_sites, unattributed_bytes: whole(unattributed.bytes()) }
    }
}

/// A report on one view of one profile.
#[derive(Serialize)]
pub struct Report<'a, S> {
    pub view: &'static str,
    pub by: &'static str,
    pub notes: Vec<String>,
    #[serde(flatten)]
    pub run: Run<'a>,
    pub total: Figures,
    /// What passes the filters, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matching: Option<Figures>,
    #[serde(flatten)]
    pub omissions: Omissions,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mapped_files: Vec<&'a MappedFile>,
    pub sites: S,
}
