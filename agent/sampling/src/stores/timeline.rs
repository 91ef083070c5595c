//! The collections at which each site's bytes in use are noted: a bounded number, spread over the whole run.

use heapmon_model::profile::{HistoryPoint, TimelinePoint};

const MAX_POINTS: usize = 64;
const MIN_SPACING_MILLIS: u64 = 100;
/// Only a whole-heap collection shows what was really reachable, so such points are the last to go.
const WHOLE_HEAP_WORTH: u64 = 4;

#[derive(Debug, Default)]
pub struct Timeline {
    points: Vec<TimelinePoint>,
}

impl Timeline {
    pub fn points(&self) -> &[TimelinePoint] {
        &self.points
    }

    pub fn wants(&self, millis: u64, whole_heap: bool) -> bool {
        let spacing = MIN_SPACING_MILLIS.max(millis / MAX_POINTS as u64);
        let last_as_good = self.points.iter().rfind(|point| point.whole_heap || !whole_heap);
        last_as_good.is_none_or(|last| millis >= last.millis + spacing)
    }

    pub fn push(&mut self, point: TimelinePoint) {
        self.points.pop_if(|last| last.millis == point.millis);
        self.points.push(point);
        if self.points.len() > MAX_POINTS {
            let worth = |three: &[TimelinePoint]| {
                three[2].millis.saturating_sub(three[0].millis) * if three[1].whole_heap { WHOLE_HEAP_WORTH } else { 1 }
            };
            if let Some((before, _)) = self.points.windows(3).enumerate().min_by_key(|(_, three)| worth(three)) {
                self.points.remove(before + 1);
            }
        }
    }

    /// Drops from a site's history whatever does not hold at any point that is still on the timeline.
    pub fn prune(&self, history: &mut Vec<HistoryPoint>) {
        let ends: Vec<u64> = history.iter().skip(1).map(|next| next.millis).collect();
        let mut ends = ends.into_iter();
        history.retain(|step| {
            let first_after = self.points.iter().find(|point| point.millis >= step.millis);
            ends.next().is_none_or(|end| first_after.is_some_and(|point| point.millis < end))
        });
    }
}
