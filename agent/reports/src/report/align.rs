//! Lining up the sites of several profiles by the names in their stacks.

use std::sync::Arc;

use foldhash::HashMap;
use heapmon_model::profile::{Frame, FrameId, Kind, Labels, Lifetimes, Row, Site};

/// Gives equal sites the same place, counting from 0 in order of first appearance.
#[derive(Default)]
pub struct SiteIndex {
    frames: Vec<Frame>,
    frame_ids: HashMap<Frame, FrameId>,
    /// By stack, class, labels and kind of memory.
    places: HashMap<(Vec<FrameId>, Arc<str>, Labels, Kind), usize>,
}

impl SiteIndex {
    /// The place of each of `sites`, whose stacks point into `frames`.
    pub fn place(&mut self, frames: &[Frame], sites: &[Site]) -> Vec<usize> {
        let ids: Vec<FrameId> = frames.iter().map(|frame| self.intern(frame)).collect();
        let places = sites.iter().map(|site| {
            let stack = site.stack.iter().map(|id| ids[id.index()]).collect();
            let next = self.places.len();
            *self.places.entry((stack, site.class.clone(), site.labels.clone(), site.kind())).or_insert(next)
        });
        places.collect()
    }

    /// The frames, and a site with only a stack, a class and labels for each place.
    pub fn into_empty_sites(self) -> (Vec<Frame>, Vec<Site>) {
        let mut sites = vec![Site::default(); self.places.len()];
        for ((stack, class, labels, _), place) in self.places {
            sites[place] = Site { stack, class, labels, ..Site::default() };
        }
        (self.frames, sites)
    }

    fn intern(&mut self, frame: &Frame) -> FrameId {
        *self.frame_ids.entry(frame.clone()).or_insert_with(|| {
            self.frames.push(frame.clone());
            FrameId(self.frames.len() as u32 - 1)
        })
    }
}

/// Leaves one row for each view and thread.
pub fn add_up(rows: &mut Vec<Row>) {
    rows.sort_by(|a, b| (a.view, &a.thread).cmp(&(b.view, &b.thread)));
    rows.dedup_by(|next, kept| {
        let same = next.view == kept.view && next.thread == kept.thread;
        if same {
            kept.estimate += next.estimate;
        }
        same
    });
}

pub fn add_lifetimes(sum: &mut Option<Box<Lifetimes>>, site: &Site) {
    if let Some(lifetimes) = &site.lifetimes {
        **sum.get_or_insert_default() += lifetimes;
    }
}
