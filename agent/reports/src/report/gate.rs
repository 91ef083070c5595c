//! Whether a total has grown by more than a limit, has not, or cannot be told to have.

use std::fmt;

use heapmon_model::profile::{Meta, View};
use heapmon_model::units::{human_bytes, parse_size, size_option};
use serde::Serialize;

use super::diff::Change;
use super::operations::{mean_bytes, operations};
use super::table::Tone;

/// A site that allocates this many intervals is missed one time in twenty.
pub const MISSED_INTERVALS: f64 = 3.0;
pub const CULPRITS_NAMED: usize = 3;
/// Code that allocates nothing still shares in its harness's few bytes, which differ from run to run by any percentage.
const LEAST_BYTES_PER_OPERATION: f64 = 0.1;
/// Below this the JVM might as well send every allocation.
const FINEST_INTERVAL_BYTES: f64 = 128.0;
/// A collection that was asked for is at most so much older than its profile.
const COLLECTION_AGE_MILLIS: u64 = 3000;

pub const STOPPED_EARLY_ADVICE: &str = "Sampling failed before the end of the run, as the notes say. Run it again.";
pub const NO_MATCH_ADVICE: &str =
    "No sample passes the filters. Check their spelling against `heapmon top --view alloc`.";

/// From best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Passed,
    Undecided,
    Failed,
}

impl Outcome {
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Passed => 0,
            Self::Failed => 3,
            Self::Undecided => 4,
        }
    }

    pub fn tone(self) -> Tone {
        match self {
            Self::Passed => Tone::Strong,
            Self::Failed => Tone::Bad,
            Self::Undecided => Tone::Warning,
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Passed => "Passed",
            Self::Failed => "Failed",
            Self::Undecided => "Cannot tell",
        }
    }
}

/// How much growth is acceptable.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Limit {
    Percent(f64),
    Bytes(f64),
}

impl Limit {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim().trim_start_matches('+');
        if text.parse().is_ok_and(|number: f64| number > 0.0 && number <= 100.0) {
            return Err(format!("it has no unit; write {text}% for a percentage, or {text}b for bytes"));
        }
        let limit = match text.strip_suffix('%') {
            Some(number) => number.trim().parse().ok().filter(|n: &f64| n.is_finite() && *n >= 0.0).map(Self::Percent),
            None => parse_size(text).ok().map(|bytes| Self::Bytes(bytes as f64)),
        };
        limit.ok_or_else(|| "write a percentage such as 5%, or a size such as 10m".to_owned())
    }

    /// The most that `after` may be is `before` times the first, plus the second.
    fn terms(self) -> (f64, f64) {
        match self {
            Self::Percent(percent) => (1.0 + percent / 100.0, 0.0),
            Self::Bytes(bytes) => (1.0, bytes),
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Percent(percent) => write!(out, "{percent}%"),
            Self::Bytes(bytes) if bytes.fract() == 0.0 => out.write_str(&human_bytes(bytes)),
            Self::Bytes(bytes) => out.write_str(&mean_bytes(bytes)),
        }
    }
}

/// A change, with all that makes it uncertain.
pub(super) struct Evidence<'a> {
    /// Per operation, where the runs know theirs.
    pub total: Change,
    pub is_exact: bool,
    /// What may be on the wrong side of a filter.
    pub unattributed_bytes: f64,
    pub matches_nothing: bool,
    /// Both runs do.
    pub tracks_native: bool,
    /// Before and after.
    pub runs: [(&'a Meta, View); 2],
}

#[derive(Debug, Clone, Serialize)]
pub struct Gate {
    pub outcome: Outcome,
    /// The limit that decided, as text.
    pub limit: String,
    /// What would decide it.
    #[serde(flatten)]
    pub remedy: Option<Remedy>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Remedy {
    /// Whole sentences.
    pub advice: String,
    pub interval_bytes: Option<u64>,
    /// How many times as much work would do instead.
    pub run_factor: Option<f64>,
}

/// By how much `after` is over a limit.
struct Excess {
    limit: Limit,
    allowed_bytes: f64,
    bytes: f64,
    margin: f64,
    /// How far what is not sampling error could lower it, and raise it.
    garbage: [f64; 2],
    unseen: [f64; 2],
}

impl Gate {
    /// Growth fails if it is over every one of `limits`. There is no gate without any.
    pub(super) fn judge(evidence: &Evidence, limits: &[Limit]) -> Option<Self> {
        let has_size = limits.iter().any(|limit| matches!(limit, Limit::Bytes(_)));
        let floor = (evidence.is_per_operation() && !has_size).then_some(Limit::Bytes(LEAST_BYTES_PER_OPERATION));
        let excesses =
            limits.iter().copied().chain(floor.filter(|_| !limits.is_empty())).map(|limit| evidence.excess(limit));
        let widest = excesses.min_by(|a, b| a.outcome().cmp(&b.outcome()).then(a.bytes.total_cmp(&b.bytes)))?;
        let blindness = || evidence.runs.iter().find_map(|&(meta, view)| meta.blindness(view));
        let remedy = match evidence.obstacle().map(str::to_owned).or_else(blindness) {
            Some(advice) => Some(Remedy { advice, ..Remedy::default() }),
            None => (widest.outcome() == Outcome::Undecided).then(|| evidence.remedy(&widest)),
        };
        let outcome = if remedy.is_some() { Outcome::Undecided } else { widest.outcome() };
        Some(Self { outcome, limit: widest.limit.to_string(), remedy })
    }
}

fn is_just_collected(meta: &Meta) -> bool {
    meta.whole_heap_millis.is_some_and(|millis| meta.duration_millis.saturating_sub(millis) <= COLLECTION_AGE_MILLIS)
}

impl Excess {
    fn outcome(&self) -> Outcome {
        let [down, up] = [0, 1].map(|way| self.margin + self.garbage[way] + self.unseen[way]);
        if self.bytes - down > 0.0 {
            Outcome::Failed
        } else if self.bytes + up <= 0.0 {
            Outcome::Passed
        } else {
            Outcome::Undecided
        }
    }
}

impl Evidence<'_> {
    fn is_per_operation(&self) -> bool {
        self.runs.iter().all(|&(meta, view)| operations(meta, view).is_some())
    }

    /// A figure of each run, in the unit of `total`.
    fn each(&self, figure: impl Fn(&Meta, View) -> f64) -> [f64; 2] {
        let divisor = |meta, view| operations(meta, view).filter(|_| self.is_per_operation()).unwrap_or(1.0);
        self.runs.map(|(meta, view)| if self.is_exact { 0.0 } else { figure(meta, view) / divisor(meta, view) })
    }

    fn excess(&self, limit: Limit) -> Excess {
        let (factor, bytes) = limit.terms();
        let weighted = self.total.scaled([factor, 1.0]);
        // A side with no sample has no variance, and yet it is not certain.
        let [missed_before, missed_after] = self.each(|meta, view| MISSED_INTERVALS * interval_bytes(meta, view));
        let missed = [(weighted.before, missed_before), (weighted.after, missed_after)];
        let missed = missed.into_iter().filter(|(side, _)| side.is_empty()).map(|(_, bytes)| bytes);
        let is_in_use = |view| matches!(view, View::Cached | View::Live);
        let without_ages = self.each(|meta, view| meta.unproved_bytes.filter(|_| is_in_use(view)).unwrap_or(0) as f64);
        let [unseen_before, unseen_after] = self.each(Meta::unseen_bytes);
        Excess {
            limit,
            allowed_bytes: self.total.before.bytes * (factor - 1.0) + bytes,
            bytes: weighted.bytes() - bytes,
            margin: missed.fold(weighted.bytes_margin(), f64::max),
            garbage: [
                weighted.unproved_after.bytes + without_ages[1].min(weighted.after.bytes),
                weighted.unproved_before.bytes + (without_ages[0] * factor).min(weighted.before.bytes),
            ],
            unseen: [unseen_before * factor, unseen_after].map(|bytes| bytes + self.unattributed_bytes),
        }
    }

    /// Why the figures decide nothing, whatever they are.
    fn obstacle(&self) -> Option<&'static str> {
        self.runs.into_iter().find_map(|(meta, view)| match view {
            _ if meta.foreign => Some("Another tool's profile has no error bars. Compare files that heapmon wrote."),
            _ if meta.has_stopped_early() => Some(STOPPED_EARLY_ADVICE),
            _ if self.matches_nothing => Some(NO_MATCH_ADVICE),
            _ if view.kind().is_resource() && meta.tracking(view).is_none() => {
                Some("One of the profiles does not track this view. Take it again.")
            }
            View::Direct | View::Classes if !is_just_collected(meta) => {
                Some("Dead buffers and classes count until a collection. Take both profiles with --gc.")
            }
            _ if view.kind().is_resource() => None,
            View::Native | View::NativeAlloc if !self.tracks_native => {
                Some("Native memory was not tracked. Take both profiles with native=detail.")
            }
            View::Alloc | View::Native | View::NativeAlloc => None,
            _ if meta.operations.is_some() && self.total == Change::default() => {
                Some("A benchmark's profile holds only allocation. Compare the view alloc.")
            }
            View::Live => None,
            _ if meta.last_collection_millis.is_none() => {
                Some("This view is empty until a collection. Take both profiles with --gc.")
            }
            _ => None,
        })
    }

    fn remedy(&self, excess: &Excess) -> Remedy {
        let way = usize::from(excess.bytes <= 0.0);
        let (distance, garbage, unseen) = (excess.bytes.abs(), excess.garbage[way], excess.unseen[way]);
        let advice = |text: &str| Remedy { advice: text.to_owned(), ..Remedy::default() };
        if garbage > excess.margin.max(unseen) {
            return advice(
                "Garbage could account for the difference. Take both profiles with --gc, or compare allocation with --view alloc.",
            );
        }
        if unseen > excess.margin {
            return advice(
                "Too much was not seen, or could not be attributed, as the notes say. Sample from the JVM's start, or use no filter.",
            );
        }
        if self.runs[1].1.kind().is_resource() {
            return advice("No option makes this view more exact. Give a wider limit.");
        }
        // The estimate is itself uncertain, so aim at half its distance from the limit, or of the limit if it is on it.
        let wanted = (distance - garbage - unseen).max(excess.allowed_bytes / 2.0).max(excess.margin / 8.0) / 2.0;
        let factor = (excess.margin / wanted).powi(2).ceil().max(2.0);
        let coarsest = self.runs.map(|(meta, view)| interval_bytes(meta, view)).into_iter().fold(0.0, f64::max);
        let interval = Some(coarsest / factor).filter(|&bytes| bytes >= FINEST_INTERVAL_BYTES);
        let interval = interval.map_or(0, |bytes| 1 << (bytes as u64).ilog2());
        let view = self.runs[1].1;
        // More work adds to the error of a size, and nothing to what is in use.
        let is_relative = self.is_per_operation() || matches!(excess.limit, Limit::Percent(_));
        let run_factor = (view.is_cumulative() && is_relative).then_some(factor);
        let option = if view.is_native() { "native-interval" } else { "interval" };
        let longer = run_factor.map(|factor| format!(", or runs {factor} times as long,")).unwrap_or_default();
        let advice = format!(
            "Profiles with {option}={}{longer} would tell, unless the change is very near the limit.",
            size_option(interval)
        );
        Remedy { advice, interval_bytes: Some(interval), run_factor }
    }
}

/// As it was on average, since the default interval adapts.
fn interval_bytes(meta: &Meta, view: View) -> f64 {
    match &meta.native {
        Some(native) if view.is_native() => native.interval_bytes.into(),
        _ if view.kind().is_resource() => meta.tracking(view).map_or(0, |it| it.interval_bytes) as f64,
        _ if meta.stats.mean_interval_bytes > 0.0 => {
            meta.stats.mean_interval_bytes.min(meta.stats.interval_bytes.into())
        }
        _ => meta.stats.interval_bytes.into(),
    }
}
