//! Whether memory grows faster than a limit, for a soak test.

use std::fmt;

use heapmon_model::profile::Site;
use heapmon_model::units::{human_bytes, human_millis, parse_duration, parse_size};
use serde::Serialize;

use super::analysis::Leaks;
use super::findings::Finding;
use super::verdict::{Doubt, Rate, Verdict, describe_pace};
use crate::report::gate::{CULPRITS_NAMED, MISSED_INTERVALS, NO_MATCH_ADVICE, STOPPED_EARLY_ADVICE};
use crate::report::{Colour, Grouper, Grouping, Outcome, Tone};

/// `Finding::recent_bytes` is of this share of the time.
const RECENT_SHARE: f64 = 0.75;
const NEEDS_GC: &str = "Take the profile with --gc.";

/// How much growth is acceptable in each kind of memory.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum GrowthLimit {
    /// No samples can show that nothing grows, so this passes when nothing is found to.
    None,
    BytesPerSecond(f64),
    /// In all the time watched.
    Bytes(f64),
}

impl GrowthLimit {
    pub fn parse(text: &str) -> Result<Self, String> {
        let advice =
            |_| "write a rate such as 10m/h, a size for the whole run such as 50m, or 0 for any growth".to_owned();
        let (size, time) = text.split_once('/').map_or((text, None), |(size, time)| (size, Some(time.trim())));
        let bytes = parse_size(size).map_err(advice)? as f64;
        let with_number =
            |time: &str| if time.starts_with(char::is_alphabetic) { format!("1{time}") } else { time.to_owned() };
        match time.map(|time| parse_duration(&with_number(time))).transpose().map_err(advice)? {
            Some(time) if time.is_zero() => Err(advice(String::new())),
            _ if bytes == 0.0 => Ok(Self::None),
            Some(time) => Ok(Self::BytesPerSecond(bytes / time.as_secs_f64())),
            None => Ok(Self::Bytes(bytes)),
        }
    }
}

impl fmt::Display for GrowthLimit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::None => out.write_str("0"),
            Self::BytesPerSecond(pace) => out.write_str(&describe_pace(pace)),
            Self::Bytes(bytes) => write!(out, "{} in the run", human_bytes(bytes)),
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct LeakGate {
    pub outcome: Outcome,
    pub limit: String,
    /// Whole sentences: what grows, or what would decide.
    pub reasons: Vec<String>,
}

impl LeakGate {
    /// Kinds are judged apart, since direct buffers are native memory too. The worst decides.
    pub fn judge(kinds: &[Leaks], limit: GrowthLimit) -> Self {
        let judged: Vec<_> = kinds.iter().map(|leaks| judge(leaks, limit, kinds.len() == 1)).collect();
        let outcome = judged.iter().map(|(outcome, _)| *outcome).max().unwrap_or(Outcome::Undecided);
        let reasons = judged.into_iter().filter(|(of, _)| *of == outcome).flat_map(|(_, reasons)| reasons);
        let mut reasons: Vec<String> = reasons.collect();
        reasons.dedup();
        Self { outcome, limit: limit.to_string(), reasons }
    }

    /// Whole lines.
    pub fn text(&self, colour: Colour) -> String {
        let finding = match self.outcome {
            Outcome::Passed => "nothing is found to grow beyond",
            Outcome::Failed => "memory grows beyond",
            Outcome::Undecided => "memory may or may not grow beyond",
        };
        let title = format!("{}: {finding} the limit of {}.", self.outcome.title(), self.limit);
        let reasons = self.reasons.iter().map(|reason| format!("  {}\n", Tone::Plain.paint(reason, colour)));
        format!("{}\n{}", self.outcome.tone().paint(&title, colour), reasons.collect::<String>())
    }
}

fn judge(leaks: &Leaks, limit: GrowthLimit, is_alone: bool) -> (Outcome, Vec<String>) {
    let (meta, kind) = (&leaks.profile.meta, leaks.view.kind());
    let millis = leaks.period.in_use_millis.saturating_sub(leaks.period.start_millis).max(1);
    let seconds = millis as f64 / 1000.0;
    let allowed = match limit {
        GrowthLimit::None => 0.0,
        GrowthLimit::BytesPerSecond(pace) => pace,
        GrowthLimit::Bytes(bytes) => bytes / seconds,
    };
    // Against a size, a leak that began late counts for its own time, and for no more than it holds.
    let counted = |finding: &Finding| {
        let rate = finding.verdict.rate()?;
        let held = if finding.class == Site::MAPPED_FILE { f64::INFINITY } else { finding.in_use.bytes };
        let share = match limit {
            GrowthLimit::Bytes(_) => rate.time_share.min(held / (rate.bytes_per_second * seconds)),
            _ => 1.0,
        };
        Some(Rate { bytes_per_second: share * rate.bytes_per_second, margin: share * rate.margin, ..rate })
    };
    let growing = || leaks.findings.iter().filter(|finding| finding.verdict.is_growing());
    let [least, _] = bounds(leaks, growing().filter_map(counted).collect());
    if least > allowed || limit == GrowthLimit::None && leaks.has_growth() {
        let name = |finding: &Finding| {
            let line = leaks.line(finding).map_or_else(|| "[unknown]".to_owned(), ToString::to_string);
            format!("{} of {} at {line}", finding.verdict.detail(), finding.class)
        };
        return (Outcome::Failed, growing().take(CULPRITS_NAMED).map(name).collect());
    }

    let undecided = |why: String| (Outcome::Undecided, vec![format!("For {}: {why}", kind.noun())]);
    if meta.has_stopped_early() {
        return (Outcome::Undecided, vec![STOPPED_EARLY_ADVICE.to_owned()]);
    }
    // Native tracking was asked for. The other kinds were not, unless by --view.
    if let Some(why) = meta.blindness(leaks.view).filter(|_| is_alone || !kind.is_resource()) {
        return (Outcome::Undecided, vec![why]);
    }
    if leaks.findings.is_empty() && Grouper::leaves_nothing(leaks.profile, &leaks.query) {
        return (Outcome::Undecided, vec![NO_MATCH_ADVICE.to_owned()]);
    }
    if kind.is_resource() && leaks.findings.is_empty() {
        return (Outcome::Passed, Vec::new());
    }
    let is_stale = meta.duration_millis.saturating_sub(leaks.period.in_use_millis) > meta.duration_millis / 4;
    let blind_spot = match leaks.blind_spot() {
        _ if is_stale || !leaks.period.has_deaths => {
            return undecided(format!("there was no recent collection. {NEEDS_GC}"));
        }
        None => return undecided("the run is too short to judge.".to_owned()),
        Some(blind_spot) => blind_spot,
    };
    let hidden = if kind.is_resource() {
        // These are few and large, so a blind spot of so many samples would be far more than there is.
        let unclear =
            leaks.findings.iter().filter(|it| matches!(it.verdict, Verdict::Unclear(_)) && it.verdict.rate().is_none());
        let missed = MISSED_INTERVALS * meta.tracking(leaks.view).map_or(0, |it| it.interval_bytes) as f64;
        (unclear.map(|finding| finding.recent_bytes).sum::<f64>() / RECENT_SHARE + missed) / seconds
    } else {
        let doubtful = leaks.findings.iter().filter(|it| it.verdict.is_suspect() && it.verdict.rate().is_none());
        blind_spot.bytes_per_second.max(doubtful.map(|it| it.recent_bytes).sum::<f64>() / RECENT_SHARE / seconds)
    };
    let [_, most] = bounds(leaks, leaks.findings.iter().filter_map(counted).collect());
    let passes = if limit == GrowthLimit::None { !leaks.has_suspects() } else { most + hidden <= allowed };
    if passes {
        return (Outcome::Passed, Vec::new());
    }
    let suspects = || leaks.findings.iter().map(|finding| finding.verdict).filter(Verdict::is_suspect);
    let option = if leaks.view.is_native() { "native-interval" } else { "interval" };
    undecided(if suspects().any(|verdict| verdict.unconfirmed_rate().is_some()) {
        format!("what seems to grow may be garbage. {NEEDS_GC}")
    } else if suspects().any(|verdict| verdict == Verdict::Unclear(Doubt::NoTraffic)) {
        "something grew until the traffic stopped. Keep the load up to the end.".to_owned()
    } else if let Some(more_millis) = suspects().filter_map(|verdict| verdict.more_millis()).max() {
        format!("something may be growing. Watch for {} more.", human_millis(more_millis))
    } else if most >= allowed {
        format!("the growth is too near the limit. A longer run or a smaller {option} would tell.")
    } else {
        let factor = (hidden / (allowed - most)).ceil();
        let longer = format!("a run of {}", human_millis((millis as f64 * factor) as u64));
        let finer = format!("1/{factor} of this {option}");
        let remedy = match limit {
            GrowthLimit::BytesPerSecond(_) if kind.is_resource() => longer,
            GrowthLimit::BytesPerSecond(_) => format!("{longer}, or {finer}"),
            _ if kind.is_resource() => "a higher limit, or --view for the other kinds".to_owned(),
            _ => finer,
        };
        format!("a leak of {} could hide. It takes {remedy}.", describe_pace(hidden))
    })
}

/// The least and the most bytes a second that `rates` come to together.
fn bounds(leaks: &Leaks, rates: Vec<Rate>) -> [f64; 2] {
    let sum: f64 = rates.iter().map(|rate| rate.bytes_per_second).sum();
    let margin = rates.iter().map(|rate| rate.margin * rate.margin).sum::<f64>().sqrt();
    let largest = rates.iter().map(|rate| rate.bytes_per_second - rate.margin).fold(0.0, f64::max);
    // Rows by caller overlap, so their sum is only an upper bound.
    [if leaks.query.by == Grouping::Caller { largest } else { largest.max(sum - margin) }, sum + margin]
}
