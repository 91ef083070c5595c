//! A site to and from heapmon's own fields.

use heapmon_model::profile::{Estimate, FrameId, FrameKind, HistoryPoint, Lifetimes, Row, Site, Survivor, View};

use super::ReadError;
use super::strings::{StringsIn, StringsOut};
use super::wire::{Label, SiteExtras};

// Files hold positions in these two lists, so they may only grow at the end.
pub const FRAME_KINDS: [FrameKind; 4] = [FrameKind::Java, FrameKind::JavaNative, FrameKind::Native, FrameKind::Marker];
const VIEWS: [View; 12] = [
    View::Live,
    View::Cached,
    View::Garbage,
    View::Frequent,
    View::Alloc,
    View::Peak,
    View::MediumLived,
    View::Native,
    View::NativeAlloc,
    View::Classes,
    View::Threads,
    View::Direct,
];

pub fn frame_kind_code(kind: FrameKind) -> u32 {
    code(&FRAME_KINDS, kind)
}

fn code<T: PartialEq>(list: &[T], entry: T) -> u32 {
    list.iter().position(|listed| *listed == entry).expect("the list is complete") as u32
}

pub fn encode<'a>(site: &'a Site, strings: &mut StringsOut<'a>) -> SiteExtras {
    let estimates = site.rows.iter().map(|row| row.estimate);
    let lifetimes = site.lifetimes.as_deref();
    SiteExtras {
        class: strings.index(&site.class),
        labels: site
            .labels
            .iter()
            .map(|(key, text)| Label { key: strings.index(key), text: strings.index(text) })
            .collect(),
        row_views: site.rows.iter().map(|row| code(&VIEWS, row.view)).collect(),
        row_threads: site.rows.iter().map(|row| strings.index(&row.thread)).collect(),
        row_samples: estimates.clone().map(|estimate| estimate.samples).collect(),
        row_estimates: estimates.flat_map(|estimate| [estimate.objects, estimate.bytes, estimate.variance]).collect(),
        survivor_born_millis: site.survivors.iter().map(|survivor| survivor.born_millis).collect(),
        survivor_bytes: site.survivors.iter().map(|survivor| survivor.bytes).collect(),
        history_millis: site.history.iter().map(|point| point.millis).collect(),
        history_bytes: site.history.iter().map(|point| point.bytes).collect(),
        record_size_millis: site.record_sizes.iter().map(|point| point.millis).collect(),
        record_size_bytes: site.record_sizes.iter().map(|point| point.bytes).collect(),
        dead_bytes_by_collections: lifetimes.map(|ages| ages.bytes_by_collections.to_vec()).unwrap_or_default(),
        dead_bytes_by_time: lifetimes.map(|ages| ages.bytes_by_time.to_vec()).unwrap_or_default(),
    }
}

/// Whether it has a view that a later heapmon has added, which [`decode`] leaves out.
pub fn has_unknown_view(extras: &SiteExtras) -> bool {
    extras.row_views.iter().any(|&code| code as usize >= VIEWS.len())
}

pub fn decode(extras: SiteExtras, stack: Vec<FrameId>, strings: &StringsIn) -> Result<Site, ReadError> {
    check(&extras)?;
    let mut rows = Vec::with_capacity(extras.row_views.len());
    for (index, &[objects, bytes, variance]) in extras.row_estimates.as_chunks().0.iter().enumerate() {
        if let Some(&view) = VIEWS.get(extras.row_views[index] as usize) {
            let estimate = Estimate { objects, bytes, variance, samples: extras.row_samples[index] };
            rows.push(Row { view, thread: strings.get(extras.row_threads[index])?.clone(), estimate });
        }
    }
    let lifetimes = match (extras.dead_bytes_by_collections.as_slice(), extras.dead_bytes_by_time.as_slice()) {
        ([], []) => None,
        (by_collections, by_time) => Some(Box::new(Lifetimes {
            bytes_by_collections: by_collections.try_into().map_err(|_| uneven())?,
            bytes_by_time: by_time.try_into().map_err(|_| uneven())?,
        })),
    };
    let survivors = extras.survivor_born_millis.iter().zip(&extras.survivor_bytes);
    let history = extras.history_millis.iter().zip(&extras.history_bytes);
    let record_sizes = extras.record_size_millis.iter().zip(&extras.record_size_bytes);
    Ok(Site {
        stack,
        class: strings.get(extras.class)?.clone(),
        labels: strings.labels(&extras.labels, |_| true)?,
        rows,
        survivors: survivors.map(|(&born_millis, &bytes)| Survivor { born_millis, bytes }).collect(),
        history: history.map(|(&millis, &bytes)| HistoryPoint { millis, bytes }).collect(),
        record_sizes: record_sizes.map(|(&millis, &bytes)| HistoryPoint { millis, bytes }).collect(),
        lifetimes,
    })
}

fn check(extras: &SiteExtras) -> Result<(), ReadError> {
    /// Far past any heap, and small enough that sums and squares stay finite.
    const MAX_FIGURE: f64 = 1e100;

    let rows = extras.row_views.len();
    if [extras.row_threads.len(), extras.row_samples.len(), extras.row_estimates.len()] != [rows, rows, 3 * rows]
        || extras.survivor_born_millis.len() != extras.survivor_bytes.len()
        || extras.history_millis.len() != extras.history_bytes.len()
        || extras.record_size_millis.len() != extras.record_size_bytes.len()
    {
        return Err(uneven());
    }
    let mut figures =
        extras.row_estimates.iter().chain(&extras.dead_bytes_by_collections).chain(&extras.dead_bytes_by_time);
    if figures.all(|figure| figure.abs() <= MAX_FIGURE) {
        Ok(())
    } else {
        Err(ReadError::damaged("a total is out of range"))
    }
}

fn uneven() -> ReadError {
    ReadError::damaged("a site's lists differ in length")
}
