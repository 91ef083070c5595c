//! The outer layers of a pprof file: gzip, and the list of top-level records. The limits are enforced here.

use std::borrow::Cow;
use std::io::{ErrorKind, Read};

use flate2::bufread::MultiGzDecoder;
use heapmon_model::units::human_bytes;
use prost::encoding::{WireType, decode_key, decode_varint};

use super::ReadError;
use super::wire::{self, FORMAT_VERSION};

/// Of a file, and of what it unpacks to.
pub const MAX_PPROF_BYTES: u64 = 512 << 20;
// A record of two bytes takes up to a hundred once decoded, so the size of the whole is not limit enough.
const MAX_RECORDS: usize = 16_000_000;
const MAX_RECORD_BYTES: u64 = 32 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub fn unpack(file: &[u8]) -> Result<Cow<'_, [u8]>, ReadError> {
    let mut message = Cow::Borrowed(file);
    if file.starts_with(&GZIP_MAGIC) {
        let mut unpacked = Vec::new();
        MultiGzDecoder::new(file).take(MAX_PPROF_BYTES + 1).read_to_end(&mut unpacked).map_err(|error| {
            if error.kind() == ErrorKind::UnexpectedEof { ReadError::Cut } else { ReadError::damaged(error) }
        })?;
        message = Cow::Owned(unpacked);
    }
    match message.len() as u64 {
        0 => Err(ReadError::Empty),
        1..=MAX_PPROF_BYTES => Ok(message),
        _ => Err(ReadError::TooLarge(format!("{} unpacked", human_bytes(MAX_PPROF_BYTES as f64)))),
    }
}

#[derive(Default)]
pub struct Records<'a> {
    /// Each still encoded.
    pub samples: Vec<&'a [u8]>,
    /// Whether heapmon wrote the file.
    pub has_extras: bool,
}

pub fn split(mut rest: &[u8]) -> Result<Records<'_>, ReadError> {
    let mut records = Records::default();
    for count in 0..=MAX_RECORDS {
        if rest.is_empty() {
            return Ok(records);
        }
        // Almost any bytes can pass for a record or two, so a fault that early means another kind of file.
        let ends_early = if records.has_extras || count > 2 { ReadError::Cut } else { ReadError::NotPprof };
        let Ok((field, wire_type)) = decode_key(&mut rest) else {
            return Err(if rest.is_empty() { ends_early } else { ReadError::NotPprof });
        };
        let is_list = (1..=6).contains(&field);
        let length = match wire_type {
            WireType::Varint if !is_list => {
                let value = decode_varint(&mut rest).map_err(|_| ends_early.clone())?;
                if field == wire::VERSION_FIELD && value > FORMAT_VERSION {
                    return Err(ReadError::Newer(value));
                }
                records.has_extras |= field == wire::VERSION_FIELD;
                0
            }
            WireType::LengthDelimited => decode_varint(&mut rest).map_err(|_| ends_early.clone())?,
            WireType::SixtyFourBit if !is_list => 8,
            WireType::ThirtyTwoBit if !is_list => 4,
            _ => return Err(ReadError::NotPprof),
        };
        let body = rest.split_off(..length as usize).ok_or(ends_early)?;
        if length > MAX_RECORD_BYTES {
            return Err(ReadError::TooLarge(format!("{} for one record", human_bytes(MAX_RECORD_BYTES as f64))));
        }
        if field == wire::SAMPLE_FIELD {
            records.samples.push(body);
        }
    }
    Err(ReadError::TooLarge(format!("{MAX_RECORDS} records")))
}
