//! The views that the page can switch between, and their rows.

use heapmon_model::profile::{Estimate, Profile, View};
use serde::{Serialize, Serializer};

use super::sites::{Names, PageSite};
use crate::report::garbage::{is_notable, unproved_bytes};
use crate::report::{Change, Diff, Unproved, describe_view};

const LABELS: [(View, &str); 12] = [
    (View::Cached, "Last survivors"),
    (View::Alloc, "Allocated"),
    (View::Peak, "Peak"),
    (View::Live, "Live"),
    (View::MediumLived, "Medium-lived"),
    (View::Frequent, "All garbage"),
    (View::Garbage, "Recent garbage"),
    (View::Native, "Native"),
    (View::NativeAlloc, "Native allocated"),
    (View::Classes, "Classes"),
    (View::Threads, "Threads"),
    (View::Direct, "Direct buffers"),
];

const DIFF_WIDTHS: &str = "Each site is as wide as its larger side, so what has vanished still shows";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ViewData<'a> {
    name: View,
    label: &'static str,
    about: String,
    unseen: f64,
    bias: f64,
    has_garbage: bool,
    rows: Rows<'a>,
}

/// "In use" first, and then the views that hold something. `first` is there even if it is empty.
pub fn offered<'a>(
    profile: &Profile,
    diffs: Option<&[Diff]>,
    first: View,
    sites: &'a [PageSite<'a>],
    names: &'a Names<'a>,
) -> Vec<ViewData<'a>> {
    let (in_use, diff) = (profile.in_use_view(), diffs.is_some());
    let has_garbage = |view| match diffs {
        Some(diffs) => diffs.iter().any(|diff| diff.after_view == view && diff.has_garbage()),
        // Where nothing is proved, the column would only repeat the first.
        None => {
            profile.meta.whole_heap_millis.is_some()
                && is_notable(unproved_bytes(profile, view), profile.total(view).bytes)
        }
    };
    let others = LABELS.into_iter().filter(|&(view, _)| view != in_use);
    let all = [(in_use, "In use")].into_iter().chain(others).map(|(view, label)| {
        let about = if diff { DIFF_WIDTHS.to_owned() } else { describe_view(profile, view) };
        ViewData {
            name: view,
            label,
            about,
            unseen: profile.meta.unseen_bytes(view),
            bias: profile.bias_bytes(view),
            has_garbage: has_garbage(view),
            rows: Rows { view, diff, sites, names },
        }
    });
    all.filter(|view| view.name == in_use || view.name == first || view.rows.iter().next().is_some()).collect()
}

/// For each site and thread: both, then bytes, objects, variance and the bytes that may be garbage. A diff adds those
/// four from before, and the variance that the two sides share.
struct Rows<'a> {
    view: View,
    diff: bool,
    sites: &'a [PageSite<'a>],
    names: &'a Names<'a>,
}

impl Rows<'_> {
    fn iter(&self) -> impl Iterator<Item = (usize, usize, Change)> {
        self.sites.iter().enumerate().flat_map(move |(index, site)| {
            let rows = site.rows().filter(|&(view, ..)| view == self.view);
            rows.map(move |(_, thread, change)| (index, self.names.position(thread), change))
        })
    }
}

impl Serialize for Rows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let rows = self.iter().map(|(site, thread, change)| {
            let [now, old] =
                [(change.after, change.unproved_after), (change.before, change.unproved_before)].map(shortened);
            (site, thread, now.0, now.1, now.2, now.3, old.0, old.1, old.2, old.3, change.shared_variance as f32)
        });
        if self.diff {
            serializer.collect_seq(rows)
        } else {
            serializer.collect_seq(rows.map(|row| (row.0, row.1, row.2, row.3, row.4, row.5)))
        }
    }
}

/// With no more digits than the page can show.
fn shortened((estimate, unproved): (Estimate, Unproved)) -> (i64, f64, f32, i64) {
    (
        estimate.bytes.round() as i64,
        (estimate.objects * 100.0).round() / 100.0,
        estimate.variance as f32,
        unproved.bytes.round() as i64,
    )
}
