//! A profile: plain, resolved values. Stores and saved files produce one; analyses and formats read one.

mod attribution;
mod extent;
mod frame;
mod kind;
mod labels;
mod libraries;
mod lifetimes;
pub mod markers;
mod meta;
pub mod origins;
mod own_code;
mod pools;
mod site;
mod tracking;
mod unreleased;
mod view;

use std::collections::{BTreeMap, BTreeSet};

pub use crate::estimate::Estimate;
pub use crate::stats::{Coverage, JVM_EXITED, NativeLosses, StackStats, State, Stats};
pub use attribution::Attribution;
pub use extent::Extent;
pub use frame::{Frame, FrameId, FrameKind};
pub use kind::Kind;
pub use labels::Labels;
pub use lifetimes::Lifetimes;
pub use meta::{Meta, TimelinePoint, TrafficPoint};
pub use own_code::{OwnCode, Owner};
pub use pools::Pool;
pub use site::{HistoryPoint, Row, Site, Survivor, bytes_at};
pub use tracking::Tracking;
pub use unreleased::UnreleasedBuffer;
pub use view::View;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Profile {
    pub meta: Meta,
    /// Indexed by [`FrameId`].
    pub frames: Vec<Frame>,
    pub sites: Vec<Site>,
}

impl Profile {
    pub fn frame(&self, id: FrameId) -> &Frame {
        &self.frames[id.index()]
    }

    /// A site's frames, innermost first.
    pub fn stack<'a>(&'a self, site: &'a Site) -> impl DoubleEndedIterator<Item = &'a Frame> + Clone {
        site.stack.iter().map(|&id| self.frame(id))
    }

    /// It looks at every frame, so make it once for a report.
    pub fn attribution(&self) -> Attribution {
        Attribution::new(&self.frames, &self.meta.own_code)
    }

    /// Gives each site the fixed labels whose keys it lacks.
    pub fn apply_fixed_labels(&mut self) {
        let mut known = BTreeMap::new();
        for site in self.sites.iter_mut().filter(|_| !self.meta.labels.is_empty()) {
            site.labels = known.entry(site.labels.clone()).or_insert_with(|| site.labels.or(&self.meta.labels)).clone();
        }
    }

    /// The keys of the sites' labels.
    pub fn label_keys(&self) -> BTreeSet<&str> {
        let labels = self.sites.iter().flat_map(|site| site.labels.iter()).chain(self.meta.labels.iter());
        labels.map(|(key, _)| key).filter(|&key| key != markers::OTHER_LABEL).collect()
    }

    /// What "in use" means: the survivors of the last collection, or all live objects before the first.
    pub fn in_use_view(&self) -> View {
        if self.meta.last_collection_millis.is_some() { View::Cached } else { View::Live }
    }

    /// The view of what is in use of a kind of memory.
    pub fn held_view(&self, kind: Kind) -> View {
        match kind {
            Kind::Heap => self.in_use_view(),
            Kind::Native => View::Native,
            Kind::Classes => View::Classes,
            Kind::Threads => View::Threads,
            Kind::Direct => View::Direct,
        }
    }

    pub fn has_sites(&self, kind: Kind) -> bool {
        self.sites.iter().any(|site| site.kind() == kind)
    }

    /// The view that was asked for, with `None` meaning "in use".
    pub fn view_or_in_use(&self, view: Option<View>) -> View {
        view.unwrap_or_else(|| self.in_use_view())
    }

    pub fn total(&self, view: View) -> Estimate {
        self.sites.iter().map(|site| site.total(view)).sum()
    }

    /// The bytes by which any figure of `view` may be too high or too low, beyond its sampling error.
    ///
    /// It is known only for all that was allocated. Another view gets the same share of its own total.
    pub fn bias_bytes(&self, view: View) -> f64 {
        match self.meta.stats.coverage.bias_bytes as f64 {
            bias if bias == 0.0 || view.is_native() => 0.0,
            bias if view == View::Alloc => bias,
            bias => bias * self.total(view).bytes.abs() / self.total(View::Alloc).bytes.max(1.0),
        }
    }
}
