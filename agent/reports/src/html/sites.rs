//! The names, frames and stacks of the page. They are made as they are written, since this may run in the host JVM.

use std::sync::Arc;

use foldhash::HashMap;
use heapmon_model::profile::{Attribution, Frame, FrameId, FrameKind, Labels, Lifetimes, Meta, Owner, Site, View};
use serde::{Serialize, Serializer};

use crate::report::garbage::unproved_share;
use crate::report::{Change, Unproved};

pub struct PageSite<'a> {
    pub stack: &'a [FrameId],
    pub class: &'a str,
    pub labels: &'a Labels,
    pub figures: Figures<'a>,
}

pub enum Figures<'a> {
    Totals(&'a Meta, &'a Site),
    Changes(Vec<(View, &'a ThreadChanges)>),
}

type ThreadChanges = [(Arc<str>, Change)];

impl<'a> PageSite<'a> {
    pub fn outermost_first(&self) -> impl Iterator<Item = &FrameId> {
        self.stack.iter().rev()
    }

    /// By view and thread. Outside a diff, a total is a change from nothing.
    pub fn rows(&self) -> impl Iterator<Item = (View, &'a str, Change)> {
        let (totals, changes): (_, &[_]) = match &self.figures {
            &Figures::Totals(meta, site) => (Some((meta, site)), &[]),
            Figures::Changes(changes) => (None, changes),
        };
        let totals = totals.into_iter().flat_map(|(meta, site)| {
            let [live, cached] = [View::Live, View::Cached].map(|view| unproved_share(meta, view, site));
            site.rows.iter().filter(|row| !row.estimate.is_empty()).map(move |row| {
                let share = match row.view {
                    View::Live => live,
                    View::Cached => cached,
                    _ => 0.0,
                };
                let unproved_after = Unproved::share_of(row.estimate, share);
                (row.view, &*row.thread, Change { after: row.estimate, unproved_after, ..Change::default() })
            })
        });
        let changes = changes
            .iter()
            .flat_map(|&(view, threads)| threads.iter().map(move |(thread, change)| (view, &**thread, *change)));
        totals.chain(changes)
    }
}

/// Each method, class and thread name once. It is written as a list, and the rest of the page refers to positions.
#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Names<'a> {
    list: Vec<&'a str>,
    #[serde(skip)]
    positions: HashMap<&'a str, usize>,
}

impl<'a> Names<'a> {
    pub fn of(frames: &'a [Frame], sites: &[PageSite<'a>]) -> Self {
        let methods = frames.iter().map(|frame| &*frame.function);
        let classes = sites.iter().map(|site| site.class);
        let threads = sites.iter().flat_map(PageSite::rows).map(|(_, thread, _)| thread);
        let mut names = Self::default();
        for name in methods.chain(classes).chain(threads) {
            names.positions.entry(name).or_insert_with(|| {
                names.list.push(if name.is_empty() { "[unknown]" } else { name });
                names.list.len() - 1
            });
        }
        names
    }

    pub fn position(&self, name: &str) -> usize {
        self.positions[name]
    }
}

/// What follows the method in a stack trace, such as `(ArrayList.java:237)`.
pub fn place(frame: &Frame) -> String {
    frame.to_string().split_off(frame.function.len())
}

/// For each frame: its method, its place and its kind.
pub struct Frames<'a> {
    pub frames: &'a [Frame],
    pub attribution: &'a Attribution,
    pub names: &'a Names<'a>,
}

impl Serialize for Frames<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.frames.iter().zip(0..).map(|(frame, id)| {
            let kind = match frame.kind {
                FrameKind::Native => "native",
                FrameKind::Marker => "marker",
                _ if frame.is_jdk() => "jdk",
                _ if self.attribution.owner(FrameId(id)) == Owner::Library => "library",
                _ => "own",
            };
            (self.names.position(&frame.function), place(frame), kind)
        }))
    }
}

/// One flat list. For each site: its class, how many inner frames are charged to their caller, which of those is
/// named beside it (counting from 1, or else 0), how many outer frames it shares with the site before it, how many
/// more it has, and those, outermost first.
pub struct PackedSites<'a> {
    pub attribution: &'a Attribution,
    pub sites: &'a [PageSite<'a>],
    pub names: &'a Names<'a>,
}

impl Serialize for PackedSites<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.sites.iter().enumerate().flat_map(|(index, site)| {
            let previous = self.sites[..index].last().into_iter().flat_map(PageSite::outermost_first);
            let shared = site.outermost_first().zip(previous).take_while(|(mine, theirs)| mine == theirs).count();
            let PageSite { class, stack, .. } = site;
            let via = self.attribution.via(stack).and_then(|via| stack.iter().position(|&id| id == via));
            let (line, via) = (self.attribution.line(stack), via.map_or(0, |position| position + 1));
            let head = [self.names.position(class), line, via, shared, stack.len() - shared];
            head.into_iter().chain(site.outermost_first().skip(shared).map(|id| id.index()))
        }))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LifetimeData<'a> {
    collection_labels: &'static [&'static str],
    time_labels: &'static [&'static str],
    #[serde(serialize_with = "histograms")]
    sites: &'a [PageSite<'a>],
}

impl<'a> LifetimeData<'a> {
    pub fn of(sites: &'a [PageSite<'a>]) -> Self {
        Self { collection_labels: &Lifetimes::COLLECTION_LABELS, time_labels: &Lifetimes::TIME_LABELS, sites }
    }
}

fn histograms<S: Serializer>(sites: &[PageSite], serializer: S) -> Result<S::Ok, S::Error> {
    let whole = |bytes: f64| bytes.round() as i64;
    serializer.collect_seq(sites.iter().enumerate().filter_map(|(index, site)| {
        let Figures::Totals(_, Site { lifetimes: Some(lifetimes), .. }) = site.figures else { return None };
        Some((index, lifetimes.bytes_by_collections.map(whole), lifetimes.bytes_by_time.map(whole)))
    }))
}
