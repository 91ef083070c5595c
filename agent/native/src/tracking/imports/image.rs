//! One library as the loader has laid it out in memory. Nothing here allocates.

use std::ffi::CStr;
use std::ops::Range;
use std::slice;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use libc::{Elf64_Phdr, Elf64_Sym, dl_phdr_info};

use crate::tracking::PAGE_BYTES;

pub const HEAD_BYTES: usize = 1024;

const DT_PLTRELSZ: u64 = 2;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_JMPREL: u64 = 23;
const DT_RELACOUNT: u64 = 0x6fff_fff9;

const R_X86_64_64: u32 = 1;
const R_X86_64_GLOB_DAT: u32 = 6;
const R_X86_64_JUMP_SLOT: u32 = 7;

#[repr(C)]
struct Relocation {
    offset: u64,
    kind: u32,
    symbol: u32,
    addend: i64,
}

/// A word that the loader fills with the address of a named function.
pub struct Import<'a> {
    pub name: &'a CStr,
    pub address: usize,
    pub value: usize,
    /// Only such an import can be bound lazily.
    pub is_in_plt: bool,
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

    /// Every import that can be replaced: those called through the PLT, through the GOT, and through data.
    pub fn imports(&self) -> impl Iterator<Item = Import<'a>> {
        let (symbols, strings) = (self.pointer(DT_SYMTAB), self.pointer(DT_STRTAB));
        let relative_count = self.dynamic(DT_RELACOUNT).unwrap_or(0);
        let data = self.relocations(DT_RELA, DT_RELASZ).iter().skip(relative_count);
        data.chain(self.relocations(DT_JMPREL, DT_PLTRELSZ)).filter_map(move |relocation| {
            let address = self.bias().wrapping_add(relocation.offset as usize);
            let is_pointer = matches!(relocation.kind, R_X86_64_64 | R_X86_64_GLOB_DAT | R_X86_64_JUMP_SLOT);
            if !is_pointer || relocation.symbol == 0 || relocation.addend != 0 || !self.is_data_word(address) {
                return None;
            }
            // SAFETY: the loader has followed the same indices into the same tables, and the word is in a data segment.
            unsafe {
                let symbol = &*(symbols? as *const Elf64_Sym).add(relocation.symbol as usize);
                let name = CStr::from_ptr((strings? + symbol.st_name as usize) as *const _);
                let value = AtomicUsize::from_ptr(address as *mut usize).load(SeqCst);
                Some(Import { name, address, value, is_in_plt: relocation.kind == R_X86_64_JUMP_SLOT })
            }
        })
    }

    /// Changes an import from `old` to `new`, and leaves its page as protected as it was. Says whether it did.
    ///
    /// # Safety
    /// The library must be fully relocated, and `new` must be able to stand in for `old` for good.
    pub unsafe fn exchange(&self, address: usize, old: usize, new: usize) -> bool {
        if !self.is_data_word(address) {
            return false;
        }
        let page = (address & !(PAGE_BYTES - 1)) as *mut libc::c_void;
        // Another profiler may have opened the page, and count on its staying open.
        let Some(is_sealed) = is_sealed(address) else { return false };
        // SAFETY: the word is aligned and in a data segment, which is never executable where RELRO seals it.
        unsafe {
            if is_sealed && libc::mprotect(page, PAGE_BYTES, libc::PROT_READ | libc::PROT_WRITE) != 0 {
                return false;
            }
            let outcome = AtomicUsize::from_ptr(address as *mut usize).compare_exchange(old, new, SeqCst, SeqCst);
            if is_sealed {
                libc::mprotect(page, PAGE_BYTES, libc::PROT_READ);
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

    fn dynamic(&self, tag: u64) -> Option<usize> {
        let section = self.place(self.segments(libc::PT_DYNAMIC).next()?);
        // SAFETY: the dynamic section is mapped, and is an array of tags and values.
        let entries = unsafe { slice::from_raw_parts(section.start as *const [u64; 2], section.len() / 16) };
        entries.iter().take_while(|entry| entry[0] != 0).find(|entry| entry[0] == tag).map(|entry| entry[1] as usize)
    }

    /// The loader adds the bias to these entries, except where the section is read-only.
    fn pointer(&self, tag: u64) -> Option<usize> {
        let (value, span) = (self.dynamic(tag)?, self.span());
        [value, value.wrapping_add(self.bias())].into_iter().find(|address| span.contains(address))
    }

    fn relocations(&self, table_tag: u64, size_tag: u64) -> &'a [Relocation] {
        let Some((table, bytes)) = self.pointer(table_tag).zip(self.dynamic(size_tag)) else { return &[] };
        // SAFETY: the dynamic section gives the table's place and size.
        unsafe { slice::from_raw_parts(table as *const Relocation, bytes / size_of::<Relocation>()) }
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
