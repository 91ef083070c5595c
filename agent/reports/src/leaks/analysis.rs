//! The verdicts on a whole profile, and what qualifies them.

use heapmon_model::profile::{Estimate, Frame, Kind, Profile, Site, View};
use heapmon_model::roots::Suspect;
use heapmon_model::units::{human_bytes, human_millis};

use super::blind_spot::BlindSpot;
use super::findings::{Finding, findings};
use super::period::Period;
use super::verdict::Verdict;
use crate::report::{self, Grouping, Query, Top};

const UNCOLLECTED_OWNERS: &str =
    "So do dead direct buffers, until a collection frees them. The gc option asks for one.";
const MAPPED_FILES: &str =
    "A mapped file's verdict and rate are of what is mapped, and its bytes in use of what is resident.";
const RESERVED_STACKS: &str =
    "A thread's bytes are those reserved for its stack, of which it mostly uses a small part.";

pub struct Leaks<'a> {
    pub(super) profile: &'a Profile,
    /// What is in use of one kind of memory.
    pub view: View,
    /// The growing first, fastest first; then the rest, largest first.
    pub findings: Vec<Finding<'a>>,
    pub(super) period: Period,
    pub(super) query: Query,
}

impl<'a> Leaks<'a> {
    pub fn of_heap(profile: &'a Profile) -> Self {
        Self::of(profile, profile.in_use_view(), &Query::default())
    }

    pub fn of_native(profile: &'a Profile) -> Self {
        Self::of(profile, View::Native, &Query::default())
    }

    /// `view` is one of [`Profile::held_view`]. The query chooses the rows; its limit is for whoever shows them.
    pub fn of(profile: &'a Profile, view: View, query: &Query) -> Self {
        let period = Period::of(profile, view.kind());
        let mut findings = findings(profile, view, &period, query);
        findings.sort_by(|a, b| {
            let (a_rank, b_rank) = (a.verdict.urgency(), b.verdict.urgency());
            b_rank.0.cmp(&a_rank.0).then(b_rank.1.total_cmp(&a_rank.1)).then(b.in_use.bytes.total_cmp(&a.in_use.bytes))
        });
        Self { profile, view, findings, period, query: query.clone() }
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

    /// The frame that a finding is charged to: the innermost of the user's own.
    pub fn line(&self, finding: &Finding) -> Option<&'a Frame> {
        finding.line.map(|id| self.profile.frame(id))
    }

    pub fn suspect(&self, finding: &Finding) -> Suspect {
        let frames = finding.stack.iter().map(|&id| self.profile.frame(id).to_string());
        Suspect {
            class: finding.class.to_owned(),
            frames: frames.collect(),
            labels: finding.label_sets.iter().copied().cloned().collect(),
        }
    }

    /// `None` before the first collection.
    pub fn blind_spot(&self) -> Option<BlindSpot> {
        BlindSpot::of(&self.profile.meta, self.view, &self.period, &self.findings)
    }

    /// What is in use at the sites that pass the test for growth, confirmed or not.
    pub fn growing_bytes(&self) -> f64 {
        self.findings.iter().filter(|it| it.verdict.rate().is_some()).map(|finding| finding.in_use.bytes).sum()
    }

    /// All that passes the query's filters and has its minimum age. `None` if it has neither.
    pub(super) fn matching(&self) -> Option<Estimate> {
        match (self.query.by, self.query.min_age_millis) {
            (_, None) if !self.query.is_filtered() => None,
            // These rows overlap.
            (Grouping::Caller, age) => {
                let mut profile = self.profile.clone();
                age.inspect(|&age| report::drop_younger(&mut profile, age, self.view));
                Some(Top::of(&profile, Some(self.view), &self.query).shown())
            }
            _ => Some(self.findings.iter().map(|finding| finding.shown).sum()),
        }
    }

    /// The answer in one sentence.
    pub fn summary(&self) -> String {
        let Some(matching) = self.matching() else { return self.answer() };
        let [part, all] = [matching, self.profile.total(self.view)].map(|it| human_bytes(it.bytes));
        let age = self.query.min_age_millis.map(|millis| format!("is at least {} old", human_millis(millis)));
        let tests: Vec<_> =
            self.query.is_filtered().then(|| "passes the filter".to_owned()).into_iter().chain(age).collect();
        format!("{}, in the {part} of {all} that {}", self.answer(), tests.join(" and "))
    }

    fn answer(&self) -> String {
        let count = |test: fn(&Verdict) -> bool| self.findings.iter().filter(|found| test(&found.verdict)).count();
        let memory = self.view.kind().noun();
        let (growing, suspects, all) = (count(Verdict::is_growing), count(Verdict::is_suspect), self.findings.len());
        let unconfirmed = count(|verdict| verdict.unconfirmed_rate().is_some());
        let some = |count: usize, one: &str, many: &str| match (count, all) {
            (_, 1) => format!("The one site that holds {memory} {one}"),
            _ => format!("{count} of the {all} sites that hold {memory} {}", if count == 1 { one } else { many }),
        };
        match self.blind_spot() {
            _ if growing > 0 => some(growing, "is growing", "are growing"),
            _ if unconfirmed > 0 => {
                some(unconfirmed, "seems to be growing, unconfirmed", "seem to be growing, unconfirmed")
            }
            _ if suspects > 0 => some(suspects, "may be growing", "may be growing"),
            _ if all == 0 && self.view.kind().is_resource() => format!("No site holds {memory}"),
            None if self.view.kind().is_resource() => format!("It is too soon to tell whether {memory} are piling up"),
            None => format!("It is too soon to tell whether {memory} is growing"),
            Some(BlindSpot { bytes, .. }) => {
                let found = match all {
                    0 => format!("No sampled site holds {memory}"),
                    1 => format!("No growth found at the one site that holds {memory}"),
                    _ => format!("No growth found among the {all} sites that hold {memory}"),
                };
                format!("{found}, but a leak of up to {} could hide", human_bytes(bytes))
            }
        }
    }

    /// Whole sentences on all that qualifies the verdicts.
    pub fn notes(&self) -> Vec<String> {
        let meta = &self.profile.meta;
        let mut notes = report::notes(self.profile, self.view);
        let unjudged_millis = meta.duration_millis.saturating_sub(self.period.end_millis);
        if !self.period.is_confirmed && self.period.has_deaths {
            let kind = self.view.kind();
            let dead = if kind == Kind::Heap { "objects in the old generation" } else { kind.noun() };
            notes.push(format!(
                "The whole heap has not been collected lately, so dead {dead} cannot be told from a leak. The gc option \
                 asks for such a collection."
            ));
        } else if self.findings.iter().any(|finding| finding.verdict.unconfirmed_rate().is_some()) {
            notes.push(
                "Growth is confirmed once it has outlived two collections of the whole heap, since finalizers and weak \
                 keys keep garbage through one. The gc option sees to that."
                    .to_owned(),
            );
        } else if !self.view.is_native() && unjudged_millis > meta.duration_millis / 10 {
            let age = human_millis(unjudged_millis);
            notes.push(format!("Verdicts are as of the last collection of the whole heap, {age} before this profile."));
        }
        let unseen_millis = meta.duration_millis.saturating_sub(self.period.in_use_millis);
        if !self.period.is_confirmed && unseen_millis > meta.duration_millis / 10 {
            let age = human_millis(unseen_millis);
            notes.push(format!("Verdicts are as of the last collection, {age} before this profile."));
        }
        if self.findings.iter().any(|finding| finding.class == Site::MAPPED_FILE && finding.verdict.is_suspect()) {
            notes.push(MAPPED_FILES.to_owned());
        }
        notes.extend((self.view == View::Threads && self.has_suspects()).then(|| RESERVED_STACKS.to_owned()));
        if self.has_growth() {
            notes.push(
                "A cache that is still filling, or objects that outlive the time watched, also grow like this.".into(),
            );
            let is_just_collected = meta.whole_heap_millis.is_some_and(|at| at >= meta.duration_millis / 10 * 9);
            notes.extend((self.view.is_native() && !is_just_collected).then(|| UNCOLLECTED_OWNERS.to_owned()));
        } else if let Some(blind_spot) = self.blind_spot().filter(|_| self.growing_bytes() == 0.0) {
            let native_thinned = meta.stats.native_losses.map_or(0, |losses| losses.thinned_samples);
            let thinned = match self.view.kind() {
                Kind::Heap => meta.stats.dropped_samples,
                Kind::Native => native_thinned,
                _ => 0,
            };
            notes.push(blind_spot.note(self.view, thinned > 0));
        }
        notes
    }

    pub fn has_suspects(&self) -> bool {
        self.findings.iter().any(|finding| finding.verdict.is_suspect())
    }

    /// Confirmed growth.
    pub fn has_growth(&self) -> bool {
        self.findings.iter().any(|finding| finding.verdict.is_growing())
    }
}
