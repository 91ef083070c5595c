//! Which sites are judged together.
//!
//! A leak may be spread thinly over the many stacks that reach its line, and one line may serve both a cache and a leak.
//! So a line is judged whole and by its larger stacks, and is split only where the verdicts differ.

use foldhash::HashMap;
use heapmon_model::profile::{Estimate, FrameId, HistoryPoint, Profile, Site, View};
use heapmon_model::roots::Holders;

use super::evidence::Evidence;
use super::judge::{MIN_TESTED_SAMPLES, judge};
use super::period::Period;
use super::verdict::Verdict;

/// The chance that any site of a profile is called growing when none is.
pub const FALSE_ALARM_RATE: f64 = 0.01;
/// A stack with this many live samples is also judged alone.
const MIN_OWN_SAMPLES: usize = 12;

/// The verdict on one site, or on several that share a class and a line.
#[derive(Debug, Clone)]
pub struct Finding<'a> {
    /// The innermost frames, as far out as its sites agree.
    pub stack: &'a [FrameId],
    pub class: &'a str,
    /// The caller that sets it apart, where one line has several findings.
    pub caller: Option<FrameId>,
    pub in_use: Estimate,
    pub verdict: Verdict,
    /// Bytes in use over time, oldest first.
    pub trend: Vec<HistoryPoint>,
    /// Set by whoever has asked the JVM.
    pub holders: Option<Holders>,
}

struct SiteGroup<'a> {
    sites: Vec<&'a Site>,
    evidence: Evidence,
}

struct Line<'a> {
    whole: SiteGroup<'a>,
    /// Empty, or two or more.
    parts: Vec<SiteGroup<'a>>,
}

pub fn findings<'a>(profile: &'a Profile, view: View, period: &Period) -> Vec<Finding<'a>> {
    let holds = |sites: &Vec<&Site>| sites.iter().any(|site| site.total(view).bytes > 0.0);
    let group = |sites: Vec<&'a Site>| SiteGroup { evidence: Evidence::of(&sites, period), sites };
    let line = |sites: Vec<&'a Site>| {
        let (large, small): (Vec<&Site>, Vec<&Site>) =
            sites.iter().partition(|site| site.survivors.len() >= MIN_OWN_SAMPLES);
        let parts: Vec<_> = large.into_iter().map(|site| vec![site]).chain([small]).filter(holds).collect();
        Line {
            whole: group(sites),
            parts: if parts.len() > 1 { parts.into_iter().map(group).collect() } else { vec![] },
        }
    };
    let lines: Vec<Line> = sites_by_line(profile, view).into_iter().filter(holds).map(line).collect();

    let groups = lines.iter().flat_map(|line| line.parts.iter().chain([&line.whole]));
    let tested = groups.filter(|group| group.evidence.held() >= MIN_TESTED_SAMPLES).count();
    let significance = FALSE_ALARM_RATE / tested.max(1) as f64;
    let finding = |SiteGroup { sites, evidence }: &SiteGroup<'a>| Finding {
        stack: common_frames(sites),
        class: &sites[0].class,
        caller: None,
        in_use: sites.iter().map(|site| site.total(view)).sum(),
        verdict: judge(evidence, period, significance),
        trend: evidence.trend(period),
        holders: None,
    };
    lines
        .iter()
        .flat_map(|line| whole_or_parts(finding(&line.whole), line.parts.iter().map(finding).collect()))
        .collect()
}

/// Sites that hold nothing now are among them: their deaths are evidence too.
fn sites_by_line(profile: &Profile, view: View) -> Vec<Vec<&Site>> {
    let mut lines: Vec<Vec<&Site>> = Vec::new();
    let mut places: HashMap<(&str, &[FrameId]), usize> = HashMap::default();
    let attribution = profile.attribution();
    for site in profile.sites.iter().filter(|site| site.is_native() == view.is_native()) {
        let inner_frames = site.stack.get(..=attribution.line(&site.stack)).unwrap_or_default();
        let place = *places.entry((&site.class, inner_frames)).or_insert(lines.len());
        lines.resize_with(lines.len().max(place + 1), Vec::new);
        lines[place].push(site);
    }
    lines
}

fn whole_or_parts<'a>(whole: Finding<'a>, mut parts: Vec<Finding<'a>>) -> Vec<Finding<'a>> {
    let stands_out = |part: &Finding| {
        (part.verdict.is_harmless() || part.verdict.is_growing()) && part.verdict.name() != whole.verdict.name()
    };
    // Growth that shows only in the whole must not be lost by splitting it.
    let is_lost = whole.verdict.is_growing() && !parts.iter().any(|part| part.verdict.is_growing());
    if is_lost || !parts.iter().any(stands_out) {
        return vec![whole];
    }
    for part in &mut parts {
        part.caller = part.stack.get(whole.stack.len()).copied();
    }
    parts
}

/// The innermost frames that the sites with survivors share.
fn common_frames<'a>(sites: &[&'a Site]) -> &'a [FrameId] {
    let stacks = sites.iter().filter(|site| !site.survivors.is_empty()).map(|site| site.stack.as_slice());
    let shared = |a: &'a [FrameId], b: &[FrameId]| &a[..a.iter().zip(b).take_while(|(a, b)| a == b).count()];
    stacks.reduce(shared).unwrap_or(&sites[0].stack)
}
