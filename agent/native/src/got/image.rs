//! One library as the loader has laid it out in memory. Nothing here allocates.

use std::ffi::CStr;
use std::ops::Range;
use std::slice;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use libc::{Elf64_Phdr, Elf64_Rela, Elf64_Sym, dl_phdr_info};
use object::elf::{
    DT_JMPREL, DT_PLTRELSZ, DT_RELA, DT_RELACOUNT, DT_RELASZ, DT_STRTAB, DT_SYMTAB, DynamicTag, RelocationType,
};

use crate::arch::{self, page_bytes};

pub const HEAD_BYTES: usize = 1024;

/// A word that the loader fills with the address of a named function.
#[derive(Clone, Copy)]
pub struct GotEntry {
    pub address: usize,
    pub value: usize,
    pub kind: EntryKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    /// Only these can be bound lazily.
    Plt,
    Got,
    /// A variable of the library's own.
    Data,
}

/// Exists only while the loader's list is locked, which keeps the library mapped.
pub struct Image<'a>(&'a dl_phdr_info);

impl<'a> Image<'a> {
    /// # Safety
    /// `info` must come from `dl_iterate_phdr`, whose callback must not return while the image lives.
    pub unsafe fn new(info: &'a dl_phdr_info) -> Self {
        Self(info)
    }

    /// Empty for the program itself.
    pub fn path(&self) -> &'a [u8] {
        // SAFETY: the loader gives every object a terminated name.
        unsafe { CStr::from_ptr(self.0.dlpi_name) }.to_bytes()
    }

    /// What is added to an address in the file to give the address in memory.
    pub fn bias(&self) -> usize {
        self.0.dlpi_addr as usize
    }

    /// How many libraries the process has loaded and unloaded so far.
    pub fn loads_and_unloads(&self) -> u64 {
        self.0.dlpi_adds + self.0.dlpi_subs
    }

    pub fn span(&self) -> Range<usize> {
        let loaded = || self.segments(libc::PT_LOAD).map(|segment| self.place(segment));
        loaded().map(|range| range.start).min().unwrap_or(0)..loaded().map(|range| range.end).max().unwrap_or(0)
    }

    /// The start of the file, which holds its headers and its build id.
    pub fn head(&self) -> &'a [u8] {
        let is_head = |segment: &&Elf64_Phdr| segment.p_offset == 0 && segment.p_flags & !libc::PF_X == libc::PF_R;
        self.segments(libc::PT_LOAD).find(is_head).map_or(&[], |segment| {
            let bytes = (segment.p_filesz as usize).min(HEAD_BYTES);
            // SAFETY: the segment is readable, and at least this long.
            unsafe { slice::from_raw_parts(self.place(segment).start as *const u8, bytes) }
        })
    }

    /// Every entry that can be replaced, with its function's name.
    pub fn got_entries(&self) -> impl Iterator<Item = (&'a CStr, GotEntry)> {
        let (symbols, strings) = (self.pointer(DT_SYMTAB), self.pointer(DT_STRTAB));
        let relative_count = self.dynamic(DT_RELACOUNT).unwrap_or(0);
        let data = self.relocations(DT_RELA, DT_RELASZ).iter().skip(relative_count);
        data.chain(self.relocations(DT_JMPREL, DT_PLTRELSZ)).filter_map(move |relocation| {
            let kind = match RelocationType(relocation.r_info as u32) {
                arch::R_PLT => EntryKind::Plt,
                arch::R_GOT => EntryKind::Got,
                arch::R_DATA => EntryKind::Data,
                _ => return None,
            };
            let (address, symbol) = (self.bias().wrapping_add(relocation.r_offset as usize), relocation.r_info >> 32);
            if symbol == 0 || relocation.r_addend != 0 || !self.is_data_word(address) {
                return None;
            }
            // SAFETY: the loader has followed the same indices into the same tables, and the word is in a data segment.
            unsafe {
                let symbol = &*(symbols? as *const Elf64_Sym).add(symbol as usize);
                let name = CStr::from_ptr((strings? + symbol.st_name as usize) as *const _);
                Some((name, GotEntry { address, value: AtomicUsize::from_ptr(address as _).load(SeqCst), kind }))
            }
        })
    }

    /// Changes an entry to `new` unless it has changed, and leaves its page as protected as it was.
    /// Says whether it did.
    ///
    /// # Safety
    /// The library must be fully relocated, and `new` must be able to stand in for the old function for good.
    pub unsafe fn exchange(&self, GotEntry { address, value: old, .. }: GotEntry, new: usize) -> bool {
        if !self.is_data_word(address) {
            return false;
        }
        let page = (address & !(page_bytes() - 1)) as *mut libc::c_void;
        // Another profiler may have opened the page, and count on its staying open.
        let Some(is_sealed) = is_sealed(address) else { return false };
        // SAFETY: the word is aligned and in a data segment, which is never executable where RELRO seals it.
        unsafe {
            if is_sealed && libc::mprotect(page, page_bytes(), libc::PROT_READ | libc::PROT_WRITE) != 0 {
                return false;
            }
            let outcome = AtomicUsize::from_ptr(address as *mut usize).compare_exchange(old, new, SeqCst, SeqCst);
            if is_sealed {
                libc::mprotect(page, page_bytes(), libc::PROT_READ);
            }
            outcome.is_ok()
        }
    }

    fn is_data_word(&self, address: usize) -> bool {
        let holds = |segment: &Elf64_Phdr| segment.p_flags & libc::PF_W != 0 && self.place(segment).contains(&address);
        address.is_multiple_of(size_of::<usize>()) && self.segments(libc::PT_LOAD).any(holds)
    }

    fn segments(&self, kind: u32) -> impl Iterator<Item = &'a Elf64_Phdr> + use<'a> {
        // SAFETY: the loader gives the address and the number of the program headers.
        let headers = unsafe { slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        headers.iter().filter(move |header| header.p_type == kind)
    }

    fn place(&self, segment: &Elf64_Phdr) -> Range<usize> {
        let start = self.bias().wrapping_add(segment.p_vaddr as usize);
        start..start + segment.p_memsz as usize
    }

    fn dynamic(&self, tag: DynamicTag) -> Option<usize> {
        let section = self.place(self.segments(libc::PT_DYNAMIC).next()?);
        // SAFETY: the dynamic section is mapped, and is an array of tags and values.
        let entries = unsafe { slice::from_raw_parts(section.start as *const [i64; 2], section.len() / 16) };
        entries.iter().take_while(|entry| entry[0] != 0).find(|entry| entry[0] == tag.0).map(|entry| entry[1] as usize)
    }

    /// The loader adds the bias to these entries, except where the section is read-only.
    fn pointer(&self, tag: DynamicTag) -> Option<usize> {
        let (value, span) = (self.dynamic(tag)?, self.span());
        [value, value.wrapping_add(self.bias())].into_iter().find(|address| span.contains(address))
    }

    fn relocations(&self, table_tag: DynamicTag, size_tag: DynamicTag) -> &'a [Elf64_Rela] {
        let Some((table, bytes)) = self.pointer(table_tag).zip(self.dynamic(size_tag)) else { return &[] };
        // SAFETY: the dynamic section gives the table's place and size.
        unsafe { slice::from_raw_parts(table as *const Elf64_Rela, bytes / size_of::<Elf64_Rela>()) }
    }
}

/// Has the kernel add zero to the word, which fails, with no signal, where the page is read-only.
/// `None` if it fails for another reason.
fn is_sealed(address: usize) -> Option<bool> {
    let unwatched = 0u32;
    let add_zero = libc::FUTEX_OP(libc::FUTEX_OP_ADD, 0, libc::FUTEX_OP_CMP_EQ, 0);
    let operation = libc::FUTEX_WAKE_OP | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: the addition is atomic and changes nothing, and nobody waits on either word.
    if unsafe { libc::syscall(libc::SYS_futex, &raw const unwatched, operation, 0, 0, address, add_zero) } >= 0 {
        return Some(false);
    }
    (std::io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT)).then_some(true)
}
