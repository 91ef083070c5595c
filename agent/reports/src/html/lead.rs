//! Whether a page leads with the heap or with native memory.

use heapmon_model::profile::{Profile, Site, View};

use crate::leaks::Leaks;
use crate::report::Diff;

/// How many bytes that stay put weigh as much as one at a site that seems to grow.
const SUSPECT_WEIGHT: f64 = 20.0;

/// Size alone would hide a young leak, and verdicts alone would put a little growth in the JVM's own memory first.
pub fn is_native(profile: &Profile) -> bool {
    let concern = |leaks: Leaks| {
        let suspects = leaks.findings.iter().filter(|finding| finding.verdict.is_suspect());
        profile.total(leaks.view).bytes + SUSPECT_WEIGHT * suspects.map(|finding| finding.in_use.bytes).sum::<f64>()
    };
    profile.sites.iter().any(Site::is_native) && concern(Leaks::of_native(profile)) > concern(Leaks::of_heap(profile))
}

/// The first of `diffs` is of what is in use.
pub fn is_native_in_diff(diffs: &[Diff]) -> bool {
    diffs.iter().any(|diff| diff.after_view == View::Native && diff.total().outgrows(&diffs[0].total()))
}
