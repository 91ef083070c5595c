//! From evidence to a verdict.

use super::evidence::Evidence;
use super::growth::{Growth, Window, chance_of_at_least};
use super::period::Period;
use super::verdict::{Doubt, Verdict};

/// With fewer samples no test for growth could pass, so none is made, and none is paid for in false alarms.
pub const MIN_TESTED_SAMPLES: f64 = 8.0;
/// The significance that `level` and `turning-over` need. A wrong one of these raises no alarm.
const HARMLESS_SIGNIFICANCE: f64 = 0.03;
const MIN_WINDOW_MILLIS: f64 = 3000.0;
const MIN_ADVICE_MILLIS: f64 = 5000.0;

/// `significance` is this site's share of the false-alarm rate.
pub fn judge(evidence: &Evidence, period: &Period, significance: f64) -> Verdict {
    if !period.has_deaths {
        return Verdict::Unclear(Doubt::NoCollection);
    }
    let length = period.length_millis() as f64;
    let window = Window::new(evidence, evidence.onset_millis(period), period.end_millis as f64);
    let is_long_enough = window.length_millis() >= MIN_WINDOW_MILLIS.max(length / 4.0);
    let longer_by = |factor: f64| (length * factor).max(MIN_ADVICE_MILLIS) as u64;

    if let Some(Growth { chance, rate }) = is_long_enough.then(|| window.growth()).flatten() {
        let is_significant = chance <= significance && evidence.held() >= MIN_TESTED_SAMPLES;
        // The logarithm of the chance falls in step with the number of samples.
        let shortfall = significance.ln() / chance.min(0.5).ln();
        return match (is_significant, period.is_confirmed) {
            (true, true) => Verdict::Growing(rate),
            (true, false) => Verdict::Unclear(Doubt::Unconfirmed(rate)),
            (false, _) => Verdict::Unclear(Doubt::FaintGrowth(longer_by(1.3 * shortfall - 1.0))),
        };
    }
    if let Some(millis) = filled_at(evidence, period) {
        return Verdict::Level { since_millis: millis as u64 };
    }
    if turns_over(evidence, period, &window) {
        return Verdict::TurningOver;
    }
    if window.flow().is_some_and(|flow| flow.arrivals >= MIN_TESTED_SAMPLES && flow.departures <= flow.arrivals / 2.0) {
        return Verdict::Unclear(Doubt::UnevenGrowth(longer_by(1.0)));
    }
    // The test for growth needs a run of that many in half of the window.
    let needed = -2.6 * significance.log2();
    Verdict::Unclear(if evidence.held() < needed / 2.0 {
        Doubt::FewSamples(longer_by(needed / evidence.held().max(1.0) - 1.0))
    } else {
        Doubt::NoTrend(longer_by(1.0))
    })
}

/// The time by which nearly all had been born, if little has come since.
fn filled_at(evidence: &Evidence, period: &Period) -> Option<f64> {
    let (start, end, held) = (period.start_millis as f64, period.in_use_millis as f64, evidence.held());
    let first = evidence.births().next()?.0;
    // A site may have begun late. Counting from its first birth uses that one up.
    [(start, 0.0), (first, 1.0)].into_iter().find_map(|(from, used)| {
        let elapsed = |millis: f64| (millis - from) / (end - from);
        // The birth that is furthest ahead of a steady pace. A second, slower pace finds where the filling really ends.
        let ahead_of = |pace: f64| {
            let lead = |&(millis, born): &(f64, f64)| born - pace * elapsed(millis);
            evidence.births().max_by(|a, b| lead(a).total_cmp(&lead(b)))
        };
        let (rough_knee, born) = ahead_of(held)?;
        let (knee, before) = ahead_of(held.min(born / elapsed(rough_knee) / 4.0))?;
        let after = held - before;
        let has_stopped = after <= 0.2 * held && after * (knee - from) <= 0.1 * before * (end - knee);
        let is_significant = chance_of_at_least(before - used, after, elapsed(knee)) <= HARMLESS_SIGNIFICANCE;
        (has_stopped && is_significant && end - knee >= (end - start) / 10.0).then_some(knee)
    })
}

/// Objects have been seen to leave about as fast as they come, or only young ones are left.
fn turns_over(evidence: &Evidence, period: &Period, window: &Window) -> bool {
    let (start, end, held) = (period.start_millis as f64, period.in_use_millis as f64, evidence.held());
    let mut older = 0.0;
    let is_young = |(millis, born): (f64, f64)| {
        let (before, elapsed) = (std::mem::replace(&mut older, born), (millis - start) / (end - start));
        before <= 0.5 * elapsed * held
            && chance_of_at_least(held - before, before, 1.0 - elapsed) <= HARMLESS_SIGNIFICANCE
    };
    let is_replaced = window.flow().is_some_and(|flow| flow.departures >= 2.0 && flow.departures > flow.arrivals / 2.0);
    is_replaced || (evidence.deaths >= 3.0 && !evidence.keeps_all() && evidence.births().any(is_young))
}
