//! Flight Recorder's numbers, strings and records.

use prost::encoding::{encode_varint, encoded_len_varint};

const UTF_8: u8 = 3;

#[derive(Default)]
pub struct Record(Vec<u8>);

impl Record {
    /// Below 2^63 they are as protobuf has them. A boolean is the number 0 or 1.
    pub fn numbers(&mut self, numbers: impl IntoIterator<Item = u64>) -> &mut Self {
        numbers.into_iter().for_each(|number| encode_varint(number.min(i64::MAX as u64), &mut self.0));
        self
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.0.push(UTF_8);
        self.numbers([text.len() as u64]).0.extend(text.as_bytes());
        self
    }

    pub fn extend(&mut self, other: &Self) -> &mut Self {
        self.0.extend(&other.0);
        self
    }

    /// A record begins with its size, which counts its own bytes too.
    pub fn append_to(&self, out: &mut Vec<u8>) {
        let with_size_of = |size: usize| self.0.len() + encoded_len_varint(size as u64);
        encode_varint(with_size_of(with_size_of(self.0.len())) as u64, out);
        out.extend(&self.0);
    }
}

#[test]
fn a_size_counts_itself_where_that_makes_it_longer() {
    for length in (120..135).chain(16_375..16_390) {
        let mut out = Vec::new();
        Record(vec![0; length]).append_to(&mut out);
        assert_eq!(prost::encoding::decode_varint(&mut &*out), Ok(out.len() as u64));
    }
}
