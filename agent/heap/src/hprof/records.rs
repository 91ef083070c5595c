//! The records inside a heap dump segment.

use super::cursor::{Cursor, Stop};
use crate::error::Error;

/// The type of a field or of an array's elements.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Reference,
    /// An index into [`Type::PRIMITIVES`].
    Primitive(u8),
}

impl Type {
    /// Names and sizes, in the order of their codes.
    pub const PRIMITIVES: [(&str, usize); 8] =
        [("boolean", 1), ("char", 2), ("float", 4), ("double", 8), ("byte", 1), ("short", 2), ("int", 4), ("long", 8)];

    #[inline]
    pub fn bytes(self, reference_bytes: usize) -> usize {
        match self {
            Self::Reference => reference_bytes,
            Self::Primitive(index) => Self::PRIMITIVES[usize::from(index)].1,
        }
    }

    #[inline(always)]
    fn read(cursor: &mut Cursor) -> Result<Self, Stop> {
        match cursor.u8()? {
            2 => Ok(Self::Reference),
            code @ 4..=11 => Ok(Self::Primitive(code - 4)),
            _ => Err(Stop::Unreadable),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RootKind {
    Class,
    Thread,
    Local,
    JniGlobal,
    Monitor,
    Jvm,
}

#[derive(Debug, Clone, Copy)]
pub struct RootRecord {
    pub kind: RootKind,
    pub id: u64,
    /// The serial number of a thread, or of a local variable's.
    pub thread: u32,
    /// A thread's stack trace, a local variable's frame, or the address of a JNI global reference.
    pub detail: u64,
    /// Where `id` is in the file.
    pub offset: u64,
}

#[derive(Debug, Default)]
pub struct ClassDump {
    pub id: u64,
    pub superclass: u64,
    pub loader: u64,
    pub signers: u64,
    pub protection_domain: u64,
    /// Name, type and, for a reference, its value.
    pub statics: Vec<(u64, Type, u64)>,
    /// Names and types, without those of the superclass.
    pub fields: Vec<(u64, Type)>,
}

/// The fields or elements of an object follow it, and are known to lie within the span. The caller reads or skips them.
pub enum Record {
    Root(Box<RootRecord>),
    Class(Box<ClassDump>),
    Instance { id: u64, class: u64, bytes: u32 },
    ObjectArray { id: u64, class: u64, length: u32 },
    PrimitiveArray { id: u64, primitive: u8, length: u32, bytes: u64 },
    Other,
}

impl Record {
    #[inline(always)]
    pub fn read(cursor: &mut Cursor) -> Result<Self, Stop> {
        match cursor.u8()? {
            0x21 => {
                let (id, _trace, class, bytes) = (cursor.id()?, cursor.skip(4)?, cursor.id()?, cursor.u32()?);
                if u64::from(bytes) > cursor.left() {
                    return Err(Stop::Unreadable);
                }
                Ok(Self::Instance { id, class, bytes })
            }
            0x22 => {
                let (id, _trace, length, class) = (cursor.id()?, cursor.skip(4)?, cursor.u32()?, cursor.id()?);
                array_bytes(cursor, length, cursor.id_bytes).map(|_| Self::ObjectArray { id, class, length })
            }
            // Android may leave the elements out.
            tag @ (0x23 | 0xc3) => {
                let (id, _trace, length, element) = (cursor.id()?, cursor.skip(4)?, cursor.u32()?, Type::read(cursor)?);
                let Type::Primitive(primitive) = element else { return Err(Stop::Unreadable) };
                let bytes = if tag == 0x23 { array_bytes(cursor, length, element.bytes(0))? } else { 0 };
                Ok(Self::PrimitiveArray { id, primitive, length, bytes })
            }
            0x20 => read_class(cursor).map(|class| Self::Class(Box::new(class))),
            // Android's name for a part of the heap.
            0xfe => cursor.skip(4 + cursor.id_bytes as u64).map(|()| Self::Other),
            tag => read_root(tag, cursor).map(|root| Self::Root(Box::new(root))),
        }
    }
}

#[inline(always)]
fn array_bytes(cursor: &Cursor, length: u32, element_bytes: usize) -> Result<u64, Stop> {
    let bytes = u64::from(length) * element_bytes as u64;
    if bytes <= cursor.left() { Ok(bytes) } else { Err(overrun(cursor, length, bytes)) }
}

/// An array may run past the end of a file that was cut, but not past the end of a whole segment and of the file too.
#[cold]
fn overrun(cursor: &Cursor, length: u32, bytes: u64) -> Stop {
    if bytes > cursor.file_bytes() && cursor.end < cursor.file_bytes() {
        let claim = format!("the array at byte {} claims {length} elements", cursor.position);
        return Error::Absurd(claim).into();
    }
    Stop::Unreadable
}

fn read_root(tag: u8, cursor: &mut Cursor) -> Result<RootRecord, Stop> {
    let (offset, id) = (cursor.position, cursor.id()?);
    let (kind, thread, detail) = match tag {
        0x01 => (RootKind::JniGlobal, 0, cursor.id()?),
        0x02 | 0x03 => (RootKind::Local, cursor.u32()?, cursor.u32()?.into()),
        0x04 | 0x06 => (RootKind::Local, cursor.u32()?, u64::MAX),
        0x05 => (RootKind::Class, 0, 0),
        0x07 => (RootKind::Monitor, 0, 0),
        0x08 => (RootKind::Thread, cursor.u32()?, cursor.u32()?.into()),
        // All but the last are Android's.
        0x8e => (RootKind::Monitor, cursor.u32()?, cursor.u32()?.into()),
        0x89..=0x8d | 0x90 | 0xff => (RootKind::Jvm, 0, 0),
        _ => return Err(Stop::Unreadable),
    };
    Ok(RootRecord { kind, id, thread, detail, offset })
}

fn read_class(cursor: &mut Cursor) -> Result<ClassDump, Stop> {
    let (id, _trace, superclass, loader) = (cursor.id()?, cursor.u32()?, cursor.id()?, cursor.id()?);
    let (signers, protection_domain) = (cursor.id()?, cursor.id()?);
    let mut class = ClassDump { id, superclass, loader, signers, protection_domain, ..ClassDump::default() };
    cursor.skip(2 * cursor.id_bytes as u64 + 4)?;
    let typed_value = |cursor: &mut Cursor| match Type::read(cursor)? {
        Type::Reference => Ok((Type::Reference, cursor.id()?)),
        primitive => cursor.skip(primitive.bytes(0) as u64).map(|()| (primitive, 0)),
    };
    for _constant in 0..cursor.u16()? {
        cursor.skip(2)?;
        typed_value(cursor)?;
    }
    for _ in 0..cursor.u16()? {
        let (name, (kind, value)) = (cursor.id()?, typed_value(cursor)?);
        class.statics.push((name, kind, value));
    }
    for _ in 0..cursor.u16()? {
        class.fields.push((cursor.id()?, Type::read(cursor)?));
    }
    Ok(class)
}
