//! Which sites keep growing. docs/leaks.md explains the tests.

mod evidence;
mod growth;
mod json;
mod judge;
mod subjects;
mod text;
mod verdict;
mod watch;

use heapmon_model::profile::{Estimate, Frame, FrameId, HistoryPoint, Profile, View, first_user_frame};
use heapmon_model::roots::{Holders, Suspect};
use heapmon_model::units::human_millis;

use crate::report;
pub use verdict::{Doubt, Rate, Verdict};
use watch::Watch;

const UNCOLLECTED_OWNERS: &str =
    "So do dead direct buffers, until a collection frees them. The gc option asks for one.";

/// The chance that any site of a profile is called growing when none is.
pub const FALSE_ALARM_RATE: f64 = 0.01;

pub struct Leaks<'a> {
    profile: &'a Profile,
    /// `Native`, or what "in use" means for the profile.
    pub view: View,
    /// The growing first, fastest first; then the rest, largest first.
    pub findings: Vec<Finding<'a>>,
    watch: Watch,
}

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

impl<'a> Leaks<'a> {
    pub fn of_heap(profile: &'a Profile) -> Self {
        Self::of(profile, profile.in_use_view(), Watch::of_heap(&profile.meta))
    }

    pub fn of_native(profile: &'a Profile) -> Self {
        Self::of(profile, View::Native, Watch::of_native(&profile.meta))
    }

    fn of(profile: &'a Profile, view: View, watch: Watch) -> Self {
        let mut findings = subjects::findings(profile, view, &watch);
        findings.sort_by(|a, b| {
            let (a_rank, b_rank) = (a.verdict.urgency(), b.verdict.urgency());
            b_rank.0.cmp(&a_rank.0).then(b_rank.1.total_cmp(&a_rank.1)).then(b.in_use.bytes.total_cmp(&a.in_use.bytes))
        });
        Self { profile, view, findings, watch }
    }

    /// Why a profile cannot be judged at all, if it cannot.
    pub fn obstacle(profile: &Profile) -> Option<&'static str> {
        let holds_memory = profile.sites.iter().any(|site| !site.total(View::Live).is_empty());
        let has_ages = profile.sites.iter().any(|site| !site.survivors.is_empty());
        (holds_memory && !has_ages).then_some(if profile.meta.foreign {
            "another tool wrote this profile, and it has no ages; compare two of them with `heapmon diff`"
        } else {
            "a sum or a difference of profiles has no ages; give the profile of one JVM"
        })
    }

    /// The frame that a finding is charged to: the innermost outside the JDK.
    pub fn line(&self, finding: &Finding) -> Option<&'a Frame> {
        finding.stack.get(first_user_frame(&self.profile.frames, finding.stack)).map(|&id| self.profile.frame(id))
    }

    pub fn suspect(&self, finding: &Finding) -> Suspect {
        let frames = finding.stack.iter().take(Suspect::MAX_FRAMES).map(|&id| self.profile.frame(id).to_string());
        Suspect { class: finding.class.to_owned(), frames: frames.collect() }
    }

    /// The answer in one sentence.
    pub fn summary(&self) -> String {
        let count = |test: fn(&Verdict) -> bool| self.findings.iter().filter(|found| test(&found.verdict)).count();
        let memory = if self.view.is_native() { "native memory" } else { "memory" };
        let (growing, suspects, all) = (count(Verdict::is_growing), count(Verdict::is_suspect), self.findings.len());
        match (growing, suspects) {
            _ if all == 0 => format!("No sampled site holds {memory}"),
            (0, 0) => format!("No growth found among the {all} sites that hold {memory}"),
            (0, _) => format!("{suspects} of the {all} sites that hold {memory} may be growing"),
            (1, _) => format!("1 of the {all} sites that hold {memory} is growing"),
            _ => format!("{growing} of the {all} sites that hold {memory} are growing"),
        }
    }

    /// Whole sentences on all that qualifies the verdicts.
    pub fn notes(&self) -> Vec<String> {
        let meta = &self.profile.meta;
        let mut notes = report::notes(self.profile, self.view);
        let unjudged_millis = meta.duration_millis.saturating_sub(self.watch.end_millis);
        if !self.watch.is_confirmed && self.watch.has_deaths {
            notes.push(
                "The whole heap has not been collected lately, so dead objects in the old generation cannot be told \
                 from a leak. The gc option asks for such a collection."
                    .to_owned(),
            );
        } else if !self.view.is_native() && unjudged_millis > meta.duration_millis / 10 {
            let age = human_millis(unjudged_millis);
            notes.push(format!("Verdicts are as of the last collection of the whole heap, {age} before this profile."));
        }
        if self.findings.iter().any(|finding| finding.verdict.is_growing()) {
            let time = human_millis(self.watch.length_millis());
            notes
                .push(format!("A cache that is still filling, or objects that live over {time}, also grow like this."));
            let is_just_collected = meta.whole_heap_millis.is_some_and(|at| at >= meta.duration_millis / 10 * 9);
            notes.extend((self.view.is_native() && !is_just_collected).then(|| UNCOLLECTED_OWNERS.to_owned()));
        }
        let grows = |leaks: Leaks| leaks.findings.iter().any(|finding| finding.verdict.is_growing());
        if !self.view.is_native() && meta.native.is_some() && grows(Self::of_native(self.profile)) {
            notes.push("Native memory is growing. The view native shows where.".to_owned());
        }
        notes
    }
}
