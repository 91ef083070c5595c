//! The views that the page can switch between, and their rows.

use std::collections::BTreeMap;

use serde::ser::SerializeSeq;
use serde::{Serialize, Serializer};

use super::sites::{Names, PageSite};
use crate::profile::{Estimate, Profile, Row, View};
use crate::report::describe_view;

const LABELS: [(View, &str); 9] = [
    (View::Cached, "Last survivors"),
    (View::Alloc, "Allocated"),
    (View::Peak, "Peak"),
    (View::Live, "Live"),
    (View::MediumLived, "Medium-lived"),
    (View::Frequent, "All garbage"),
    (View::Garbage, "Recent garbage"),
    (View::Native, "Native"),
    (View::NativeAlloc, "Native allocated"),
];

#[derive(Serialize)]
pub struct ViewData<'a> {
    name: View,
    label: &'static str,
    about: String,
    rows: Rows<'a>,
}

/// "In use" first, and then the views that hold something. `first` is there even if it is empty.
pub fn offered<'a>(
    before: Option<&Profile>,
    profile: &Profile,
    first: View,
    sites: &'a [PageSite<'a>],
    names: &'a Names<'a>,
) -> Vec<ViewData<'a>> {
    let in_use = profile.in_use_view();
    let others = LABELS.into_iter().filter(|&(view, _)| view != in_use);
    let all = [(in_use, "In use")].into_iter().chain(others).map(|(view, label)| {
        // "In use" can mean another view in the earlier profile.
        let view_before = before.map(|before| if view == in_use { before.in_use_view() } else { view });
        let about = match before {
            None => describe_view(profile, view),
            Some(_) => "A box is as wide as the larger side of each of its sites".to_owned(),
        };
        ViewData { name: view, label, about, rows: Rows { view, view_before, sites, names } }
    });
    all.filter(|view| view.name == in_use || view.name == first || !view.rows.is_empty()).collect()
}

/// For each site and thread: both, then bytes, objects and variance; in a diff, then those three from before.
struct Rows<'a> {
    view: View,
    view_before: Option<View>,
    sites: &'a [PageSite<'a>],
    names: &'a Names<'a>,
}

impl Rows<'_> {
    fn is_empty(&self) -> bool {
        self.sites.iter().all(|site| self.by_thread(site).is_empty())
    }

    /// What each thread has now and had before.
    fn by_thread(&self, site: &PageSite) -> BTreeMap<usize, [Estimate; 2]> {
        let mut threads = BTreeMap::<usize, [Estimate; 2]>::new();
        let sides: [(&[Row], _); 2] = [(&site.now.rows, Some(self.view)), (site.before, self.view_before)];
        for (side, (rows, view)) in sides.into_iter().enumerate() {
            for row in rows.iter().filter(|row| Some(row.view) == view && !row.estimate.is_empty()) {
                threads.entry(self.names.position(&row.thread)).or_default()[side] += row.estimate;
            }
        }
        threads
    }
}

impl Serialize for Rows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut rows = serializer.serialize_seq(None)?;
        for (index, site) in self.sites.iter().enumerate() {
            for (thread, sides) in self.by_thread(site) {
                let [(bytes, objects, variance), before] = sides.map(shortened);
                match self.view_before {
                    None => rows.serialize_element(&(index, thread, bytes, objects, variance))?,
                    Some(_) => rows
                        .serialize_element(&(index, thread, bytes, objects, variance, before.0, before.1, before.2))?,
                }
            }
        }
        rows.end()
    }
}

/// With no more digits than the page can show.
fn shortened(estimate: Estimate) -> (i64, f64, f32) {
    (estimate.bytes.round() as i64, (estimate.objects * 100.0).round() / 100.0, estimate.variance as f32)
}
