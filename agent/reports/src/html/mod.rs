//! The HTML report: one file that needs no network.
//!
//! Rust writes the profile into the page as JSON, and the scripts in `page/` draw it.

mod document;
mod leaks;
mod native;
mod sites;
mod summary;
mod views;

use std::collections::BTreeMap;

use heapmon_model::profile::{Attribution, Frame, Profile, View};
use serde::Serialize;

pub use self::document::Document;
use self::leaks::LeakData;
use self::native::NativeData;
use self::sites::{Figures, Frames, LifetimeData, Names, PackedSites, PageSite};
use self::summary::Summary;
use self::views::ViewData;
use crate::report::Diff;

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
    leaks: Option<LeakData<'a>>,
    native: Option<NativeData>,
}

/// The page for a profile. It opens on `view`, with `None` meaning "in use".
pub fn render(profile: &Profile, view: Option<View>) -> String {
    let sites = profile.sites.iter().map(|site| PageSite {
        stack: &site.stack,
        class: &site.class,
        figures: Figures::Totals(site),
    });
    render_sites(None, profile, &profile.frames, sites.collect(), view)
}

/// The page for what changed from one profile to another.
pub fn render_diff(before: &Profile, after: &Profile, view: Option<View>) -> String {
    let has = |profile: &Profile, view| profile.sites.iter().flat_map(|site| &site.rows).any(|row| row.view == view);
    let others = View::ALL.into_iter().filter(|&view| view != after.in_use_view());
    let views = others.filter(|&view| has(before, view) || has(after, view)).map(Some);
    let diffs: Vec<_> = [None].into_iter().chain(views).map(|view| Diff::of(before, after, view)).collect();

    // Diffs of the same two profiles number their frames alike.
    let mut changes = BTreeMap::<_, Vec<_>>::new();
    for diff in &diffs {
        for site in &diff.sites {
            changes.entry((&*site.stack, &*site.class)).or_default().push((diff.after_view, &*site.threads));
        }
    }
    let sites =
        changes.into_iter().map(|((stack, class), all)| PageSite { stack, class, figures: Figures::Changes(all) });
    render_sites(Some((before, &diffs)), after, &diffs[0].frames, sites.collect(), view)
}

fn render_sites(
    compared: Option<(&Profile, &[Diff])>,
    profile: &Profile,
    frames: &[Frame],
    mut sites: Vec<PageSite>,
    view: Option<View>,
) -> String {
    // Neighbours then share their outer frames, which the page holds only once.
    sites.sort_unstable_by(|a, b| a.outermost_first().cmp(b.outermost_first()));
    let names = Names::of(frames, &sites);
    let first_view = profile.view_or_in_use(view);
    document::PROFILE.write(&PageData {
        summary: compared
            .map_or_else(|| Summary::of(profile), |(before, diffs)| Summary::of_diff(before, profile, diffs)),
        diff: compared.is_some(),
        names: &names,
        frames: Frames { frames, names: &names },
        sites: PackedSites {
            attribution: &Attribution::new(frames, &profile.meta.own_code),
            sites: &sites,
            names: &names,
        },
        views: views::offered(profile, compared.is_some(), first_view, &sites, &names),
        first_view,
        lifetimes: LifetimeData::of(&sites),
        leaks: compared.is_none().then(|| LeakData::of(profile)).flatten(),
        native: profile.meta.native.as_ref().filter(|_| compared.is_none()).map(NativeData::of),
    })
}
