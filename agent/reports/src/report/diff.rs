//! What changed between two profiles, and whether sampling alone could explain it.

use std::iter::Sum;
use std::ops::AddAssign;
use std::sync::Arc;

use foldhash::HashMap;
use heapmon_model::profile::{Estimate, Frame, FrameId, Labels, Meta, Profile, Site, View};

use super::SiteIndex;
use super::garbage::{Unproved, is_notable, unproved_share};
use super::group::Amount;
use super::native_sides::tracks_native;

const Z_95: f64 = 1.959_964;

/// One total in two profiles. Changes of different sites can be added up.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Change {
    pub before: Estimate,
    pub after: Estimate,
    /// The variance of the samples that are in both profiles. Their error is the same in both, and cancels.
    pub shared_variance: f64,
    /// The parts of `before` and `after` that may be garbage.
    pub unproved_before: Unproved,
    pub unproved_after: Unproved,
}

impl Change {
    pub fn bytes(&self) -> f64 {
        self.after.bytes - self.before.bytes
    }

    pub fn objects(&self) -> f64 {
        self.after.objects - self.before.objects
    }

    /// The part of [`Self::bytes`] that garbage could account for: a rise by what is unproved after, and a fall by
    /// what was unproved before.
    pub fn unproved_bytes(&self) -> f64 {
        self.bytes().min(self.unproved_after.bytes).max(-self.unproved_before.bytes)
    }

    /// The least that what is alive has changed by, whichever of the unproved objects are dead.
    pub fn proved_bytes(&self) -> f64 {
        self.bytes() - self.unproved_bytes()
    }

    pub fn proved_objects(&self) -> f64 {
        self.objects() - self.objects().min(self.unproved_after.objects).max(-self.unproved_before.objects)
    }

    /// Of [`Self::bytes`].
    pub fn variance(&self) -> f64 {
        (self.before.variance + self.after.variance - 2.0 * self.shared_variance).max(0.0)
    }

    /// Half the width of the change's 95% interval.
    pub fn bytes_margin(&self) -> f64 {
        // Counts of samples are whole, so the normal approximation needs the worth of one sample added.
        let bytes = self.before.bytes.abs() + self.after.bytes.abs();
        let one_sample = if bytes > 0.0 { (self.before.variance + self.after.variance) / bytes } else { 0.0 };
        Z_95 * self.variance().sqrt() + one_sample
    }

    /// With `before` and `after` each multiplied by its factor.
    pub fn scaled(&self, [of_before, of_after]: [f64; 2]) -> Self {
        let times =
            |Unproved { bytes, objects }, factor: f64| Unproved { bytes: bytes * factor, objects: objects * factor };
        Self {
            before: self.before.scaled(of_before),
            after: self.after.scaled(of_after),
            shared_variance: self.shared_variance * of_before * of_after,
            unproved_before: times(self.unproved_before, of_before),
            unproved_after: times(self.unproved_after, of_after),
        }
    }

    /// Whether this is a rise beyond noise, and larger than what is proved of `other`.
    pub fn outgrows(&self, other: &Self) -> bool {
        !self.is_noise() && self.proved_bytes() > other.proved_bytes().abs()
    }

    /// Whether sampling alone gives a proved change this large more than one time in twenty.
    pub fn is_noise(&self) -> bool {
        self.proved_bytes().abs() <= self.bytes_margin()
    }
}

impl AddAssign for Change {
    fn add_assign(&mut self, other: Self) {
        self.before += other.before;
        self.after += other.after;
        self.shared_variance += other.shared_variance;
        self.unproved_before += other.unproved_before;
        self.unproved_after += other.unproved_after;
    }
}

impl Sum for Change {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |mut total, part| {
            total += part;
            total
        })
    }
}

impl Amount for Change {
    fn rank(&self) -> f64 {
        self.bytes().abs()
    }
}

/// The sites of two profiles, lined up by the names in their stacks.
#[derive(Debug, Clone, PartialEq)]
pub struct Diff {
    /// The two differ when "in use" was asked for and only one profile has seen a collection.
    pub before_view: View,
    pub after_view: View,
    pub frames: Vec<Frame>,
    /// Those that have something in either profile.
    pub sites: Vec<SiteChange>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SiteChange {
    /// Innermost first; indexes into [`Diff::frames`].
    pub stack: Vec<FrameId>,
    pub class: Arc<str>,
    pub labels: Labels,
    /// By thread name.
    pub threads: Vec<(Arc<str>, Change)>,
}

impl SiteChange {
    pub fn change(&self) -> Change {
        self.threads.iter().map(|&(_, change)| change).sum()
    }
}

impl Diff {
    pub fn of(before: &Profile, after: &Profile, view: Option<View>) -> Self {
        let (before_view, after_view) = (before.view_or_in_use(view), after.view_or_in_use(view));
        let (frames, pairs) = pair_up(before, after);
        let sites = pairs.into_iter().filter_map(|pair| {
            let sides = [Side::new(before, before_view, &pair.before), Side::new(after, after_view, &pair.after)];
            let threads = changes(&sides);
            let Site { stack, class, labels, .. } = pair.site;
            (!threads.is_empty()).then_some(SiteChange { stack, class, labels, threads })
        });
        Self { before_view, after_view, frames, sites: sites.collect() }
    }

    pub fn total(&self) -> Change {
        self.sites.iter().map(SiteChange::change).sum()
    }

    /// Whether either side has enough that may be garbage to be worth showing.
    pub fn has_garbage(&self) -> bool {
        let Change { before, after, unproved_before, unproved_after, .. } = self.total();
        let unproved_bytes = unproved_before.bytes.max(unproved_after.bytes);
        // A small change on top of a large heap may be all garbage.
        is_notable(unproved_bytes, (after.bytes - before.bytes).abs())
    }

    /// Whole sentences on what qualifies the comparison, as opposed to either of the profiles that it is of.
    pub fn notes(&self, before: &Profile, after: &Profile) -> Vec<String> {
        let garbage = "A change counts only as far as garbage cannot account for it. What has not been through a \
                       collection of the whole heap may be garbage, and can hide a change too. Take both profiles with \
                       --gc to compare what is alive.";
        let one_sided = "Only one of the profiles tracks native memory, so there is nothing to compare that with.";
        let is_in_use = matches!(self.after_view, View::Cached | View::Live | View::Native);
        let is_one_sided = is_in_use && tracks_native(before) != tracks_native(after);
        let notes = [self.has_garbage().then_some(garbage), is_one_sided.then_some(one_sided)];
        notes.into_iter().flatten().map(str::to_owned).chain(folded_between(&before.meta, &after.meta)).collect()
    }
}

/// Whether two profiles come from one JVM, with no restart of sampling in between.
pub fn is_same_run(a: &Meta, b: &Meta) -> bool {
    let identity = |meta: &Meta| (meta.pid, meta.started_unix_millis, meta.run_id);
    a.pid != 0 && identity(a) == identity(b)
}

/// A note, if the memory cap may have moved bytes from one row to another between two profiles of a run.
pub(super) fn folded_between(a: &Meta, b: &Meta) -> Option<String> {
    let folded =
        |meta: &Meta| (meta.stats.coarsened_samples, meta.stats.unattributed_samples, meta.stats.folded_labels);
    (is_same_run(a, b) && folded(a) != folded(b)).then(|| {
        "Between the two profiles, light stacks, threads or labels were folded at the memory cap. Their bytes may show \
         as a fall there and a rise under [over the memory cap] or [other …]. The total is right."
            .to_owned()
    })
}

/// One place of a [`SiteIndex`], with the sites of each profile that have it. That is seldom more than one.
pub(super) struct Pair<'a> {
    /// Only a stack, a class and labels.
    pub site: Site,
    pub before: Vec<&'a Site>,
    pub after: Vec<&'a Site>,
}

pub(super) fn pair_up<'a>(before: &'a Profile, after: &'a Profile) -> (Vec<Frame>, Vec<Pair<'a>>) {
    let mut index = SiteIndex::default();
    let [before_places, after_places] = [before, after].map(|profile| index.place(&profile.frames, &profile.sites));
    let (frames, sites) = index.into_empty_sites();
    let mut pairs: Vec<_> =
        sites.into_iter().map(|site| Pair { site, before: Vec::new(), after: Vec::new() }).collect();
    before.sites.iter().zip(before_places).for_each(|(site, place)| pairs[place].before.push(site));
    after.sites.iter().zip(after_places).for_each(|(site, place)| pairs[place].after.push(site));
    (frames, pairs)
}

/// What one profile has at one place.
pub(super) struct Side<'a> {
    meta: &'a Meta,
    view: View,
    sites: &'a [&'a Site],
}

impl<'a> Side<'a> {
    pub fn new(profile: &'a Profile, view: View, sites: &'a [&'a Site]) -> Self {
        Self { meta: &profile.meta, view, sites }
    }

    fn estimates(&self) -> impl Iterator<Item = (&'a Arc<str>, Estimate, Unproved)> {
        self.sites.iter().flat_map(move |site| {
            let share = unproved_share(self.meta, self.view, site);
            let rows = site.rows.iter().filter(move |row| row.view == self.view && !row.estimate.is_empty());
            rows.map(move |row| (&row.thread, row.estimate, Unproved::share_of(row.estimate, share)))
        })
    }
}

/// By thread name, for the sides before and after.
pub(super) fn changes([before, after]: &[Side; 2]) -> Vec<(Arc<str>, Change)> {
    let (earlier_share, later_share) = shared_shares(before, after);
    let befores = before.estimates().map(|(thread, before, unproved_before)| {
        let shared_variance = before.variance * earlier_share;
        (thread.clone(), Change { before, unproved_before, shared_variance, ..Change::default() })
    });
    let afters = after.estimates().map(|(thread, after, unproved_after)| {
        let shared_variance = after.variance * later_share;
        (thread.clone(), Change { after, unproved_after, shared_variance, ..Change::default() })
    });
    let mut threads: Vec<_> = befores.chain(afters).collect();
    threads.sort_by(|a, b| a.0.cmp(&b.0));
    threads.dedup_by(|next, kept| {
        let same = next.0 == kept.0;
        if same {
            kept.1 += next.1;
        }
        same
    });
    threads
}

/// What share of each side's samples counts as shared. Only the earlier side has one, so none is counted twice.
fn shared_shares(before: &Side, after: &Side) -> (f64, f64) {
    match (is_same_run(before.meta, after.meta), before.meta.duration_millis <= after.meta.duration_millis) {
        (false, _) => (0.0, 0.0),
        (true, true) => (share_still_there(before, after), 0.0),
        (true, false) => (0.0, share_still_there(after, before)),
    }
}

/// Of the earlier side's bytes. Where that cannot be known it is 0, which only widens the error bars.
fn share_still_there(earlier: &Side, later: &Side) -> f64 {
    let born_by = match earlier.view {
        View::Alloc | View::NativeAlloc | View::MediumLived => return 1.0,
        View::Live | View::Native | View::Classes | View::Threads | View::Direct => u64::MAX,
        View::Cached => earlier.meta.last_collection_millis.unwrap_or(0),
        View::Garbage | View::Frequent | View::Peak => return 0.0,
    };
    let mut unclaimed: HashMap<(u64, u64), u32> = HashMap::default();
    for survivor in later.sites.iter().flat_map(|site| &site.survivors) {
        *unclaimed.entry((survivor.born_millis, survivor.bytes)).or_default() += 1;
    }
    let mut shared_bytes = 0.0;
    let survivors =
        earlier.sites.iter().flat_map(|site| site.survivors.iter().zip(std::iter::repeat(site.resident_share())));
    for (survivor, share) in survivors.filter(|(old, _)| old.born_millis <= born_by) {
        if let Some(count @ 1..) = unclaimed.get_mut(&(survivor.born_millis, survivor.bytes)) {
            *count -= 1;
            shared_bytes += share * survivor.bytes as f64;
        }
    }
    let bytes = |side: &Side| side.estimates().map(|(_, estimate, _)| estimate.bytes).sum::<f64>();
    let earlier_bytes = bytes(earlier);
    if earlier_bytes > 0.0 { (shared_bytes.min(bytes(later)) / earlier_bytes).clamp(0.0, 1.0) } else { 0.0 }
}
