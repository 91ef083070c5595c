//! A set of addresses.

use std::ops::Range;

/// Sorted, and neither overlapping nor touching.
#[derive(Debug, Clone, Default)]
pub struct RangeSet(Vec<Range<usize>>);

impl RangeSet {
    pub fn iter(&self) -> impl Iterator<Item = Range<usize>> {
        self.0.iter().cloned()
    }

    pub fn overlap_bytes(&self, range: &Range<usize>) -> usize {
        self.within(range.clone()).map(|part| part.len()).sum()
    }

    /// Removes this set's addresses from `ranges`, and gives them.
    pub fn take_from(&self, ranges: &mut Vec<Range<usize>>) -> Vec<Range<usize>> {
        let mut taken = Vec::new();
        for mut range in std::mem::take(ranges) {
            for part in self.within(range.clone()) {
                ranges.push(range.start..part.start);
                range.start = part.end;
                taken.push(part);
            }
            ranges.push(range);
        }
        ranges.retain(|range| !range.is_empty());
        taken
    }

    fn within(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let from_first = self.0[self.0.partition_point(|own| own.end <= range.start)..].iter();
        from_first
            .take_while(move |own| own.start < range.end)
            .map(move |own| own.start.max(range.start)..own.end.min(range.end))
    }
}

impl FromIterator<Range<usize>> for RangeSet {
    fn from_iter<I: IntoIterator<Item = Range<usize>>>(ranges: I) -> Self {
        let mut ranges: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        Self(ranges)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_exactly_its_own_addresses() {
        let set: RangeSet = [30..40, 0..10, 5..15, 15..20].into_iter().collect();
        let mut ranges = vec![10..35, 38..50];
        assert_eq!(set.take_from(&mut ranges), [10..20, 30..35, 38..40]);
        assert_eq!(ranges, [20..30, 40..50]);
        assert_eq!(set.overlap_bytes(&(0..100)), 30);
    }
}
