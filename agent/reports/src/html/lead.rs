//! Which kind of memory the page of a diff leads with.

use heapmon_model::profile::View;

use crate::report::Diff;

/// The one that has grown most, unless the heap has changed by more. The first of `diffs` is of what is in use there.
pub fn of_diffs(diffs: &[Diff]) -> View {
    let heap = diffs[0].total();
    let has_grown = |diff: &&Diff| {
        let change = diff.total();
        // These are exact, so that one more class or thread is no noise. It is no news either.
        let is_news = || change.bytes() > (heap.bytes().abs() + heap.bytes_margin()).max(change.before.bytes / 4.0);
        change.outgrows(&heap) && (diff.after_view == View::Native || diff.after_view.kind().is_resource() && is_news())
    };
    let grown = diffs.iter().filter(has_grown);
    grown.max_by(|a, b| a.total().bytes().total_cmp(&b.total().bytes())).unwrap_or(&diffs[0]).after_view
}
