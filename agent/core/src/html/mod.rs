//! The HTML report: one file that needs no network. docs/html-report.md describes it.
//!
//! Rust writes the profile into the page as JSON, and the scripts in `page/` draw it.

mod document;
mod sites;
mod summary;
mod views;

use serde::Serialize;

use self::sites::{Frames, LifetimeData, Names, PackedSites, PageSite};
use self::summary::Summary;
use self::views::ViewData;
use crate::profile::{Frame, Profile, View};
use crate::report::{SiteIndex, add_up};

/// `page/scripts/report.js` gives the same types to the scripts.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PageData<'a> {
    summary: Summary,
    diff: bool,
    names: &'a Names<'a>,
    frames: Frames<'a>,
    sites: PackedSites<'a>,
    views: Vec<ViewData<'a>>,
    first_view: View,
    lifetimes: LifetimeData<'a>,
}

/// The page for a profile. It opens on `view`, with `None` meaning "in use".
pub fn render(profile: &Profile, view: Option<View>) -> String {
    let sites = profile.sites.iter().map(|site| PageSite { now: site, before: &[] }).collect();
    render_sites(None, profile, &profile.frames, sites, view)
}

/// The page for what changed from one profile to another.
pub fn render_diff(before: &Profile, after: &Profile, view: Option<View>) -> String {
    let mut index = SiteIndex::default();
    let [places_before, places_after] = [before, after].map(|profile| index.place(&profile.frames, &profile.sites));
    let (frames, mut sites) = index.into_empty_sites();
    let mut rows_before = vec![Vec::new(); sites.len()];
    for (site, place) in before.sites.iter().zip(places_before) {
        rows_before[place].extend_from_slice(&site.rows);
    }
    for (site, place) in after.sites.iter().zip(places_after) {
        sites[place].rows.extend_from_slice(&site.rows);
    }
    sites.iter_mut().map(|site| &mut site.rows).chain(&mut rows_before).for_each(add_up);
    let pairs = sites.iter().zip(&rows_before).map(|(now, before)| PageSite { now, before }).collect();
    render_sites(Some(before), after, &frames, pairs, view)
}

fn render_sites(
    before: Option<&Profile>,
    profile: &Profile,
    frames: &[Frame],
    mut sites: Vec<PageSite>,
    view: Option<View>,
) -> String {
    // Neighbours then share their outer frames, which the page holds only once.
    sites.sort_unstable_by(|a, b| a.outermost_first().cmp(b.outermost_first()));
    let names = Names::of(frames, &sites);
    let first_view = profile.view_or_in_use(view);
    document::write(&PageData {
        summary: before.map_or_else(|| Summary::of(profile), |before| Summary::of_diff(before, profile)),
        diff: before.is_some(),
        names: &names,
        frames: Frames { frames, names: &names },
        sites: PackedSites { frames, sites: &sites, names: &names },
        views: views::offered(before, profile, first_view, &sites, &names),
        first_view,
        lifetimes: LifetimeData::of(&sites),
    })
}
