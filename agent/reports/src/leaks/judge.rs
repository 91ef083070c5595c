//! From evidence to a verdict.

use super::clock::Clock;
use super::copying::growth_by_copying;
use super::evidence::Evidence;
use super::growth::{Growth, Window};
use super::period::Period;
use super::spread::chance_of_at_least;
use super::verdict::{Doubt, Verdict};

/// So many new samples that stay are worth a word.
const MIN_ARRIVALS: f64 = 8.0;
/// A leak with this many samples is nearly always found.
pub const SURE_SAMPLES: f64 = 30.0;
/// The significance that `level`, `turning-over` and a suspicion need. A wrong one of these raises no alarm.
const HARMLESS_SIGNIFICANCE: f64 = 0.03;
const MIN_ADVICE_MILLIS: f64 = 5000.0;
/// This share of the growth must have outlived two collections of the whole heap.
const MIN_PROVED_SHARE: f64 = 1.0 / 3.0;
/// Growth that ended with the traffic must have lasted to this share of the run's time. A start-up ends with it too.
const MIN_BUSY_SHARE: f64 = 0.4;
const MIN_SUSPECT_BUSY_SHARE: f64 = 0.1;

/// `significance` is this site's share of the false-alarm rate.
pub fn judge(evidence: &Evidence, period: &Period, significance: f64) -> Verdict {
    if !period.has_deaths {
        return Verdict::Unclear(Doubt::NoCollection);
    }
    let length = period.length_millis() as f64;
    let longer_by = |factor: f64| (length * factor).max(MIN_ADVICE_MILLIS) as u64;
    if let Some(verdict) = growth_verdict(evidence, period, significance, longer_by) {
        return verdict;
    }
    if let Some(millis) = period.clocks.iter().rev().find_map(|clock| filled_at(evidence, period, clock)) {
        return Verdict::Level { since_millis: millis as u64 };
    }
    let flow = flow(evidence, period);
    let is_replaced = flow.is_some_and(|(arrivals, departures)| departures >= 2.0 && departures > arrivals / 2.0);
    if is_replaced || has_only_young(evidence, period) {
        return Verdict::TurningOver;
    }
    let is_in_steps = || Window::all(evidence, period, period.end_millis).take(1).any(|window| window.is_in_steps());
    Verdict::Unclear(if flow.is_some_and(|(arrivals, _)| arrivals >= MIN_ARRIVALS) && !is_in_steps() {
        Doubt::UnevenGrowth(longer_by(1.0))
    } else if evidence.held() < SURE_SAMPLES / 2.0 {
        Doubt::FewSamples(longer_by(SURE_SAMPLES / evidence.held().max(1.0) - 1.0))
    } else {
        Doubt::NoTrend(longer_by(1.0))
    })
}

/// First as of the last collection of the whole heap, and then with all that has been promoted since.
fn growth_verdict(
    evidence: &Evidence,
    period: &Period,
    significance: f64,
    longer_by: impl Fn(f64) -> u64,
) -> Option<Verdict> {
    let share_of_run = |millis: f64| (millis - period.start_millis as f64) / period.length_millis() as f64;
    let growth_until = |end_millis: u64| {
        let windows = Window::all(evidence, period, end_millis);
        let all = windows.flat_map(|window| [window.growth(significance), growth_by_copying(&window)]).flatten();
        let rank =
            |it: &Growth| it.chance.max(significance) + f64::from(share_of_run(it.until_millis) < MIN_BUSY_SHARE);
        let hints = all
            .filter(|it| it.chance <= HARMLESS_SIGNIFICANCE && share_of_run(it.until_millis) >= MIN_SUSPECT_BUSY_SHARE);
        hints.min_by(|a, b| rank(a).total_cmp(&rank(b)))
    };
    let verdict = |growth: Growth, is_proved: bool| match growth {
        _ if share_of_run(growth.until_millis) < MIN_BUSY_SHARE => {
            (growth.chance <= significance).then_some(Verdict::Unclear(Doubt::NoTraffic))
        }
        Growth { chance, rate, .. } if chance <= significance => {
            Some(if is_proved { Verdict::Growing(rate) } else { Verdict::Unclear(Doubt::Unconfirmed(rate)) })
        }
        // The logarithm of the chance falls in step with the number of samples.
        Growth { chance, .. } => Some(Verdict::Unclear(Doubt::FaintGrowth(longer_by(
            (1.3 * significance.ln() / chance.ln()).max(SURE_SAMPLES * evidence.sample_bytes / growth.bytes) - 1.0,
        )))),
    };

    let is_up_to_date = period.end_millis == period.in_use_millis;
    let goes_on = |growth: &Growth| {
        is_up_to_date
            || growth.rate.copied_millis.is_some()
            || Window::all(evidence, period, period.in_use_millis).any(|it| !it.has_stopped_since(growth.from_millis))
    };
    let confirmed = period.is_confirmed.then(|| growth_until(period.end_millis)).flatten().filter(goes_on);
    let confirmed = confirmed.and_then(|growth| verdict(growth, is_proved_twice(evidence, period, &growth)));
    if confirmed.is_some_and(|verdict| verdict.rate().is_some()) || (period.is_confirmed && is_up_to_date) {
        return confirmed;
    }
    // What piles up at a site whose old objects have been seen to die is garbage.
    let is_mortal = period.whole_heap_millis.is_some_and(|millis| evidence.has_lost_its_old_by(millis));
    let latest = growth_until(period.in_use_millis).filter(|growth| !is_mortal || growth.rate.copied_millis.is_some());
    latest.and_then(|growth| verdict(growth, false)).or(confirmed)
}

fn is_proved_twice(evidence: &Evidence, period: &Period, growth: &Growth) -> bool {
    match growth.rate.copied_millis {
        // A dead copy cannot pass for growth, and the present one may be of any age.
        Some(_) => period.twice_millis as f64 >= MIN_PROVED_SHARE * period.end_millis as f64,
        None => {
            evidence.bytes_between(growth.from_millis, period.twice_millis as f64) >= MIN_PROVED_SHARE * growth.bytes
        }
    }
}

/// The samples that have arrived since about the middle of the traffic, and those that were in use then and have left.
fn flow(evidence: &Evidence, period: &Period) -> Option<(f64, f64)> {
    let window = Window::all(evidence, period, period.end_millis).next()?;
    let unseen = || evidence.keeps_all().then(|| (window.millis_at(0.5), evidence.dead_bytes));
    let (millis, departed) =
        evidence.departures_between(window.millis_at(0.3), window.millis_at(0.7)).or_else(unseen)?;
    let arrived = evidence.bytes_between(millis, period.end_millis as f64);
    Some((arrived / evidence.sample_bytes, departed / evidence.sample_bytes))
}

/// The time by which nearly all had been born, if little has come since.
fn filled_at(evidence: &Evidence, period: &Period, clock: &Clock) -> Option<f64> {
    let [start, end] = [period.start_millis, period.in_use_millis].map(|millis| clock.reading(millis as f64));
    let births: Vec<_> = evidence.births().map(|(millis, born)| (clock.reading(millis), born)).collect();
    let (first, held) = (births.first()?.0, evidence.held());
    // A site may have begun late. Counting from its first birth uses that one up.
    [(start, 0.0), (first, 1.0)].into_iter().find_map(|(from, used)| {
        let elapsed = |reading: f64| (reading - from) / (end - from);
        // The birth that is furthest ahead of a steady pace. A second, slower pace finds where the filling really ends.
        let ahead_of = |pace: f64| {
            let lead = |&(reading, born): &(f64, f64)| born - pace * elapsed(reading);
            births.iter().copied().max_by(|a, b| lead(a).total_cmp(&lead(b)))
        };
        let (rough_knee, born) = ahead_of(held)?;
        let (knee, before) = ahead_of(held.min(born / elapsed(rough_knee) / 4.0))?;
        let after = held - before;
        let has_stopped = after <= 0.2 * held && after * (knee - from) <= 0.1 * before * (end - knee);
        let is_significant = chance_of_at_least(before - used, after, elapsed(knee)) <= HARMLESS_SIGNIFICANCE;
        (has_stopped && is_significant && end - knee >= (end - start) / 10.0).then(|| clock.millis(knee).round())
    })
}

/// Objects die, and the old are missing by both clocks.
fn has_only_young(evidence: &Evidence, period: &Period) -> bool {
    let held = evidence.held();
    let lacks_old = |window: Window| {
        let mut older = 0.0;
        evidence.births().any(|(millis, born)| {
            let elapsed = (window.clock.reading(millis) - window.start) / (window.end - window.start);
            let before = std::mem::replace(&mut older, born);
            before <= 0.5 * elapsed * held
                && chance_of_at_least(held - before, before, 1.0 - elapsed) <= HARMLESS_SIGNIFICANCE
        })
    };
    evidence.dead_bytes >= 3.0 * evidence.sample_bytes
        && !evidence.keeps_all()
        && Window::all(evidence, period, period.in_use_millis).all(lacks_old)
}
