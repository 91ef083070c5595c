//! The first pass: names, classes, roots and ids, and chunks that a second pass can read side by side.

use std::ops::RangeInclusive;

use foldhash::HashMap;
use heapmon_model::units::human_bytes;

use super::cursor::{Cursor, Stop};
use super::ids::Ids;
use super::input::{Input, MAGIC};
use super::records::{ClassDump, Record, RootRecord, Type};
use super::symbols::Symbols;
use crate::error::{Error, Result};
use crate::progress::{Progress, Stage};
use crate::storage::Storage;

const MAX_SUPERCLASSES: usize = 1000;
const CHUNK_BYTES: u64 = 4 << 20;
const HEAP_DUMP: u8 = 0x0c;
const HEAP_DUMP_SEGMENT: u8 = 0x1c;
const HEAP_DUMP_END: u8 = 0x2c;

/// Whole records, all readable.
pub struct Chunk {
    start: u64,
    end: u64,
    /// No fewer than the reference fields of its instances, plus for each array of objects 2 and those that it holds.
    pub slots: u64,
    pub ids: RangeInclusive<u64>,
}

pub struct Index {
    input: Input,
    pub id_bytes: usize,
    pub unix_millis: u64,
    pub symbols: Symbols,
    pub ids: Ids,
    pub classes: Vec<ClassDump>,
    /// Where each is in `classes`.
    pub class_places: HashMap<u64, usize>,
    pub roots: Vec<RootRecord>,
    pub chunks: Vec<Chunk>,
    /// What is missing, each as a clause.
    pub damage: Vec<String>,
    /// How many arrays the JVM shortened to fit the format.
    pub shortened_arrays: u64,
    reference_fields: HashMap<u64, u64>,
}

impl Index {
    pub fn read(input: Input, storage: &Storage, progress: Progress) -> Result<Self> {
        let mut cursor = Cursor::new(&input, 8, 0, input.size());
        let header = |cursor: &mut Cursor| {
            let is_known = cursor.take(MAGIC.len() + 3)?.starts_with(MAGIC);
            Ok::<_, Stop>((is_known, cursor.u32()?, cursor.id()?))
        };
        let Ok((true, id_bytes, unix_millis)) = header(&mut cursor) else { return Err(Error::NotADump) };
        if !matches!(id_bytes, 4 | 8) {
            return Err(Error::Absurd(format!("it claims that an address has {id_bytes} bytes")));
        }
        cursor.id_bytes = id_bytes as usize;
        let mut index = Self {
            input: Input::Bytes(Vec::new()),
            id_bytes: cursor.id_bytes,
            unix_millis,
            symbols: Symbols::new(storage)?,
            ids: Ids::new(input.size(), storage)?,
            classes: Vec::new(),
            class_places: HashMap::default(),
            roots: Vec::new(),
            chunks: Vec::new(),
            damage: Vec::new(),
            shortened_arrays: 0,
            reference_fields: HashMap::default(),
        };
        index.read_records(&mut cursor, progress)?;
        index.symbols.sort();
        index.ids.number(storage)?;
        if index.ids.count() <= index.classes.len() {
            return Err(Error::Empty(index.damage.first().map(|why| format!(", since {why}")).unwrap_or_default()));
        }
        Ok(Self { input, ..index })
    }

    pub fn cursor(&self, chunk: &Chunk) -> Cursor<'_> {
        Cursor::new(&self.input, self.id_bytes, chunk.start, chunk.end)
    }

    /// A class and its superclasses, nearest first. `None` if one is missing, or they never end.
    pub fn lineage(&self, mut class: u64) -> Option<Vec<&ClassDump>> {
        let mut lineage = Vec::new();
        while class != 0 {
            let dump = &self.classes[*self.class_places.get(&class).filter(|_| lineage.len() < MAX_SUPERCLASSES)?];
            lineage.push(dump);
            class = dump.superclass;
        }
        Some(lineage)
    }

    fn read_records(&mut self, cursor: &mut Cursor, progress: Progress) -> Result<()> {
        let size = cursor.end;
        let (mut is_whole, mut skipped_bytes, mut first_skipped) = (false, 0, None);
        while !is_whole && size - cursor.position >= 9 {
            cursor.end = size;
            let (start, tag, _time, len) = (cursor.position, cursor.u8()?, cursor.u32()?, cursor.u32()?);
            if !matches!(tag, 0x01..=0x0e | HEAP_DUMP_SEGMENT | HEAP_DUMP_END) {
                let rest = human_bytes((size - start) as f64);
                self.damage.push(format!("the last {rest}, from byte {start}, cannot be read"));
                is_whole = true;
                break;
            }
            let is_heap = matches!(tag, HEAP_DUMP | HEAP_DUMP_SEGMENT);
            let body = cursor.position;
            // An old JVM fills in the length last, so a dump that it never finished has none.
            let is_unfinished = is_heap && len == 0 && matches!(cursor.u8(), Ok(0x20..=0x23));
            let end = if is_unfinished { u64::MAX } else { body + u64::from(len) };
            (cursor.position, cursor.end) = (body, end.min(size));
            let outcome = if is_heap { self.read_segment(cursor, progress) } else { self.symbols.read(tag, cursor) };
            match outcome {
                Err(Stop::Fatal(error)) => return Err(*error),
                Err(Stop::Unreadable) if end <= size => {
                    skipped_bytes += cursor.left();
                    first_skipped.get_or_insert(cursor.position);
                }
                _ => {}
            }
            cursor.position = cursor.end;
            is_whole = end <= size && matches!(tag, HEAP_DUMP | HEAP_DUMP_END);
        }
        if let Some(first) = first_skipped {
            let amount = human_bytes(skipped_bytes as f64);
            self.damage.push(format!("{amount} of records cannot be read, the first at byte {first}"));
        }
        if !is_whole {
            self.damage.push(format!("it is cut off after {}", human_bytes(size as f64)));
        }
        Ok(())
    }

    /// After a failure the cursor is at the start of the record that failed.
    fn read_segment(&mut self, cursor: &mut Cursor, progress: Progress) -> std::result::Result<(), Stop> {
        while cursor.left() > 0 {
            let start = cursor.position;
            let (mut end, mut slots, mut lowest, mut highest) = (start, 0, u64::MAX, 0);
            let mut read = || {
                while end < cursor.end && end - start < CHUNK_BYTES {
                    if let Some((id, more_slots)) = self.read_record(cursor)? {
                        self.ids.insert(id)?;
                        (slots, lowest, highest) = (slots + more_slots, lowest.min(id), highest.max(id));
                    }
                    end = cursor.position;
                }
                Ok::<_, Stop>(())
            };
            let outcome = read();
            cursor.position = end;
            if lowest <= highest {
                self.chunks.push(Chunk { start, end, slots, ids: lowest..=highest });
                Stage::Indexing.tell(progress, end, cursor.file_bytes());
            }
            outcome?;
        }
        Ok(())
    }

    /// Returns an object's id, and the slots that it needs.
    #[inline(always)]
    fn read_record(&mut self, cursor: &mut Cursor) -> std::result::Result<Option<(u64, u64)>, Stop> {
        let (id, slots) = match Record::read(cursor)? {
            Record::Instance { id, class, bytes } => {
                cursor.skip(bytes.into())?;
                let fields = self.reference_fields.get(&class).copied().unwrap_or_else(|| self.count_fields(class));
                (id, fields.min(u64::from(bytes) >> self.id_bytes.trailing_zeros()))
            }
            Record::ObjectArray { id, length, .. } => {
                let mut slots = 2;
                cursor.each_id(length, |_| slots += 1)?;
                (id, slots)
            }
            Record::PrimitiveArray { id, bytes, .. } => {
                self.shortened_arrays += u64::from(bytes > u64::from(u32::MAX) - 32);
                (id, cursor.skip(bytes).map(|()| 0)?)
            }
            Record::Class(class) if class.id != 0 => {
                let id = class.id;
                if *self.class_places.entry(id).or_insert(self.classes.len()) == self.classes.len() {
                    self.classes.push(*class);
                }
                (id, 0)
            }
            Record::Root(root) => {
                self.roots.push(*root);
                return Ok(None);
            }
            _ => return Ok(None),
        };
        if id == 0 { Err(Stop::Unreadable) } else { Ok(Some((id, slots))) }
    }

    /// HotSpot writes classes before their instances. Where another has not, any number may be references.
    #[cold]
    fn count_fields(&mut self, class: u64) -> u64 {
        let references = |class: &&ClassDump| class.fields.iter().filter(|field| field.1 == Type::Reference).count();
        let count =
            self.lineage(class).map_or(u64::MAX, |classes| classes.iter().map(references).sum::<usize>() as u64);
        self.reference_fields.insert(class, count);
        count
    }
}
