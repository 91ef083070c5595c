//! The messages of pprof's `profile.proto` that heapmon uses. Field numbers from 1000 up are heapmon's own.

use prost::Message;

/// Raised only when an older reader would get wrong numbers. New fields and views do not raise it.
pub const FORMAT_VERSION: u64 = 1;
pub const SAMPLE_FIELD: u32 = 2;
pub const VERSION_FIELD: u32 = 1000;

/// All of pprof's `Profile` but its samples, which are encoded and decoded one at a time.
#[derive(Message)]
pub struct Tables {
    #[prost(message, repeated, tag = "1")]
    pub sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "3")]
    pub mappings: Vec<Mapping>,
    #[prost(message, repeated, tag = "4")]
    pub locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    pub functions: Vec<Function>,
    /// Bytes, since Go's strings need not be UTF-8.
    #[prost(bytes = "vec", repeated, tag = "6")]
    pub strings: Vec<Vec<u8>>,
    #[prost(uint64, tag = "9")]
    pub time_nanos: u64,
    #[prost(uint64, tag = "10")]
    pub duration_nanos: u64,
    #[prost(message, optional, tag = "11")]
    pub period_type: Option<ValueType>,
    #[prost(uint64, tag = "12")]
    pub period: u64,
    #[prost(uint64, repeated, tag = "13")]
    pub comments: Vec<u64>,
    #[prost(uint64, tag = "14")]
    pub default_sample_type: u64,
    /// It comes last in the file, so a file that has it is whole.
    #[prost(string, tag = "1001")]
    pub meta_json: String,
}

#[derive(Message)]
pub struct ValueType {
    #[prost(uint64, tag = "1")]
    pub name: u64,
    #[prost(uint64, tag = "2")]
    pub unit: u64,
}

#[derive(Message)]
pub struct Sample {
    /// Innermost first.
    #[prost(uint64, repeated, tag = "1")]
    pub location_ids: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    pub values: Vec<i64>,
    #[prost(message, repeated, tag = "3")]
    pub labels: Vec<Label>,
    /// On the first sample of each site. Its other samples, one for each further thread, serve other readers only.
    #[prost(message, optional, tag = "1000")]
    pub site: Option<SiteExtras>,
}

#[derive(Message)]
pub struct Label {
    #[prost(uint64, tag = "1")]
    pub key: u64,
    #[prost(uint64, tag = "2")]
    pub text: u64,
}

#[derive(Message)]
pub struct Mapping {
    #[prost(uint64, tag = "1")]
    pub id: u64,
    #[prost(uint64, tag = "3")]
    pub memory_limit: u64,
    #[prost(uint64, tag = "5")]
    pub file: u64,
    #[prost(bool, tag = "7")]
    pub has_functions: bool,
    #[prost(bool, tag = "8")]
    pub has_files: bool,
    #[prost(bool, tag = "9")]
    pub has_lines: bool,
}

#[derive(Message)]
pub struct Location {
    #[prost(uint64, tag = "1")]
    pub id: u64,
    #[prost(uint64, tag = "2")]
    pub mapping_id: u64,
    #[prost(uint64, tag = "3")]
    pub address: u64,
    /// Inlined functions first.
    #[prost(message, repeated, tag = "4")]
    pub lines: Vec<Line>,
    /// An index into `extras::FRAME_KINDS`.
    #[prost(uint32, tag = "1000")]
    pub frame_kind: u32,
}

#[derive(Message)]
pub struct Line {
    #[prost(uint64, tag = "1")]
    pub function_id: u64,
    #[prost(int64, tag = "2")]
    pub line: i64,
}

#[derive(Message)]
pub struct Function {
    #[prost(uint64, tag = "1")]
    pub id: u64,
    #[prost(uint64, tag = "2")]
    pub name: u64,
    #[prost(uint64, tag = "4")]
    pub file: u64,
}

/// What pprof has no place for. Each list of records is stored as columns of equal length, which pack well.
#[derive(Message)]
pub struct SiteExtras {
    #[prost(uint64, tag = "1")]
    pub class: u64,
    /// Indexes into `extras::VIEWS`.
    #[prost(uint32, repeated, tag = "2")]
    pub row_views: Vec<u32>,
    #[prost(uint64, repeated, tag = "3")]
    pub row_threads: Vec<u64>,
    #[prost(uint64, repeated, tag = "4")]
    pub row_samples: Vec<u64>,
    /// Objects, bytes and variance of each row in turn.
    #[prost(double, repeated, tag = "5")]
    pub row_estimates: Vec<f64>,
    #[prost(uint64, repeated, tag = "6")]
    pub survivor_born_millis: Vec<u64>,
    #[prost(uint64, repeated, tag = "7")]
    pub survivor_bytes: Vec<u64>,
    #[prost(uint64, repeated, tag = "8")]
    pub history_millis: Vec<u64>,
    #[prost(uint64, repeated, tag = "9")]
    pub history_bytes: Vec<u64>,
    #[prost(double, repeated, tag = "10")]
    pub dead_bytes_by_collections: Vec<f64>,
    #[prost(double, repeated, tag = "11")]
    pub dead_bytes_by_time: Vec<f64>,
    #[prost(uint64, repeated, tag = "16")]
    pub record_size_millis: Vec<u64>,
    #[prost(uint64, repeated, tag = "17")]
    pub record_size_bytes: Vec<u64>,
    #[prost(message, repeated, tag = "70")]
    pub labels: Vec<Label>,
}
