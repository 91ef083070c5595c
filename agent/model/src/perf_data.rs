//! HotSpot's performance counters, the ones that `jstat` shows. Their layout is the same in a JVM and in its file.

const MAGIC: [u8; 4] = [0xca, 0xfe, 0xc0, 0xc0];
// Offsets in the prologue, and in each entry, which starts with its length.
const FIRST_ENTRY_AT: usize = 24;
const NAME_AT: usize = 4;
const VECTOR_LENGTH_AT: usize = 8;
const TYPE_AT: usize = 12;
const DATA_AT: usize = 16;

/// Over a function that gives the byte at an offset, or `None` past the end.
pub struct PerfData<R>(pub R);

impl<R: Fn(usize) -> Option<u8>> PerfData<R> {
    /// The offset of a numeric counter's value. All its eight bytes are there.
    pub fn number_offset(&self, name: &str) -> Option<usize> {
        let (data, length) = self.find(name, b'J')?;
        self.bytes::<8>(data).filter(|_| length == 0).map(|_| data)
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        self.bytes(self.number_offset(name)?).map(i64::from_ne_bytes)
    }

    pub fn text(&self, name: &str) -> Option<String> {
        let (data, length) = self.find(name, b'B')?;
        let bytes: Vec<u8> = (data..data + length).map_while(&self.0).take_while(|&byte| byte != 0).collect();
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The offset of a counter's data, and how many elements it has. One that is still being written has zeroes.
    fn find(&self, name: &str, data_type: u8) -> Option<(usize, usize)> {
        let int = |at: usize| self.bytes(at).map(|bytes| u32::from_ne_bytes(bytes) as usize);
        let mut entry = int(FIRST_ENTRY_AT).filter(|_| self.bytes(0) == Some(MAGIC))?;
        let is_name = |at: usize| name.bytes().chain([0]).zip(at..).all(|(byte, at)| self.0(at) == Some(byte));
        while !is_name(entry + int(entry + NAME_AT)?) {
            entry += int(entry).filter(|&length| length > 0)?;
        }
        let data = int(entry + DATA_AT).filter(|&offset| offset > 0 && self.0(entry + TYPE_AT) == Some(data_type))?;
        Some((entry + data, int(entry + VECTOR_LENGTH_AT)?))
    }

    fn bytes<const N: usize>(&self, at: usize) -> Option<[u8; N]> {
        self.0(at + N - 1).map(|_| std::array::from_fn(|index| self.0(at + index).unwrap_or(0)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counters_are_found_by_name_and_type_and_never_past_the_end() {
        let entry = |name: &[u8; 4], kind: u8, length: u32, data: [u8; 8]| {
            [&[32, 20, length, kind.into(), 24].map(u32::to_le_bytes).concat()[..], name, &data].concat()
        };
        let prologue = [&MAGIC[..], &[0; 20], &32u64.to_le_bytes()].concat();
        let file = [prologue, entry(b"ab\0\0", b'B', 3, *b"21.0.9\0\0"), entry(b"a\0\0\0", b'J', 0, [1; 8])].concat();
        for end in 0..=file.len() {
            let data = PerfData(|at| file[..end].get(at).copied());
            assert_eq!(data.number("a"), (end == file.len()).then_some(0x0101_0101_0101_0101));
            assert_eq!((data.text("a"), data.number("ab"), data.text("b")), (None, None, None));
            assert!(end < 64 || data.text("ab").unwrap() == "21.");
        }
    }
}
