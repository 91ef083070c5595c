//! The HTML report: one file that needs no network.
//!
//! Rust writes the profile into the page as JSON, and the scripts in `page/` draw it.

mod document;
mod labels;
mod lead;
mod leaks;
mod native;
mod served;
mod sites;
mod summary;
mod views;

use std::collections::BTreeMap;

use heapmon_model::profile::{Attribution, Kind, Profile, View};
use serde::Serialize;

pub use self::document::Document;
use self::labels::LabelData;
use self::leaks::LeakData;
use self::native::NativeData;
pub use self::served::{Served, Trouble};
use self::sites::{Figures, Frames, LifetimeData, Names, PackedSites, PageSite};
use self::summary::Summary;
use self::views::ViewData;
use crate::leaks::Survey;
use crate::report::{Diff, Query, tracks_native};

/// `page/scripts/report.js` gives the same types to the scripts.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PageData<'a> {
    summary: Summary,
    diff: bool,
    names: &'a Names<'a>,
    frames: Frames<'a>,
    sites: PackedSites<'a>,
    labels: LabelData<'a>,
    views: Vec<ViewData<'a>>,
    first_view: View,
    lifetimes: LifetimeData<'a>,
    leaks: Option<LeakData<'a>>,
    native: Option<NativeData>,
    served: Option<&'a Served>,
}

/// What a page is about.
#[derive(Clone, Copy)]
struct Subject<'a> {
    profile: &'a Profile,
    /// In a diff: the profile before, and a diff for each view, of which the first is "in use".
    compared: Option<(&'a Profile, &'a [Diff])>,
    view: Option<View>,
    served: Option<&'a Served>,
}

/// The page for a profile. It opens on `view`, with `None` meaning what is in use of the worst kind of memory.
pub fn render(profile: &Profile, view: Option<View>) -> String {
    Subject { profile, compared: None, view, served: None }.write(|data| document::PROFILE.write(data))
}

/// A page that fetches [`render_update`] from `report.json` beside it, for as long as it is in sight.
pub fn render_served(profile: &Profile, served: &Served) -> String {
    let subject = Subject { profile, compared: None, view: None, served: Some(served) };
    subject.write(|data| document::PROFILE.write_connecting("'self'", data))
}

/// JSON. With no profile, the page keeps the figures that it has.
pub fn render_update(profile: Option<&Profile>, served: &Served) -> String {
    let Some(profile) = profile else { return serde_json::json!({ "served": served }).to_string() };
    let subject = Subject { profile, compared: None, view: None, served: Some(served) };
    subject.write(|data| serde_json::to_string(data).expect("writing to memory cannot fail"))
}

/// The page for what changed from one profile to another.
pub fn render_diff(before: &Profile, after: &Profile, view: Option<View>) -> String {
    let has = |profile: &Profile, view| profile.sites.iter().flat_map(|site| &site.rows).any(|row| row.view == view);
    let tracks = |profile: &Profile, view: View| match view.kind() {
        Kind::Heap => true,
        Kind::Native => tracks_native(profile),
        _ => profile.meta.tracking(view).is_some(),
    };
    let is_comparable = |other: View| view == Some(other) || tracks(before, other) && tracks(after, other);
    let others = View::ALL.into_iter().filter(|&view| view != after.in_use_view() && is_comparable(view));
    let views = others.filter(|&view| has(before, view) || has(after, view)).map(Some);
    let diffs: Vec<_> = [None].into_iter().chain(views).map(|view| Diff::of(before, after, view)).collect();
    let subject = Subject { profile: after, compared: Some((before, &diffs)), view, served: None };
    subject.write(|data| document::PROFILE.write(data))
}

impl<'a> Subject<'a> {
    fn write(self, write: impl FnOnce(&PageData) -> String) -> String {
        let Self { profile, compared, view, served } = self;
        let mut own_code = profile.meta.own_code.clone();
        compared.inspect(|(before, _)| own_code.extend(&before.meta.own_code));
        // Diffs of the same two profiles number their frames alike.
        let frames = compared.map_or(&profile.frames, |(_, diffs)| &diffs[0].frames);
        let attribution = &Attribution::new(frames, &own_code);
        let mut sites = self.sites();
        sites.iter_mut().for_each(|site| site.stack = attribution.essential(site.stack));
        // Neighbours then share their outer frames, which the page holds only once.
        sites.sort_unstable_by(|a, b| a.outermost_first().cmp(b.outermost_first()).then(a.class.cmp(b.class)));
        let names = &Names::of(frames, &sites);

        let (lead, summary, leaks) = match compared {
            Some((before, diffs)) => {
                let lead = lead::of_diffs(diffs);
                (lead, Summary::of_diff(before, profile, diffs, lead), None)
            }
            None => {
                let survey = Survey::of(profile, &Query::default());
                (survey.lead(), Summary::of(profile, survey.lead()), LeakData::of(profile, &survey))
            }
        };
        let first_view = view.unwrap_or(lead);
        write(&PageData {
            summary,
            diff: compared.is_some(),
            names,
            frames: Frames { frames, attribution, names },
            sites: PackedSites { attribution, sites: &sites, names },
            labels: LabelData::of(&sites),
            views: views::offered(profile, compared.map(|(_, diffs)| diffs), first_view, &sites, names),
            first_view,
            lifetimes: LifetimeData::of(&sites),
            leaks,
            native: NativeData::of(&profile.meta).filter(|_| compared.is_none()),
            served,
        })
    }

    fn sites(&self) -> Vec<PageSite<'a>> {
        let Some((_, diffs)) = self.compared else {
            let meta = &self.profile.meta;
            let totals = self.profile.sites.iter();
            return totals
                .map(|site| PageSite {
                    stack: &site.stack,
                    class: &site.class,
                    labels: &site.labels,
                    figures: Figures::Totals(meta, site),
                })
                .collect();
        };
        let mut changes = BTreeMap::<_, Vec<_>>::new();
        for diff in diffs {
            for site in &diff.sites {
                changes
                    .entry((&*site.stack, &*site.class, &site.labels))
                    .or_default()
                    .push((diff.after_view, &*site.threads));
            }
        }
        let site = |((stack, class, labels), all)| PageSite { stack, class, labels, figures: Figures::Changes(all) };
        changes.into_iter().map(site).collect()
    }
}
