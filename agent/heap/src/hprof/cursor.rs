//! Reads big-endian values from a span of the dump.

use super::input::Input;
use crate::error::Error;

const BUFFER_BYTES: usize = 256 << 10;
/// No string, stack trace or object's fields are longer.
const MAX_TAKEN_BYTES: usize = 8 << 20;

/// Why a record could not be read.
#[derive(Debug)]
pub enum Stop {
    /// It is damaged, or runs past the end of its span.
    Unreadable,
    Fatal(Box<Error>),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Fatal(Box::new(error))
    }
}

/// For a span that has been read once already.
impl From<Stop> for Error {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Unreadable => Self::Changed,
            Stop::Fatal(error) => *error,
        }
    }
}

pub struct Cursor<'a> {
    input: &'a Input,
    /// 4 or 8.
    pub id_bytes: usize,
    buffer: Vec<u8>,
    /// The offset in the dump of the buffer's first byte.
    base: u64,
    pub position: u64,
    /// Nothing is read from here on. It is never before the position.
    pub end: u64,
}

impl<'a> Cursor<'a> {
    pub fn new(input: &'a Input, id_bytes: usize, position: u64, end: u64) -> Self {
        Self { input, id_bytes, buffer: Vec::new(), base: position, position, end }
    }

    pub fn left(&self) -> u64 {
        self.end - self.position
    }

    pub fn file_bytes(&self) -> u64 {
        self.input.size()
    }

    #[inline(always)]
    pub fn skip(&mut self, len: u64) -> Result<(), Stop> {
        if len > self.left() {
            return Err(Stop::Unreadable);
        }
        self.position += len;
        Ok(())
    }

    #[inline(always)]
    pub fn take(&mut self, len: usize) -> Result<&[u8], Stop> {
        let start = self.position;
        self.skip(len as u64)?;
        if start < self.base || self.position > self.base + self.buffer.len() as u64 {
            self.fill(start, len)?;
        }
        Ok(&self.buffer[(start - self.base) as usize..][..len])
    }

    #[inline(always)]
    pub fn u8(&mut self) -> Result<u8, Stop> {
        Ok(self.take(1)?[0])
    }

    pub fn u16(&mut self) -> Result<u16, Stop> {
        self.take(2).map(|bytes| u16::from_be_bytes([bytes[0], bytes[1]]))
    }

    #[inline(always)]
    pub fn u32(&mut self) -> Result<u32, Stop> {
        self.take(4).map(|bytes| read_id(bytes, 4) as u32)
    }

    #[inline(always)]
    pub fn id(&mut self) -> Result<u64, Stop> {
        let id_bytes = self.id_bytes;
        self.take(id_bytes).map(|bytes| read_id(bytes, id_bytes))
    }

    /// Gives `visit` each of the next `count` ids that is not null.
    #[inline]
    pub fn each_id(&mut self, count: u32, mut visit: impl FnMut(u64)) -> Result<(), Stop> {
        let (id_bytes, mut left) = (self.id_bytes, count as usize);
        while left > 0 {
            let piece = left.min(4096);
            let ids = self.take(piece * id_bytes)?.chunks_exact(id_bytes).map(|bytes| read_id(bytes, id_bytes));
            ids.filter(|&id| id != 0).for_each(&mut visit);
            left -= piece;
        }
        Ok(())
    }

    #[cold]
    fn fill(&mut self, start: u64, len: usize) -> Result<(), Stop> {
        if len > MAX_TAKEN_BYTES {
            return Err(Stop::Unreadable);
        }
        self.base = start;
        self.buffer.resize((self.input.size() - start).min(len.max(BUFFER_BYTES) as u64) as usize, 0);
        let mut filled = 0;
        while filled < self.buffer.len() {
            match self.input.read_at(start + filled as u64, &mut self.buffer[filled..]).map_err(Error::Io)? {
                0 => return Err(Error::Changed.into()),
                more => filled += more,
            }
        }
        Ok(())
    }
}

/// The id at the start of `bytes`.
#[inline(always)]
pub fn read_id(bytes: &[u8], id_bytes: usize) -> u64 {
    if id_bytes == 8 {
        u64::from_be_bytes(*bytes.first_chunk().expect("the caller took a whole id"))
    } else {
        u32::from_be_bytes(*bytes.first_chunk().expect("the caller took a whole id")).into()
    }
}
