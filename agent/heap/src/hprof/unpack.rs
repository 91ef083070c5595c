//! Turns a gzipped dump, or one from a pipe, into a file that can be read twice.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};

use flate2::bufread::GzDecoder;
use flate2::read::MultiGzDecoder;

use super::input::{Input, MAGIC};
use crate::error::{Error, Result};
use crate::parallel;
use crate::progress::{Progress, Stage};
use crate::storage::Storage;

const GZIP: &[u8] = b"\x1f\x8b\x08";
/// HotSpot packs each MiB as a gzip member of its own, with no flags and no time.
const NEXT_MEMBER: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0";
const MAX_MEMBER_BYTES: usize = 1100 << 10;

/// Whether a file starts as a heap dump does, gzipped or not.
pub fn is_heap_dump(file: impl Read) -> bool {
    let start = |from: &mut dyn Read, most| {
        let mut bytes = Vec::new();
        let _ = from.take(most).read_to_end(&mut bytes);
        bytes
    };
    let head = start(&mut { file }, 64 << 10);
    head.starts_with(MAGIC) || start(&mut GzDecoder::new(&head[..]), MAGIC.len() as u64) == MAGIC
}

/// Also returns why the unpacking ended early, if it did.
pub fn open(mut file: File, storage: &Storage, progress: Progress) -> Result<(Input, Option<String>)> {
    let metadata = file.metadata()?;
    let mut head = Vec::new();
    (&mut file).take(64 << 10).read_to_end(&mut head)?;
    if !is_heap_dump(&head[..]) {
        return Err(Error::NotADump);
    }
    if metadata.is_file() && head.starts_with(MAGIC) {
        return Ok((Input::File { file, len: metadata.len() }, None));
    }
    let mut copy = Unpacked { file: storage.new_file()?, len: 0, storage };
    let mut source = Watched { file, done: 0, len: metadata.len(), progress };
    let damage = if head.starts_with(GZIP) {
        let rest = unpack_members(head, &mut source, &mut copy)?;
        if rest.is_empty() { None } else { copy.drain(MultiGzDecoder::new(rest.chain(source)))? }
    } else {
        copy.drain(head.chain(source))?
    };
    // The file lasts as long as the storage.
    std::mem::forget(storage.claim_disk(copy.len)?);
    Ok((Input::File { file: copy.file, len: copy.len }, damage))
}

/// Unpacks small members side by side. Returns what it has read from the first member that is large or damaged.
fn unpack_members(mut packed: Vec<u8>, source: &mut impl Read, copy: &mut Unpacked) -> Result<Vec<u8>> {
    let at_once = (4 * parallel::cores()).min((copy.storage.memory_bytes() >> 24) as usize).max(1);
    loop {
        source.take((at_once * MAX_MEMBER_BYTES).saturating_sub(packed.len()) as u64).read_to_end(&mut packed)?;
        // Nothing says where a member ends, so these are guesses. One counts if the member before it ends there.
        let guesses = memchr::memmem::find_iter(&packed, NEXT_MEMBER).filter(|&start| start > 0);
        let members = parallel::map([0].into_iter().chain(guesses).take(at_once), |start| {
            let (mut decoder, mut bytes) = (GzDecoder::new(&packed[start..]), Vec::with_capacity(MAX_MEMBER_BYTES));
            let len = (&mut decoder).take(MAX_MEMBER_BYTES as u64).read_to_end(&mut bytes).ok()?;
            (len < MAX_MEMBER_BYTES).then(|| (start, packed.len() - decoder.into_inner().len(), bytes))
        });
        let mut done = 0;
        for (start, end, bytes) in members.into_iter().flatten() {
            if start == done {
                copy.write(&bytes)?;
                done = end;
            }
        }
        if done == 0 {
            return Ok(packed);
        }
        packed.drain(..done);
    }
}

struct Unpacked<'a> {
    file: File,
    len: u64,
    storage: &'a Storage,
}

impl Unpacked<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.len += bytes.len() as u64;
        self.storage.claim_disk(self.len)?;
        self.file.write_all(bytes).map_err(|error| self.storage.no_room(error))
    }

    /// What comes before an error is kept.
    fn drain(&mut self, mut from: impl Read) -> Result<Option<String>> {
        let mut buffer = vec![0; 256 << 10];
        loop {
            match from.read(&mut buffer) {
                Ok(0) => return Ok(None),
                Ok(len) => self.write(&buffer[..len])?,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Ok(Some(error.to_string())),
            }
        }
    }
}

struct Watched<'a> {
    file: File,
    done: u64,
    len: u64,
    progress: Progress<'a>,
}

impl Read for Watched<'_> {
    fn read(&mut self, into: &mut [u8]) -> std::io::Result<usize> {
        Stage::Unpacking.tell(self.progress, self.done, self.len);
        self.file.read(into).inspect(|&len| self.done += len as u64)
    }
}
