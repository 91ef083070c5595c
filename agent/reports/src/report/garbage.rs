//! Keeps what a collection has proved alive apart from what may be garbage.
//!
//! A young collection takes every old object for alive. So only a collection of the whole heap proves anything, and only
//! of the objects that were born before it.

use std::ops::AddAssign;

use heapmon_model::profile::{Estimate, Meta, Profile, Site, View};
use heapmon_model::units::{human_bytes, human_millis};

/// Less than this share of a total is not worth a column or a note.
const NOTABLE_SHARE: f64 = 0.01;

/// The part of an estimate that may be garbage.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Unproved {
    pub bytes: f64,
    pub objects: f64,
}

impl Unproved {
    /// Ages are not kept by thread, so each of a site's threads has the site's share.
    pub fn share_of(estimate: Estimate, share: f64) -> Self {
        Self { bytes: estimate.bytes * share, objects: estimate.objects * share }
    }
}

impl AddAssign for Unproved {
    fn add_assign(&mut self, other: Self) {
        self.bytes += other.bytes;
        self.objects += other.objects;
    }
}

/// The share of what a site has in `view` that may be garbage. It is 0 where there are no ages to tell by.
pub fn unproved_share(meta: &Meta, view: View, site: &Site) -> f64 {
    let can_hold_garbage = match view {
        View::Cached => meta.whole_heap_millis < meta.last_collection_millis,
        View::Live => true,
        _ => false,
    };
    if !can_hold_garbage || site.survivors.is_empty() {
        return 0.0;
    }
    let is_proved = |born_millis| meta.whole_heap_millis.is_some_and(|millis| born_millis < millis);
    let proved = site.survivors.iter().filter(|survivor| is_proved(survivor.born_millis));
    let bytes = site.total(view).bytes;
    let unproved_bytes = bytes - proved.map(|survivor| survivor.bytes as f64).sum::<f64>();
    // Each survivor's bytes were rounded.
    if unproved_bytes > site.survivors.len() as f64 / 2.0 { unproved_bytes / bytes } else { 0.0 }
}

pub fn unproved_bytes(profile: &Profile, view: View) -> f64 {
    let shares = profile.sites.iter().map(|site| (site, unproved_share(&profile.meta, view, site)));
    shares.filter(|&(_, share)| share > 0.0).map(|(site, share)| share * site.total(view).bytes).sum()
}

pub fn is_notable(unproved_bytes: f64, bytes: f64) -> bool {
    unproved_bytes > (NOTABLE_SHARE * bytes).max(0.0)
}

/// Whether the figures of `view` can be split into what is proved and what is not.
pub fn is_known(meta: &Meta, view: View) -> bool {
    matches!(view, View::Cached | View::Live) && !meta.foreign && meta.unproved_bytes.is_none()
}

/// Whether a collection of the whole heap left as much as the peak holds.
///
/// A concurrent cycle has the time of the young collection that began it, which may have set the peak with its garbage.
pub fn is_peak_proved(profile: &Profile) -> bool {
    let bytes = profile.total(View::Peak).bytes;
    let mut points = profile.meta.timeline.iter();
    points.any(|point| point.whole_heap && !is_notable(bytes - point.in_use_bytes as f64, bytes))
}

/// A note that splits `bytes` in two, if enough of them may be garbage.
pub fn note(meta: &Meta, unproved_bytes: f64, bytes: f64) -> Option<String> {
    // With no collection at all, every report has a note already.
    meta.last_collection_millis.filter(|_| is_notable(unproved_bytes, bytes))?;
    Some(match meta.whole_heap_millis {
        None => "Any of this may be garbage: the whole heap has not been collected yet, and a young collection takes \
                 old objects for alive."
            .to_owned(),
        Some(millis) => format!(
            "{} was proved alive by the collection of the whole heap {} before this profile. The other {} is newer, and \
             may be garbage.",
            human_bytes(bytes - unproved_bytes),
            human_millis(meta.duration_millis.saturating_sub(millis)),
            human_bytes(unproved_bytes),
        ),
    })
}

/// A note for a sum or a difference of profiles, which knows only its total of what may be garbage.
pub fn note_without_ages(profile: &Profile, view: View) -> Option<String> {
    let bytes = profile.meta.unproved_bytes.filter(|_| matches!(view, View::Cached | View::Live))? as f64;
    is_notable(bytes, profile.total(view).bytes.abs()).then(|| {
        format!(
            "Up to {} of what is in use may be garbage, since it has not been through a collection of the whole heap. \
             The profile of one JVM says at which lines.",
            human_bytes(bytes)
        )
    })
}
