//! Which sites a snapshot has when memory is short.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use heapmon_model::profile::{Extent, Row};

use super::sites::SiteRecord;
use super::store_set::Stores;

pub struct Selection {
    /// `None` keeps all.
    kept: Option<HashSet<*const SiteRecord>>,
    /// See [`Extent::stride`].
    pub stride: usize,
    pub note: Option<String>,
}

impl Selection {
    /// The caller holds the sweep state's lock, so that no record is folded away.
    pub fn of<H>(stores: &Stores<H>, extent: Extent) -> Self {
        let Extent::Within(mut left_bytes) = extent else { return Self { kept: None, stride: 1, note: None } };
        let (mut live, mut samples) = (HashMap::<*const SiteRecord, f64>::default(), 0);
        stores.for_each_tracked(|entry| {
            *live.entry(Arc::as_ptr(&entry.trace.site)).or_default() += entry.trace.estimate().bytes;
            samples += 1;
        });
        let live_bytes = |record: &Arc<SiteRecord>| live.get(&Arc::as_ptr(record)).copied().unwrap_or(0.0);
        let mut records = stores.sites.all();
        records.sort_unstable_by(|a, b| live_bytes(b).total_cmp(&live_bytes(a)));

        let mut frames = HashSet::default();
        let fits = |record: &&Arc<SiteRecord>| {
            let new_frames = record.stack().iter().filter(|&&frame| frames.insert(frame)).count();
            let rows = record.totals.lock().rows.all().len();
            let bytes = Extent::SITE_BYTES + size_of_val(record.stack()) + 4 * rows * size_of::<Row>();
            let had_room = left_bytes > 0;
            left_bytes = left_bytes.saturating_sub(bytes + new_frames * Extent::FRAME_BYTES);
            had_room
        };
        let kept = &records[..records.iter().take_while(fits).count()];
        let share = kept.iter().map(live_bytes).sum::<f64>() / live.values().sum::<f64>();
        let is_cut = kept.len() < records.len();
        Self {
            kept: is_cut.then(|| kept.iter().map(Arc::as_ptr).collect()),
            stride: extent.stride(samples),
            note: is_cut.then(|| Extent::note("sites", kept.len(), records.len(), share.min(1.0))),
        }
    }

    pub fn has(&self, record: &Arc<SiteRecord>) -> bool {
        self.kept.as_ref().is_none_or(|kept| kept.contains(&Arc::as_ptr(record)))
    }
}
