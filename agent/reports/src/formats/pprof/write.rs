//! Writing pprof, one sample at a time, since this may run inside the host JVM.

use std::collections::BTreeMap;
use std::hash::Hasher;
use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use fnv::FnvHasher;
use foldhash::HashMap;
use heapmon_model::profile::{Estimate, Frame, Profile, Site, View};
use prost::{Message, encoding};

use super::strings::StringsOut;
use super::wire::{self, Function, Label, Line, Location, Mapping, Sample, Tables, ValueType};
use super::{extras, paths};

const MAPPING_ID: u64 = 1;
const CHUNK_BYTES: usize = 64 << 10;
/// Some readers take an address for a signed number.
const ADDRESS_LIMIT: u64 = i64::MAX as u64;

/// How a profile that is served differs from a file.
#[derive(Debug, Clone, Copy)]
pub struct Served {
    /// When it was taken. A store files it under this.
    pub unix_millis: u64,
    /// Zero unless it is the change over a time. Parca tells the two apart by this.
    pub duration_millis: u64,
    /// Whether the four sample types hold native memory or the heap. Alloy fails on a fifth.
    pub is_native: bool,
    /// Whether it has heapmon's own fields.
    pub is_full: bool,
}

/// One of pprof's sample types.
struct Column {
    name: &'static str,
    view: View,
    counts_objects: bool,
}

impl Column {
    fn value(&self, estimate: Estimate) -> i64 {
        (if self.counts_objects { estimate.objects } else { estimate.bytes }).round() as i64
    }
}

pub fn write(profile: &Profile, view: Option<View>, out: &mut dyn Write) -> io::Result<()> {
    write_as(profile, view, None, out)
}

pub fn render_served(profile: &Profile, view: Option<View>, served: Served) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_as(profile, view, Some(served), &mut bytes).expect("writing to memory cannot fail");
    bytes
}

/// Tools that add up or subtract profiles know a frame by its address, so each has its own, the same in every profile.
pub fn frame_address(frame: &Frame) -> u64 {
    let mut hasher = FnvHasher::default();
    for part in [&frame.line.to_le_bytes(), frame.file.as_bytes(), &[0xff], frame.function.as_bytes()] {
        hasher.write(part);
    }
    hasher.finish() % (ADDRESS_LIMIT - 1) + 1
}

fn write_as(profile: &Profile, view: Option<View>, served: Option<Served>, out: &mut dyn Write) -> io::Result<()> {
    let (columns, is_full) = (columns(profile, served), served.is_none_or(|served| served.is_full));
    let mut strings = StringsOut::default();
    let mut packed = GzEncoder::new(out, Compression::new(2));
    let mut chunk = Vec::new();
    if is_full {
        encoding::uint64::encode(wire::VERSION_FIELD, &wire::FORMAT_VERSION, &mut chunk);
    }
    for site in &profile.sites {
        let mut sample = Sample {
            location_ids: site.stack.iter().map(|id| u64::from(id.0) + 1).collect(),
            site: is_full.then(|| extras::encode(site, &mut strings)),
            ..Sample::default()
        };
        for (thread, values) in values_by_thread(site, &columns) {
            let labels = [("class", &*site.class), ("thread", thread)].into_iter().filter(|(_, text)| !text.is_empty());
            let labels = labels.chain(site.labels.iter().map(|(key, text)| (unreserved(key), text)));
            sample.labels =
                labels.map(|(key, text)| Label { key: strings.index(key), text: strings.index(text) }).collect();
            sample.values = values;
            encoding::message::encode(wire::SAMPLE_FIELD, &sample, &mut chunk);
            sample.site = None;
            if chunk.len() >= CHUNK_BYTES {
                packed.write_all(&chunk)?;
                chunk.clear();
            }
        }
    }
    let mut tables = tables(profile, view, &columns, strings)?;
    if let Some(Served { unix_millis, duration_millis, .. }) = served {
        (tables.time_nanos, tables.duration_nanos) = (nanos(unix_millis), nanos(duration_millis));
    }
    if !is_full {
        tables.meta_json.clear();
        tables.locations.iter_mut().for_each(|location| location.frame_kind = 0);
    }
    tables.encode(&mut chunk)?;
    packed.write_all(&chunk)?;
    packed.finish().map(drop)
}

/// A label's key, kept apart from those that every sample has.
fn unreserved(key: &str) -> &str {
    match key {
        "class" => "label_class",
        "thread" => "label_thread",
        _ => key,
    }
}

fn nanos(millis: u64) -> u64 {
    millis.saturating_mul(1_000_000)
}

fn columns(profile: &Profile, served: Option<Served>) -> Vec<Column> {
    let (allocated, in_use) = match served {
        Some(Served { is_native: true, .. }) => (View::NativeAlloc, View::Native),
        _ => (View::Alloc, profile.in_use_view()),
    };
    let standard = [
        ("alloc_objects", allocated, true),
        ("alloc_space", allocated, false),
        ("inuse_objects", in_use, true),
        ("inuse_space", in_use, false),
    ];
    let native = [("native_alloc_space", View::NativeAlloc, false), ("native_inuse_space", View::Native, false)];
    let has_native = profile.meta.native.is_some() || profile.sites.iter().any(Site::is_native);
    let native_count = if has_native && served.is_none() { native.len() } else { 0 };
    let all = standard.into_iter().chain(native.into_iter().take(native_count));
    all.map(|(name, view, counts_objects)| Column { name, view, counts_objects }).collect()
}

/// At least one entry, so that every site has a sample to carry its extras.
fn values_by_thread<'a>(site: &'a Site, columns: &[Column]) -> BTreeMap<&'a str, Vec<i64>> {
    let zeros = || vec![0i64; columns.len()];
    let mut threads = BTreeMap::new();
    for row in &site.rows {
        for (index, column) in columns.iter().enumerate().filter(|(_, column)| column.view == row.view) {
            let value = &mut threads.entry(&*row.thread).or_insert_with(zeros)[index];
            *value = value.saturating_add(column.value(row.estimate));
        }
    }
    if threads.is_empty() {
        threads.insert("", zeros());
    }
    threads
}

fn tables<'a>(
    profile: &'a Profile,
    view: Option<View>,
    columns: &[Column],
    mut strings: StringsOut<'a>,
) -> io::Result<Tables> {
    let meta = &profile.meta;
    let (locations, functions) = locations_and_functions(profile, &mut strings);
    let opening = columns.iter().find(|column| Some(column.view) == view && !column.counts_objects);
    let mut value_type = |name, unit| ValueType { name: strings.index(name), unit: strings.index(unit) };
    let unit = |column: &Column| if column.counts_objects { "count" } else { "bytes" };
    Ok(Tables {
        sample_types: columns.iter().map(|column| value_type(column.name, unit(column))).collect(),
        period_type: Some(value_type("space", "bytes")),
        period: meta.stats.interval_bytes.into(),
        // The flags tell pprof that there is nothing to symbolize.
        mappings: vec![Mapping {
            id: MAPPING_ID,
            memory_limit: ADDRESS_LIMIT,
            file: strings.index(if meta.program.is_empty() { "java" } else { &meta.program }),
            has_functions: true,
            has_files: true,
            has_lines: true,
        }],
        locations,
        functions,
        time_nanos: nanos(meta.started_unix_millis),
        duration_nanos: nanos(meta.duration_millis),
        comments: meta.notes.iter().map(|note| strings.index(note)).collect(),
        default_sample_type: strings.index(opening.map_or("inuse_space", |column| column.name)),
        meta_json: serde_json::to_string(meta)?,
        strings: strings.table,
    })
}

/// Location `n` is frame `n - 1`.
fn locations_and_functions<'a>(profile: &'a Profile, strings: &mut StringsOut<'a>) -> (Vec<Location>, Vec<Function>) {
    let mut functions = Vec::new();
    let mut function_ids = HashMap::default();
    let mut files = HashMap::default();
    let locations = profile.frames.iter().zip(1..).map(|(frame, id)| {
        let name = strings.index(&frame.function);
        let file = *files
            .entry(paths::folder(frame) + &frame.file)
            .or_insert_with_key(|path| if path.is_empty() { 0 } else { strings.add(path.clone()) });
        let function_id = *function_ids.entry((name, file)).or_insert_with(|| {
            functions.push(Function { id: functions.len() as u64 + 1, name, file });
            functions.len() as u64
        });
        Location {
            id,
            mapping_id: MAPPING_ID,
            address: frame_address(frame),
            lines: vec![Line { function_id, line: frame.line.into() }],
            frame_kind: extras::frame_kind_code(frame.kind),
        }
    });
    (locations.collect(), functions)
}
