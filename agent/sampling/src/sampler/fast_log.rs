//! log2 from a float's exponent and a table indexed by the top of its mantissa.

const INDEX_BITS: u32 = 10;
const ENTRIES: usize = 1 << INDEX_BITS;
const MANTISSA_BITS: u32 = f64::MANTISSA_DIGITS - 1;
const EXPONENT_BIAS: i64 = f64::MAX_EXP as i64 - 1;

/// Entry i is log2(1 + (i + 0.5) / 1024). It is built at compile time, so that malloc hooks can use it at once.
static TABLE: [f32; ENTRIES] = {
    let mut table = [0.0; ENTRIES];
    let mut index = 0;
    while index < ENTRIES {
        table[index] = log2_near_one(1.0 + (index as f64 + 0.5) / ENTRIES as f64) as f32;
        index += 1;
    }
    table
};

/// The series ln x = 2 artanh((x − 1) / (x + 1)), since `f64::log2` is not `const`.
const fn log2_near_one(x: f64) -> f64 {
    let ratio = (x - 1.0) / (x + 1.0);
    let (mut sum, mut power, mut odd) = (0.0, ratio, 1.0);
    while odd < 30.0 {
        sum += power / odd;
        power *= ratio * ratio;
        odd += 2.0;
    }
    2.0 * sum * std::f64::consts::LOG2_E
}

/// log2 of a positive, normal `x`, to within 0.00071.
#[inline]
pub fn fast_log2(x: f64) -> f64 {
    let bits = x.to_bits();
    let exponent = (bits >> MANTISSA_BITS) as i64 - EXPONENT_BIAS;
    exponent as f64 + f64::from(TABLE[(bits >> (MANTISSA_BITS - INDEX_BITS)) as usize % ENTRIES])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_are_the_logs_of_their_midpoints() {
        for (index, &entry) in TABLE.iter().enumerate() {
            assert!((f64::from(entry) - (1.0 + (index as f64 + 0.5) / 1024.0).log2()).abs() < 1e-7);
        }
    }

    #[test]
    fn the_error_is_half_a_step_at_most() {
        for x in (1..200_000).map(|n| f64::from(n) * 1.37e-5).chain([2f64.powi(-53), 1.0]) {
            assert!((fast_log2(x) - x.log2()).abs() < 0.000_71, "{x}");
        }
    }
}
