//! A heap profile without heapmon's own fields: Go's, another JVM profiler's, or one that pprof has rewritten.

use std::sync::Arc;

use heapmon_model::profile::{Estimate, Frame, FrameId, Meta, Profile, Row, Site, Stats, View};

use super::ReadError;
use super::strings::StringsIn;
use super::wire::{Sample, Tables};
use crate::report::{SiteIndex, add_up, visible};

/// Each view's sample types: names for its objects, then names for its bytes.
const SOURCES: [(View, &[&str], &[&str]); 4] = [
    (View::Alloc, &["alloc_objects"], &["alloc_space", "allocations"]),
    (View::Live, &["inuse_objects", "objects"], &["inuse_space", "space"]),
    (View::NativeAlloc, &[], &["native_alloc_space"]),
    (View::Native, &[], &["native_inuse_space"]),
];

const MAX_NOTES: usize = 20;

/// Where in a sample's values a view lies.
struct Columns {
    view: View,
    objects: Option<usize>,
    bytes: usize,
}

pub fn profile(
    tables: &Tables,
    strings: &StringsIn,
    frames: &[Frame],
    samples: impl Iterator<Item = Result<(Vec<FrameId>, Sample), ReadError>>,
) -> Result<Profile, ReadError> {
    let columns = columns(tables, strings)?;
    let mut sites = Vec::new();
    for sample in samples {
        let (stack, sample) = sample?;
        if sample.values.len() != tables.sample_types.len() {
            return Err(ReadError::damaged("a sample does not have one value for each sample type"));
        }
        let (class, thread) = (label(&sample, "class", strings)?, label(&sample, "thread", strings)?);
        let labels = strings.labels(&sample.labels, |key| !["class", "thread"].contains(&key))?;
        let rows = columns.iter().map(|columns| {
            let objects = columns.objects.map_or(0.0, |index| sample.values[index] as f64);
            let estimate = Estimate { objects, bytes: sample.values[columns.bytes] as f64, ..Estimate::default() };
            Row { view: columns.view, thread: thread.clone(), estimate }
        });
        let rows: Vec<Row> = rows.filter(|row| !row.estimate.is_empty()).collect();
        if !rows.is_empty() {
            sites.push(Site { stack, class, labels, rows, ..Site::default() });
        }
    }
    // Go has a sample for each size of object at a stack, and pprof one for each thread.
    let mut index = SiteIndex::default();
    let places = index.place(frames, &sites);
    let (frames, mut merged) = index.into_empty_sites();
    for (site, place) in sites.into_iter().zip(places) {
        merged[place].rows.extend(site.rows);
    }
    merged.iter_mut().for_each(|site| add_up(&mut site.rows));
    // pprof keeps comments when it rewrites a profile, and heapmon's notes are among them.
    let notes = tables.comments.iter().take(MAX_NOTES).map(|&comment| Ok(strings.get(comment)?.to_string()));
    let mut notes = notes.collect::<Result<Vec<_>, ReadError>>()?;
    if let more @ 1.. = tables.comments.len() - notes.len() {
        notes.push(format!("The profile has {more} more comments."));
    }
    Ok(Profile { meta: Meta { notes, ..meta(tables) }, frames, sites: merged })
}

fn columns(tables: &Tables, strings: &StringsIn) -> Result<Vec<Columns>, ReadError> {
    let types = tables.sample_types.iter().map(|kind| Ok((&**strings.get(kind.name)?, &**strings.get(kind.unit)?)));
    let types = types.collect::<Result<Vec<_>, ReadError>>()?;
    let find =
        |names: &[&str], wanted: &str| types.iter().position(|(name, unit)| names.contains(name) && *unit == wanted);
    let found = SOURCES.iter().filter_map(|&(view, objects, bytes)| {
        Some(Columns { view, objects: find(objects, "count"), bytes: find(bytes, "bytes")? })
    });
    let found: Vec<Columns> = found.collect();
    if found.is_empty() {
        let names: Vec<String> =
            types.iter().take(4).map(|(name, _)| visible(name).chars().take(40).collect()).collect();
        return Err(ReadError::NotMemory(names.join(" and ")));
    }
    Ok(found)
}

fn label(sample: &Sample, key: &str, strings: &StringsIn) -> Result<Arc<str>, ReadError> {
    for label in &sample.labels {
        if **strings.get(label.key)? == *key {
            return strings.get(label.text).cloned();
        }
    }
    Ok(Arc::default())
}

fn meta(tables: &Tables) -> Meta {
    Meta {
        started_unix_millis: tables.time_nanos / 1_000_000,
        duration_millis: tables.duration_nanos / 1_000_000,
        foreign: true,
        stats: Stats { interval_bytes: tables.period.try_into().unwrap_or(0), ..Stats::default() },
        ..Meta::default()
    }
}
