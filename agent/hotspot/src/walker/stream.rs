//! HotSpot's compressed streams, which hold scopes and line tables.

/// Integers take one to five bytes, least significant first. A byte below this ends one.
const FIRST_CONTINUING_BYTE: u8 = 192;
const BITS_PER_BYTE: u32 = 6;
/// In a line table, announces a row whose two steps do not fit in one byte.
const LONG_ROW: u8 = 0xff;

#[derive(Clone, Copy)]
pub struct Encoding {
    byte_bias: u8,
}

impl Encoding {
    pub fn new(is_biased: bool) -> Self {
        Self { byte_bias: is_biased.into() }
    }

    pub fn stream(self, bytes: &[u8]) -> Stream<'_> {
        Stream { bytes, encoding: self }
    }
}

pub struct Stream<'a> {
    bytes: &'a [u8],
    encoding: Encoding,
}

impl Stream<'_> {
    pub fn unsigned(&mut self) -> Option<u32> {
        let mut value = 0_u32;
        for position in 0..5 {
            let byte = *self.bytes.split_off_first()?;
            let digit = u32::from(byte.checked_sub(self.encoding.byte_bias)?);
            value = value.wrapping_add(digit << (BITS_PER_BYTE * position));
            if byte < FIRST_CONTINUING_BYTE {
                break;
            }
        }
        Some(value)
    }

    fn signed(&mut self) -> Option<i32> {
        self.unsigned().map(|zigzag| (zigzag >> 1) as i32 ^ -((zigzag & 1) as i32))
    }

    /// Reads the stream as a line table, and gives its `(first bci, line)` rows.
    pub fn line_rows(mut self) -> impl Iterator<Item = (u32, u32)> {
        let mut row = (0_u32, 0_u32);
        std::iter::from_fn(move || {
            let (bci_step, line_step) = match *self.bytes.split_off_first()? {
                0 => return None,
                LONG_ROW => (self.signed()?, self.signed()?),
                packed => ((packed >> 3).into(), (packed & 7).into()),
            };
            row = (row.0.wrapping_add_signed(bci_step), row.1.wrapping_add_signed(line_step));
            Some(row)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_decode_in_both_encodings() {
        let unsigned = |is_biased, bytes: &[u8]| Encoding::new(is_biased).stream(bytes).unsigned();
        assert_eq!(unsigned(false, &[191]), Some(191));
        assert_eq!(unsigned(false, &[200, 3]), Some(200 + 3 * 64));
        assert_eq!(unsigned(true, &[191]), Some(190));
        assert_eq!(unsigned(true, &[200, 3]), Some(199 + 2 * 64));
        assert_eq!(unsigned(true, &[0]), None);
        assert_eq!(unsigned(false, &[200]), None);
    }

    #[test]
    fn a_line_table_steps_both_ways_and_stops_at_its_end() {
        let bytes = [LONG_ROW, 0, 80, 4 << 3 | 1, LONG_ROW, 100, 5, 0, 9];
        let rows: Vec<_> = Encoding::new(false).stream(&bytes).line_rows().collect();
        assert_eq!(rows, [(0, 40), (4, 41), (54, 38)]);
    }
}
