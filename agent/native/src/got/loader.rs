//! The dynamic loader's list of libraries.
//!
//! The loader holds a lock while it shows the list. That lock keeps each library mapped and puts all patching in one
//! order. Allocating under it could deadlock with an allocator that unwinds, so visitors must not allocate.

use std::ffi::{CStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::ops::ControlFlow;

use super::image::Image;

/// Changes whenever a library is loaded or unloaded.
pub fn generation() -> u64 {
    let mut count = 0;
    walk(&mut |image| {
        count = image.loads_and_unloads();
        ControlFlow::Break(())
    });
    count
}

/// A generation whose libraries are all fully relocated. A library joins the list before it is.
#[derive(Debug, Clone, Copy)]
pub struct Settled(u64);

impl Settled {
    /// Waits for any `dlopen` on another thread, so hold no lock that a library's constructor could need.
    pub fn wait() -> Self {
        let generation = generation();
        // SAFETY: `dladdr` only fills in the record. It is called because it takes the lock that `dlopen` holds.
        unsafe { libc::dladdr(Self::wait as *const c_void, MaybeUninit::uninit().as_mut_ptr()) };
        Self(generation)
    }

    pub fn generation(self) -> u64 {
        self.0
    }

    /// Shows every library, the program first. Gives `None`, having shown none, if the list has changed.
    pub fn visit(self, mut visitor: impl FnMut(&Image<'_>)) -> Option<()> {
        let mut is_current = true;
        walk(&mut |image| {
            is_current = image.loads_and_unloads() == self.0;
            is_current.then(|| visitor(image)).map_or(ControlFlow::Break(()), ControlFlow::Continue)
        });
        is_current.then_some(())
    }
}

/// The name of the exported function that holds an address, and how far into it the address lies.
///
/// It takes the lock that `dlopen` holds, and gives `None` if the list has changed since `settled`.
pub fn export_at(address: usize, settled: Settled) -> Option<(String, usize)> {
    const RTLD_DL_SYMENT: c_int = 1;
    let (mut info, mut symbol) = (MaybeUninit::<libc::Dl_info>::zeroed(), std::ptr::null::<libc::Elf64_Sym>());
    // SAFETY: `dladdr1` accepts any address, and zeroes are a valid record.
    let info = unsafe {
        libc::dladdr1(address as *const c_void, info.as_mut_ptr(), (&raw mut symbol).cast(), RTLD_DL_SYMENT);
        info.assume_init()
    };
    let mut name = Vec::with_capacity(1024);
    settled.visit(|image| {
        // SAFETY: the list is locked and unchanged, so the library's symbols and strings are still mapped.
        unsafe {
            // A program that is not position-independent lists its PLT entries as undefined symbols with addresses.
            if image.span().contains(&address) && symbol.as_ref().is_some_and(|symbol| symbol.st_shndx != 0) {
                name.extend(CStr::from_ptr(info.dli_sname).to_bytes().iter().take(name.capacity() - name.len()));
            }
        }
    });
    (!name.is_empty()).then(|| (String::from_utf8_lossy(&name).into_owned(), address - info.dli_saddr as usize))
}

type Visitor<'a> = &'a mut dyn FnMut(&Image<'_>) -> ControlFlow<()>;

fn walk(mut visitor: Visitor<'_>) {
    unsafe extern "C" fn step(info: *mut libc::dl_phdr_info, _size: usize, visitor: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid record, and the pointer that `walk` gave it.
        let (image, visitor) = unsafe { (Image::new(&*info), &mut *visitor.cast::<Visitor<'_>>()) };
        visitor(&image).is_break().into()
    }
    // SAFETY: the visitor outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut visitor).cast()) };
}
