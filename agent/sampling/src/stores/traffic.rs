//! How much the program had allocated at each time. Leak verdicts use that as a clock which stands still in a lull.

use heapmon_model::profile::TrafficPoint;

const MAX_POINTS: usize = 128;

#[derive(Debug, Default, Clone)]
pub struct Traffic {
    pub points: Vec<TrafficPoint>,
}

impl Traffic {
    pub fn push(&mut self, point: TrafficPoint) {
        self.points.push(point);
        if self.points.len() <= MAX_POINTS {
            return;
        }
        // The point to go is the one that a straight line stands in for best, so the edges of bursts stay.
        let areas = self.points.windows(3).map(area).enumerate();
        if let Some((before, _)) = areas.min_by(|a, b| a.1.total_cmp(&b.1)) {
            let start_bytes = self.points[before].allocated_bytes;
            let gone = self.points.remove(before + 1);
            let heir = &mut self.points[before + 1];
            let share = gone.allocated_bytes.saturating_sub(start_bytes) as f64
                / heir.allocated_bytes.saturating_sub(start_bytes).max(1) as f64;
            let difference = f64::from(gone.interval_bytes) - f64::from(heir.interval_bytes);
            heir.interval_bytes = (f64::from(heir.interval_bytes) + share * difference).round() as u32;
        }
    }
}

fn area(three: &[TrafficPoint]) -> f64 {
    let from_first = |point: &TrafficPoint| {
        (point.millis as f64 - three[0].millis as f64, point.allocated_bytes as f64 - three[0].allocated_bytes as f64)
    };
    let ((x1, y1), (x2, y2)) = (from_first(&three[1]), from_first(&three[2]));
    (x1 * y2 - x2 * y1).abs()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_edges_of_bursts_outlast_a_long_run() {
        let (mut traffic, mut allocated_bytes) = (Traffic::default(), 0);
        for second in 1..=20_000 {
            allocated_bytes += if (second - 1) / 1000 % 2 == 0 { 1000 + second % 7 } else { 1 };
            traffic.push(TrafficPoint { millis: second * 1000, allocated_bytes, interval_bytes: 64 });
        }
        assert_eq!(traffic.points.len(), MAX_POINTS);
        for edge in (1..=20).map(|thousands| thousands * 1_000_000) {
            assert!(traffic.points.iter().any(|point| point.millis == edge && point.interval_bytes == 64), "{edge}");
        }
    }
}
