//! Leaving out the objects that are younger than some age.

use heapmon_model::profile::{Estimate, Meta, Profile, Site, View};
use heapmon_model::units::{human_bytes, human_millis};

/// The views whose objects have an age.
pub const AGED_VIEWS: [View; 6] = [View::Live, View::Cached, View::Native, View::Classes, View::Threads, View::Direct];

/// Leaves only what was at least `age_millis` old at the time of the profile, in only the [`AGED_VIEWS`].
///
/// A note says how much of `view` that left out.
pub fn drop_younger(profile: &mut Profile, age_millis: u64, view: View) {
    let all_bytes = profile.total(view).bytes;
    let Profile { meta, sites, .. } = profile;
    for site in sites {
        let shares = AGED_VIEWS.map(|view| OldShare::of(site, meta, view, age_millis));
        site.rows.retain_mut(|row| {
            let share = AGED_VIEWS.iter().position(|&view| view == row.view).map(|index| &shares[index]);
            row.estimate = share.map(|share| share.apply(row.estimate)).unwrap_or_default();
            row.estimate.bytes > 0.0
        });
        site.survivors.retain(|survivor| is_old(survivor.born_millis, meta, age_millis));
    }
    let (age, younger) = (human_millis(age_millis), human_bytes(all_bytes - profile.total(view).bytes));
    profile.meta.notes.push(format!("Objects younger than {age} are left out: {younger}."));
}

/// What a site has in `view` that is at least `age_millis` old.
pub fn old_part(site: &Site, meta: &Meta, view: View, age_millis: u64) -> Estimate {
    OldShare::of(site, meta, view, age_millis).apply(site.total(view))
}

fn is_old(born_millis: u64, meta: &Meta, age_millis: u64) -> bool {
    born_millis.saturating_add(age_millis) <= meta.duration_millis
}

/// Of a site's samples, their bytes, and their variance, which goes by the squares of their bytes.
struct OldShare([f64; 3]);

impl OldShare {
    fn of(site: &Site, meta: &Meta, view: View, age_millis: u64) -> Self {
        let born_by = meta.last_collection_millis.filter(|_| view == View::Cached).unwrap_or(u64::MAX);
        Self([0, 1, 2].map(|power| {
            let (mut old, mut all) = (0.0, 0.0);
            for survivor in site.survivors.iter().filter(|survivor| survivor.born_millis <= born_by) {
                let part = (survivor.bytes as f64).powi(power);
                all += part;
                old += if is_old(survivor.born_millis, meta, age_millis) { part } else { 0.0 };
            }
            if all > 0.0 { old / all } else { 0.0 }
        }))
    }

    fn apply(&self, whole: Estimate) -> Estimate {
        let Self([samples, bytes, variance]) = *self;
        Estimate {
            objects: whole.objects * bytes,
            bytes: whole.bytes * bytes,
            variance: whole.variance * variance,
            samples: (whole.samples as f64 * samples).round() as u64,
        }
    }
}
