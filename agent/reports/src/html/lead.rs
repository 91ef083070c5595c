//! Which kind of memory the page of a diff leads with.

use heapmon_model::profile::{Kind, View};

use crate::report::Diff;

/// The one that has grown most, unless the heap has changed by more. The first of `diffs` is of what is in use there.
pub fn of_diffs(diffs: &[Diff]) -> View {
    let is_held = |diff: &&Diff| diff.after_view.kind() != Kind::Heap && diff.after_view != View::NativeAlloc;
    let grown = diffs.iter().filter(is_held).filter(|diff| diff.total().outgrows(&diffs[0].total()));
    grown.max_by(|a, b| a.total().bytes().total_cmp(&b.total().bytes())).unwrap_or(&diffs[0]).after_view
}
