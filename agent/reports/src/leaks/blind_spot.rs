//! How large a leak the verdicts could have missed, and what would find it.

use heapmon_model::profile::{Estimate, Meta, View};
use heapmon_model::units::{human_bytes, human_millis, size_option};

use super::findings::Finding;
use super::growth::MIN_WINDOW_MILLIS;
use super::judge::SURE_SAMPLES;
use super::period::Period;
use super::verdict::{Verdict, describe_pace};

/// The finest interval to advise, which a busy service can still bear for a while.
const ADVISED_INTERVAL_BYTES: u64 = 16 << 10;

#[derive(Debug, Clone, Copy)]
pub struct BlindSpot {
    /// A leak on a line of its own that has grown by more than this is nearly always found.
    pub bytes: f64,
    /// That, spread over the time watched.
    pub bytes_per_second: f64,
    interval_bytes: f64,
    millis: u64,
}

impl BlindSpot {
    /// `None` if nothing can be judged yet.
    pub(super) fn of(meta: &Meta, view: View, period: &Period, findings: &[Finding]) -> Option<Self> {
        let interval_bytes = match &meta.native {
            Some(native) if view.is_native() => native.interval_bytes.into(),
            _ if view.kind().is_resource() => resource_interval_bytes(meta, view, findings),
            _ => heap_interval_bytes(meta),
        };
        // A few large objects are as few samples, however many bytes they have.
        let unclear = findings.iter().filter(|finding| matches!(finding.verdict, Verdict::Unclear(_)));
        let bytes = unclear.map(|finding| finding.recent_bytes).fold(SURE_SAMPLES * interval_bytes, f64::max);
        let millis = period.in_use_millis - period.start_millis;
        let bytes_per_second = bytes * 1000.0 / millis as f64;
        // A shorter run is not tested for growth, so a leak of any size would be missed.
        (period.has_deaths && millis as f64 >= MIN_WINDOW_MILLIS).then_some(Self {
            bytes,
            bytes_per_second,
            interval_bytes,
            millis,
        })
    }

    pub(super) fn note(&self, view: View, is_thinned: bool) -> String {
        let [pace, quarter] = [1.0, 4.0].map(|part| describe_pace(self.bytes_per_second / part));
        let larger = if is_thinned { "where samples were thinned out, or " } else { "" };
        let mut note = format!(
            "A leak slower than {pace} could have been missed, as could one that began in the last {}, or a faster one \
             {larger}on a line that holds much else. Watching for {} in all would find {quarter}",
            human_millis((self.millis / 4).max(3000).min(self.millis)),
            human_millis(self.millis.saturating_mul(4)),
        );
        if !view.kind().is_resource() && self.interval_bytes >= 4.0 * ADVISED_INTERVAL_BYTES as f64 {
            let option = if view.is_native() { "native-interval" } else { "interval" };
            let bytes = human_bytes(SURE_SAMPLES * ADVISED_INTERVAL_BYTES as f64);
            note += &format!(", and {option}={} a leak of {bytes}", size_option(ADVISED_INTERVAL_BYTES));
        }
        note + "."
    }
}

/// Where each one is a sample, their mean size.
fn resource_interval_bytes(meta: &Meta, view: View, findings: &[Finding]) -> f64 {
    let held: Estimate = findings.iter().map(|finding| finding.in_use).sum();
    (held.bytes / held.objects.max(1.0)).max(meta.tracking(view).map_or(0, |it| it.interval_bytes) as f64)
}

/// The mean over what was allocated after the first eighth of the run, which a test may leave out.
fn heap_interval_bytes(meta: &Meta) -> f64 {
    let steps = meta.traffic.windows(2).filter(|pair| pair[1].millis > meta.duration_millis / 8);
    let (weighted, bytes) = steps.fold((0.0, 0.0), |(weighted, sum), pair| {
        let bytes = pair[1].allocated_bytes.saturating_sub(pair[0].allocated_bytes) as f64;
        (weighted + bytes * f64::from(pair[1].interval_bytes), sum + bytes)
    });
    if bytes > 0.0 {
        weighted / bytes
    } else {
        meta.stats.refined_interval_bytes.unwrap_or(meta.stats.interval_bytes).into()
    }
}
