//! The test for one array that grows by being copied, as a list's or a `StringBuilder`'s does.
//!
//! It has a single survivor, so the evidence is the sizes of its copies: each of the latest was filled at about the same
//! pace, and the next is not overdue.

use heapmon_model::profile::HistoryPoint;

use super::growth::{Growth, Window};
use super::verdict::Rate;

const COPIES: usize = 4;
const MIN_BYTES: f64 = (256 << 10) as f64;
/// Lists grow by a half, and most else doubles. Smaller steps are taken together.
const MIN_FACTOR: f64 = 1.4;
const MAX_FACTOR: f64 = 2.0;
/// How the pace of one step may compare with that of the step before.
const PACE_RATIOS: std::ops::RangeInclusive<f64> = 0.55..=3.0;
/// The same by the time, where the traffic is known too. A timer is exact, and lulls make other steps look even.
const TIMER_PACE_RATIOS: std::ops::RangeInclusive<f64> = 0.8..=1.25;
/// How much longer than expected the last copy may have lasted.
const PATIENCE: f64 = 1.3;
/// Of the run, from the first of the copies.
const MIN_SHARE: f64 = 0.25;

/// Its `until_millis` is when the last copy was made or, if later, when it should have been half full.
pub fn growth_by_copying(window: &Window) -> Option<Growth> {
    let (evidence, end_millis) = (window.evidence, window.millis_at(1.0));
    let copies = latest_copies(&evidence.record_sizes)?;
    let [first, .., before, last] = copies.map(|copy| (window.clock.reading(copy.millis as f64), copy.bytes as f64));
    let copied_millis = copies[COPIES - 1].millis;
    let is_as_large =
        |&&(born, bytes): &&(f64, f64)| born >= copies[COPIES - 2].millis as f64 && bytes >= last.1 / MAX_FACTOR;
    let held_bytes: f64 = evidence.survivors.iter().filter(is_as_large).map(|(_, bytes)| bytes).sum();
    // A map's table grows with its entries, which tell far better whether that goes on.
    if last.1 < MIN_BYTES || held_bytes < last.1.max(evidence.held_bytes() / 2.0) {
        return None;
    }

    let pace = |pair: &[HistoryPoint]| {
        let [from, to] = [pair[0], pair[1]].map(|copy| window.clock.reading(copy.millis as f64));
        (pair[1].bytes - pair[0].bytes) as f64 / (to - from)
    };
    let paces: Vec<f64> = copies.windows(2).map(pace).collect();
    let ratios = if window.is_main { PACE_RATIOS } else { TIMER_PACE_RATIOS };
    let is_steady = paces.windows(2).all(|pair| ratios.contains(&(pair[1] / pair[0])));
    let factor = (last.1 / before.1).min(MAX_FACTOR);
    // A copy is made when the one before is full, so the contents lag one step behind the sizes.
    let contents_pace = paces[COPIES - 2] / factor;
    let lasts = last.1 * (1.0 - 1.0 / factor) / contents_pace;
    let is_long_enough = window.end - first.0 >= MIN_SHARE * (window.end - window.start);

    let from_millis = copies[0].millis as f64;
    let arrays = (held_bytes / last.1).floor();
    let bytes_per_second = arrays * contents_pace * (window.end - first.0) / (end_millis - from_millis) * 1000.0;
    (is_steady && is_long_enough && window.end - last.0 <= PATIENCE * lasts && end_millis - from_millis >= 3000.0).then(
        || Growth {
            chance: 0.0,
            bytes: held_bytes,
            rate: Rate {
                bytes_per_second,
                margin: bytes_per_second / 2.0,
                time_share: 1.0,
                copied_millis: Some(copied_millis),
            },
            from_millis,
            until_millis: window.clock.millis((last.0 + lasts / 2.0).min(window.end)),
        },
    )
}

fn latest_copies(records: &[HistoryPoint]) -> Option<[HistoryPoint; COPIES]> {
    let mut copies: Vec<HistoryPoint> = records.iter().rev().copied().collect();
    copies.dedup_by(|earlier, later| earlier.bytes as f64 * MIN_FACTOR > later.bytes as f64);
    let mut latest = *copies.first_chunk()?;
    latest.reverse();
    Some(latest)
}
