//! Which sites are judged together.
//!
//! A leak may be spread thinly over the many stacks that reach its line, and one line may serve both a cache and a leak.
//! So a row is judged whole and by its larger parts, and is split only to set growth apart from what is innocent.

use std::hash::Hash;

use foldhash::{HashMap, HashSet};
use heapmon_model::profile::{Estimate, FrameId, HistoryPoint, Labels, Meta, Profile, Site, View};
use heapmon_model::roots::Holders;

use super::evidence::Evidence;
use super::growth::MIN_TESTED_SAMPLES;
use super::judge::judge;
use super::owners::Owners;
use super::period::Period;
use super::verdict::{Doubt, Verdict};
use crate::report::{Grouper, Query, old_part};

/// The chance that any site of a profile is called growing when none is.
pub const FALSE_ALARM_RATE: f64 = 0.01;

/// The verdict on the sites of a row, or on a part of them.
#[derive(Debug, Clone)]
pub struct Finding<'a> {
    /// Of its main class and place: the innermost frames, as far out as those sites agree.
    pub stack: &'a [FrameId],
    pub class: &'a str,
    pub other_classes: usize,
    /// The frame that the row is named after, and the library's frame that goes beside it.
    pub line: Option<FrameId>,
    pub via: Option<FrameId>,
    /// The caller that sets it apart, where one line has two findings.
    pub caller: Option<FrameId>,
    /// Those that name the row, where rows are by label.
    pub labels: Labels,
    /// Whose growth it is.
    pub owners: Owners<'a>,
    /// Those of its sites, or of its owners' sites if it has any.
    pub(super) label_sets: HashSet<&'a Labels>,
    pub in_use: Estimate,
    /// The part of it that has the query's minimum age.
    pub shown: Estimate,
    /// The part of it that was born after the first quarter of the run.
    pub recent_bytes: f64,
    pub verdict: Verdict,
    /// Bytes in use over time, oldest first.
    pub trend: Vec<HistoryPoint>,
    /// Set by whoever has asked the JVM.
    pub holders: Option<Holders>,
}

type Sites<'a> = Vec<&'a Site>;

struct Row<'a> {
    line: Option<FrameId>,
    /// Those that hold nothing now are among them: their deaths are evidence too.
    sites: Sites<'a>,
    /// Empty, or two or more.
    parts: Vec<Sites<'a>>,
}

struct Judge<'a, 'p> {
    view: View,
    period: &'p Period,
    grouper: Grouper<'a>,
    significance: f64,
    meta: &'a Meta,
    query: &'p Query,
}

pub fn findings<'a>(profile: &'a Profile, view: View, period: &Period, query: &Query) -> Vec<Finding<'a>> {
    let grouper = Grouper::new(&profile.frames, &profile.meta.own_code, query);
    let mut judge = Judge { view, period, grouper, significance: FALSE_ALARM_RATE, meta: &profile.meta, query };
    let rows = judge.rows(profile);
    let groups = rows.iter().flat_map(|row| row.parts.iter().chain([&row.sites]));
    judge.significance /= groups.filter(|sites| is_tested(sites)).count().max(1) as f64;
    let mut findings: Vec<_> = rows.iter().flat_map(|row| judge.findings(row)).collect();
    excuse_arrays(&mut findings, profile, period);
    // Mappings that are never read have no bytes in use, but a process may have only so many.
    findings.retain(|it| it.shown.bytes > 0.0 || it.shown.objects > 0.0 && it.verdict.is_suspect());
    findings
}

impl<'a> Judge<'a, '_> {
    fn rows(&mut self, profile: &'a Profile) -> Vec<Row<'a>> {
        let mut members = Vec::new();
        for site in profile.sites.iter().filter(|site| site.kind() == self.view.kind()) {
            if site.rows.iter().any(|row| self.grouper.admits(&site.stack, &site.class, &row.thread, &site.labels).0) {
                let rows = self.grouper.rows(&site.stack, &site.class, "", &site.labels).into_iter();
                members.extend(rows.map(|(key, shown)| (key, shown, site)));
            }
        }
        let row = |members: Vec<(_, &[FrameId], &'a Site)>| {
            let sites: Sites = members.iter().map(|member| member.2).collect();
            let line = if let [frame] = members[0].1 { Some(*frame) } else { None };
            self.holds(&sites).then(|| Row { line, parts: self.parts(&sites), sites })
        };
        group_by(members, |member| member.0).into_iter().filter_map(row).collect()
    }

    /// Each large stack with its labels, then each large stack, then each large group of the others with one class and place, and then the rest.
    fn parts(&self, sites: &[&'a Site]) -> Vec<Sites<'a>> {
        let labelled = group_by(sites.to_vec(), |&site| (&*site.class, self.stack(site), &site.labels));
        let (labelled, others): (Vec<_>, Vec<_>) = labelled.into_iter().partition(|sites| is_tested(sites));
        let stacks = group_by(others.concat(), |&site| (&*site.class, self.stack(site)));
        let (large, small): (Vec<_>, Vec<_>) = stacks.into_iter().partition(|sites| is_tested(sites));
        let (places, rest): (Vec<_>, Vec<_>) =
            self.by_place(small.concat()).into_iter().partition(|sites| is_tested(sites));
        let parts: Vec<Sites> = labelled.into_iter().chain(large).chain(places).chain([rest.concat()]).collect();
        if parts.iter().filter(|sites| self.holds(sites)).count() > 1 { parts } else { Vec::new() }
    }

    fn findings(&self, row: &Row<'a>) -> Vec<Finding<'a>> {
        let mut whole = self.finding(row, &row.sites);
        let judged = |sites: &Sites<'a>| (self.verdict(&Evidence::of(sites, self.period)), sites.clone());
        let parts: Vec<(Verdict, Sites)> = row.parts.iter().map(judged).collect();
        let worst = parts.iter().map(|(verdict, _)| *verdict).max_by_key(|verdict| verdict.urgency().0);
        // A table whose entries have stopped has stopped too.
        let worst = worst.filter(|it| it.rate().is_some_and(|rate| rate.copied_millis.is_none()));
        let Some(worst) = worst else {
            // A cache and sessions together have no shape, though each has.
            let mut tested = parts.iter().filter(|(_, sites)| is_tested(sites));
            let largest = tested.clone().max_by_key(|(_, sites)| self.in_use(sites).bytes as u64);
            if let Some(&(verdict, _)) =
                largest.filter(|_| matches!(whole.verdict, Verdict::Unclear(Doubt::NoTrend(_))))
                && tested.all(|(verdict, _)| verdict.is_harmless())
            {
                whole.verdict = verdict;
            }
            return vec![whole];
        };
        if whole.verdict.urgency().0 >= worst.urgency().0 && !parts.iter().any(|(verdict, _)| verdict.is_harmless()) {
            return vec![whole];
        }
        let split = |is_guilty: fn(&Verdict) -> bool| {
            [true, false].map(|side| {
                let chosen = parts.iter().filter(|(verdict, _)| is_guilty(verdict) == side);
                let sites: Sites = chosen.flat_map(|(_, sites)| sites).copied().collect();
                self.holds(&sites).then(|| self.finding(row, &sites))
            })
        };
        let [mut guilty, mut innocent] = split(|verdict| verdict.rate().is_some());
        // Parts that are each too faint to convict may grow together. They are then of the same leak.
        if innocent.as_ref().is_some_and(|it| it.verdict.rate().is_some()) {
            [guilty, innocent] = split(|verdict| !verdict.is_harmless());
        }
        // Growth that shows in the parts must not be lost by joining them.
        if let Some(guilty) = guilty.as_mut().filter(|it| it.verdict.urgency().0 < worst.urgency().0) {
            guilty.verdict = worst;
        }
        if let (Some(one), Some(other)) = (&mut guilty, &mut innocent) {
            [one.caller, other.caller] = self.first_difference(one.stack, other.stack);
        }
        guilty.into_iter().chain(innocent).collect()
    }

    fn finding(&self, row: &Row<'a>, sites: &[&'a Site]) -> Finding<'a> {
        let evidence = Evidence::of(sites, self.period);
        let verdict = self.verdict(&evidence);
        let recent_millis = self.period.start_millis + self.period.length_millis() / 4;
        let weight = |sites: &Sites| {
            let survivors = sites.iter().flat_map(|site| &site.survivors).filter(|_| verdict.is_suspect());
            let recent = survivors.filter(|it| (recent_millis..=self.period.in_use_millis).contains(&it.born_millis));
            (recent.map(|it| it.bytes as f64).sum::<f64>() as u64, self.in_use(sites).bytes as u64)
        };
        let holders: Sites = sites.iter().copied().filter(|site| self.holds(&[site])).collect();
        let classes: HashSet<&str> = holders.iter().map(|site| &*site.class).collect();
        let main = self.by_place(holders).into_iter().max_by_key(weight).unwrap_or_default();
        let stack = main.iter().map(|site| self.stack(site)).reduce(common_frames).unwrap_or_default();
        let owners = self.owners(sites, verdict);
        Finding {
            stack,
            class: main.first().map_or("", |site| &site.class),
            other_classes: classes.len().saturating_sub(1),
            line: row.line.or_else(|| self.grouper.attribution.line_frame(stack)),
            // An intrinsic's frame is left out of `stack`, but is still worth showing.
            via: self.grouper.via(stack).or_else(|| main.iter().find_map(|site| self.grouper.via(&site.stack))),
            caller: None,
            labels: self.query.row_labels(&sites[0].labels),
            label_sets: sites.iter().map(|site| &site.labels).filter(|labels| owners.include(labels)).collect(),
            owners,
            in_use: self.in_use(sites),
            shown: match self.query.min_age_millis {
                Some(age) => sites.iter().map(|site| old_part(site, self.meta, self.view, age)).sum(),
                None => self.in_use(sites),
            },
            recent_bytes: evidence.bytes_between(recent_millis as f64, f64::INFINITY),
            verdict,
            trend: evidence.trend(self.period),
            holders: None,
        }
    }

    fn owners(&self, sites: &[&'a Site], verdict: Verdict) -> Owners<'a> {
        let rate = |verdict: Verdict| verdict.rate().map(|rate| rate.bytes_per_second);
        let of_part = |part: &[&'a Site]| rate(self.verdict(&Evidence::of(part, self.period)));
        rate(verdict).map(|whole| Owners::of(sites, &self.meta.labels, whole, of_part)).unwrap_or_default()
    }

    /// Of the callers of two stacks' lines.
    fn first_difference(&self, one: &[FrameId], other: &[FrameId]) -> [Option<FrameId>; 2] {
        let callers = [one, other].map(|stack| &stack[self.grouper.attribution.line(stack)..]);
        let depth = common_frames(callers[0], callers[1]).len();
        // Two lines need no caller to set them apart.
        callers.map(|stack| stack.get(depth).copied().filter(|_| depth > 0))
    }

    /// By class, and by the frames as far out as the user's line.
    fn by_place(&self, sites: Sites<'a>) -> Vec<Sites<'a>> {
        let place = |stack: &'a [FrameId]| stack.get(..=self.grouper.attribution.line(stack));
        group_by(sites, |&site| (&*site.class, place(self.stack(site))))
    }

    /// A stack that the JIT has shortened takes over from the longer one, and neither tells the story alone.
    fn stack(&self, site: &'a Site) -> &'a [FrameId] {
        self.grouper.attribution.stable(&site.stack)
    }

    fn verdict(&self, evidence: &Evidence) -> Verdict {
        judge(evidence, self.period, self.significance)
    }

    fn in_use(&self, sites: &[&Site]) -> Estimate {
        sites.iter().map(|site| site.total(self.view)).sum()
    }

    fn holds(&self, sites: &[&Site]) -> bool {
        sites.iter().any(|site| site.total(self.view).bytes > 0.0 || site.maps_files() && !site.survivors.is_empty())
    }
}

fn is_tested(sites: &[&Site]) -> bool {
    sites.iter().map(|site| site.survivors.len()).sum::<usize>() as f64 >= MIN_TESTED_SAMPLES
}

/// An array shows that it has stopped only when its next copy is overdue. What its method makes may show that sooner.
fn excuse_arrays(findings: &mut [Finding], profile: &Profile, period: &Period) {
    for index in 0..findings.len() {
        let array = &findings[index];
        let Some(copied_millis) = array.verdict.rate().and_then(|rate| rate.copied_millis) else { continue };
        let method = array.line.map(|id| &profile.frame(id).function);
        let are_its_entries = |other: &Finding| {
            matches!(other.verdict, Verdict::Level { since_millis } if since_millis >= copied_millis / 10 * 9)
                && other.in_use.bytes >= array.in_use.bytes
                && other.stack.iter().any(|&id| Some(&profile.frame(id).function) == method)
        };
        if findings.iter().any(are_its_entries) {
            findings[index].verdict = Verdict::Unclear(Doubt::NoTrend(period.length_millis()));
        }
    }
}

/// In the order of their first members.
pub(super) fn group_by<T, K: Hash + Eq>(members: Vec<T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut groups, mut places) = (Vec::<Vec<T>>::new(), HashMap::default());
    for member in members {
        let place = *places.entry(key(&member)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(member);
    }
    groups
}

fn common_frames<'a>(one: &'a [FrameId], other: &'a [FrameId]) -> &'a [FrameId] {
    &one[..one.iter().zip(other).take_while(|(a, b)| a == b).count()]
}
