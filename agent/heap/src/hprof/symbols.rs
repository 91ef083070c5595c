//! The dump's names and stack traces.

use foldhash::HashMap;
use heapmon_model::names::{class_name, decode_modified_utf8};
use heapmon_model::profile::{Frame, FrameKind};

use super::cursor::{Cursor, Stop};
use crate::error::Result;
use crate::storage::{List, Storage};

const NATIVE_LINE: i32 = -3;

struct FrameRecord {
    method: u64,
    file: u64,
    class_serial: u32,
    line: i32,
}

pub struct Symbols {
    text: List<u8>,
    /// Pairs of an id, and the offset in `text` shifted above 16 bits of length.
    strings: List<u64>,
    /// By the class's id, and by its serial number.
    class_names: HashMap<u64, u64>,
    serial_names: HashMap<u32, u64>,
    frames: HashMap<u64, FrameRecord>,
    traces: HashMap<u32, Vec<u64>>,
}

impl Symbols {
    pub fn new(storage: &Storage) -> Result<Self> {
        let (text, strings) = (List::with_capacity(0, storage)?, List::with_capacity(0, storage)?);
        let (class_names, serial_names, frames, traces) = Default::default();
        Ok(Self { text, strings, class_names, serial_names, frames, traces })
    }

    /// Takes in the body of a record, if it is one of its own.
    pub fn read(&mut self, tag: u8, cursor: &mut Cursor) -> std::result::Result<(), Stop> {
        match tag {
            0x01 => {
                let (id, len) = (cursor.id()?, cursor.left().min(u16::MAX.into()));
                let place = (self.text.len() as u64) << 16 | len;
                self.text.extend(cursor.take(len as usize)?)?;
                self.strings.extend(&[id, place])?;
            }
            0x02 => {
                let (serial, id, _trace, name) = (cursor.u32()?, cursor.id()?, cursor.u32()?, cursor.id()?);
                self.class_names.insert(id, name);
                self.serial_names.insert(serial, name);
            }
            0x04 => {
                let (id, method, _signature, file) = (cursor.id()?, cursor.id()?, cursor.id()?, cursor.id()?);
                let (class_serial, line) = (cursor.u32()?, cursor.u32()? as i32);
                self.frames.insert(id, FrameRecord { method, file, class_serial, line });
            }
            0x05 => {
                let (serial, _thread, count) = (cursor.u32()?, cursor.u32()?, cursor.u32()?);
                self.traces.insert(serial, (0..count).map(|_| cursor.id()).collect::<std::result::Result<_, _>>()?);
            }
            _ => {}
        }
        Ok(())
    }

    /// To be called once all records are in.
    pub fn sort(&mut self) {
        self.strings.as_chunks_mut::<2>().0.sort_unstable();
    }

    pub fn string(&self, id: u64) -> Option<String> {
        let strings = self.strings.as_chunks::<2>().0;
        let [_, place] = strings[strings.binary_search_by_key(&id, |&[id, _]| id).ok()?];
        Some(decode_modified_utf8(&self.text[(place >> 16) as usize..][..place as u16 as usize]).into_owned())
    }

    pub fn class_name(&self, class: u64) -> String {
        self.name(self.class_names.get(&class))
    }

    /// The ids of its frames, innermost first.
    pub fn trace(&self, serial: u32) -> &[u64] {
        self.traces.get(&serial).map_or(&[], Vec::as_slice)
    }

    /// The same for every frame of one method.
    pub fn method(&self, frame: u64) -> u64 {
        self.frames.get(&frame).map_or(0, |frame| frame.method ^ u64::from(frame.class_serial) << 48)
    }

    pub fn frame(&self, id: u64) -> Frame {
        let Some(frame) = self.frames.get(&id) else { return Frame::marker("[unknown]") };
        let [method, file] = [frame.method, frame.file].map(|id| self.string(id).unwrap_or_default());
        let function = format!("{}.{method}", self.name(self.serial_names.get(&frame.class_serial)));
        let kind = if frame.line == NATIVE_LINE { FrameKind::JavaNative } else { FrameKind::Java };
        Frame { kind, ..Frame::java(&function, &file, frame.line.max(0) as u32) }
    }

    fn name(&self, id: Option<&u64>) -> String {
        id.and_then(|&id| self.string(id)).map_or_else(|| "[unnamed]".to_owned(), |name| class_name(&name))
    }
}
