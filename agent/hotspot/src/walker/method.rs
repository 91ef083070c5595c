//! The names and the line of a place in a Java method, read from its class's metadata.

use heapmon_model::names::{class_name, decode_modified_utf8};
use heapmon_model::profile::{Frame, FrameKind};

use super::stream::Encoding;
use crate::exports::{Exports, Unsupported};
use crate::lines::line_at;
use crate::memory::{IntField, WORD, follow, read, slice};
use crate::probe::{follow_if_readable, is_readable};
use crate::quirks::Quirks;

const ACC_NATIVE: u32 = 0x100;
const CONSTANT_UTF8: u8 = 1;

/// A place in a method, with names as the class file spells them.
#[derive(Hash)]
pub struct Location<'a> {
    /// An internal name such as `java/util/List`, or a signature such as `Ljava/util/List;`.
    pub class: &'a [u8],
    pub method: &'a [u8],
    /// Empty when unknown.
    pub file: &'a [u8],
    /// Zero when unknown.
    pub line: u32,
    pub is_native: bool,
}

impl Location<'_> {
    pub fn to_frame(&self) -> Frame {
        let [class, method, file] = [self.class, self.method, self.file].map(decode_modified_utf8);
        let frame = Frame::java(&format!("{}.{method}", class_name(&class)), &file, self.line);
        Frame { kind: if self.is_native { FrameKind::JavaNative } else { FrameKind::Java }, ..frame }
    }
}

/// From JDK 15 each version of a redefined class has a source file of its own.
enum SourceFileIndex {
    InPool(usize),
    InClass(usize),
}

pub struct Methods {
    const_method: usize,
    access_flags: IntField,
    const_method_bytes: usize,
    const_method_words: usize,
    const_method_flags: IntField,
    has_line_table: u32,
    code_size: usize,
    name_index: usize,
    pool: usize,
    pool_header_bytes: usize,
    pool_length: usize,
    pool_tags: usize,
    tags_data: usize,
    pool_class: usize,
    source_file_index: SourceFileIndex,
    class_name: usize,
    class_pool: usize,
    symbol_length: usize,
    symbol_text: usize,
    encoding: Encoding,
    is_known: bool,
}

impl Methods {
    pub fn new(exports: Exports) -> Result<Self, Unsupported> {
        let line_table_flag = ["ConstMethodFlags::_misc_has_linenumber_table", "ConstMethod::_has_linenumber_table"];
        Ok(Self {
            const_method: exports.offset(&["Method::_constMethod"])?,
            access_flags: exports.int_field(&["Method::_access_flags"])?,
            const_method_bytes: exports.type_size("ConstMethod")?,
            const_method_words: exports.offset(&["ConstMethod::_constMethod_size"])?,
            const_method_flags: exports.int_field(&["ConstMethod::_flags._flags", "ConstMethod::_flags"])?,
            has_line_table: exports.constant(&line_table_flag)? as u32,
            code_size: exports.offset(&["ConstMethod::_code_size"])?,
            name_index: exports.offset(&["ConstMethod::_name_index"])?,
            pool: exports.offset(&["ConstMethod::_constants"])?,
            pool_header_bytes: exports.type_size("ConstantPool")?,
            pool_length: exports.offset(&["ConstantPool::_length"])?,
            pool_tags: exports.offset(&["ConstantPool::_tags"])?,
            tags_data: exports.offset(&["Array<u1>::_data"])?,
            pool_class: exports.offset(&["ConstantPool::_pool_holder"])?,
            source_file_index: match exports.offset(&["ConstantPool::_source_file_name_index"]) {
                Ok(offset) => SourceFileIndex::InPool(offset),
                Err(_) => SourceFileIndex::InClass(exports.offset(&["InstanceKlass::_source_file_name_index"])?),
            },
            class_name: exports.offset(&["Klass::_name"])?,
            class_pool: exports.offset(&["InstanceKlass::_constants"])?,
            // From JDK 12 to 14 it is the high half of another field.
            symbol_length: match exports.offset(&["Symbol::_length_and_refcount"]) {
                Ok(offset) => offset + size_of::<u16>(),
                Err(_) => exports.offset(&["Symbol::_length"])?,
            },
            symbol_text: exports.offset(&["Symbol::_body"])?,
            encoding: Encoding::new(Quirks::get().has_biased_streams),
            is_known: Quirks::get().is_known,
        })
    }

    /// # Safety
    /// `method` must come from a frame of the calling thread that stays for as long as the result is used. That keeps
    /// the method's class loaded, and its own constant pool allocated even if the class is redefined.
    pub unsafe fn at(&self, method: usize) -> Option<Method<'_>> {
        (self.is_known || self.is_method(method) == Some(true)).then_some(())?;
        let aligned = |address: usize| (address != 0 && address.is_multiple_of(WORD)).then_some(address);
        // SAFETY: the caller's promise.
        unsafe {
            let body = aligned(read(aligned(method)? + self.const_method))?;
            let pool = aligned(read(body + self.pool))?;
            let class = aligned(read(pool + self.pool_class))?;
            Some(Method {
                layout: self,
                body,
                pool,
                class,
                is_native: self.access_flags.read(method) & ACC_NATIVE != 0,
            })
        }
    }

    /// On a release that is not known, a frame's slot may hold anything. A method leads to a class that is its own pool's.
    fn is_method(&self, address: usize) -> Option<bool> {
        let field = |object: usize, offset| follow_if_readable(object.wrapping_add(offset));
        let body = field(address, self.const_method)?;
        let class = field(field(body, self.pool)?, self.pool_class)?;
        (field(field(class, self.class_pool)?, self.pool_class)? == class).then_some(())?;
        is_readable(body..body + self.const_method_bytes).then_some(())?;
        // SAFETY: the header is readable, and is aligned as its pointer to the pool is.
        let words = unsafe { read::<u32>(body + self.const_method_words) };
        Some(is_readable(body..body + words as usize * WORD))
    }
}

/// A method that the calling thread is running.
pub struct Method<'a> {
    layout: &'a Methods,
    /// Its `ConstMethod`: a header, the bytecodes, the line table, and other tables.
    body: usize,
    pool: usize,
    class: usize,
    pub is_native: bool,
}

impl<'a> Method<'a> {
    /// The index of the bytecode at an address, if it is one of this method's.
    pub fn bci_of(&self, bytecode: usize) -> Option<u32> {
        let bci = bytecode.wrapping_sub(self.body + self.layout.const_method_bytes);
        if self.is_native { Some(0) } else { u32::try_from(bci).ok() }
    }

    /// Whether its class has been redefined since it was called.
    pub fn is_superseded(&self) -> bool {
        // SAFETY: the class is loaded.
        self.pool != unsafe { read::<usize>(self.class + self.layout.class_pool) }
    }

    pub fn location(&self, bci: u32) -> Option<Location<'a>> {
        let layout = self.layout;
        let file_index = match layout.source_file_index {
            SourceFileIndex::InPool(offset) => self.pool + offset,
            SourceFileIndex::InClass(offset) => self.class + offset,
        };
        // SAFETY: the method, its pool and its class are alive, and the class holds a reference to its name.
        unsafe {
            Some(Location {
                class: self.symbol(follow(self.class + layout.class_name)?),
                method: self.constant_text(read(self.body + layout.name_index))?,
                file: self.constant_text(read(file_index)).unwrap_or_default(),
                line: if self.is_native { 0 } else { self.line(bci)? },
                is_native: self.is_native,
            })
        }
    }

    fn line(&self, bci: u32) -> Option<u32> {
        let layout = self.layout;
        // SAFETY: the method is alive. What follows its bytecodes does not change, up to the size that it records.
        unsafe {
            let code_size = Some(read::<u16>(self.body + layout.code_size)).filter(|&size| bci < size.into())?;
            if layout.const_method_flags.read(self.body) & layout.has_line_table == 0 {
                return Some(0);
            }
            let start = self.body + layout.const_method_bytes + usize::from(code_size);
            let end = self.body + read::<u32>(self.body + layout.const_method_words) as usize * WORD;
            Some(line_at(layout.encoding.stream(slice(start..end)).line_rows(), bci))
        }
    }

    fn constant_text(&self, index: u16) -> Option<&'a [u8]> {
        let (layout, index) = (self.layout, usize::from(index));
        // SAFETY: the pool is alive and has a tag and a word for each entry. A text entry holds a reference to a symbol.
        unsafe {
            let tags = follow(self.pool + layout.pool_tags)? + layout.tags_data;
            if index >= read::<u32>(self.pool + layout.pool_length) as usize
                || read::<u8>(tags + index) != CONSTANT_UTF8
            {
                return None;
            }
            Some(self.symbol(follow(self.pool + layout.pool_header_bytes + index * WORD)?))
        }
    }

    /// # Safety
    /// `symbol` must be a `Symbol` that this method's class or pool refers to.
    unsafe fn symbol(&self, symbol: usize) -> &'a [u8] {
        let text = symbol + self.layout.symbol_text;
        // SAFETY: the caller's promise. A symbol's text never changes.
        unsafe { slice(text..text + usize::from(read::<u16>(symbol + self.layout.symbol_length))) }
    }
}
