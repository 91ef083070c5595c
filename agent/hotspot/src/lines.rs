//! From a bytecode index to a source line.

/// The line of the instruction at `bci`, or 0, given a line table's `(first bci, line)` rows in any order.
///
/// Where several rows start at one index, it picks the one that a Java stack trace shows.
pub fn line_at(rows: impl IntoIterator<Item = (u32, u32)>, bci: u32) -> u32 {
    let mut nearest = (0, 0);
    for (start, line) in rows {
        if start == bci {
            return line;
        }
        if (nearest.0..bci).contains(&start) {
            nearest = (start, line);
        }
    }
    nearest.1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_need_not_be_sorted_or_distinct() {
        let rows = [(20, 7), (4, 3), (10, 5), (10, 6)];
        assert_eq!([0, 4, 9, 10, 11, 500].map(|bci| line_at(rows, bci)), [0, 3, 3, 5, 6, 7]);
    }
}
