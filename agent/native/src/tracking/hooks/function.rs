//! The functions that have hooks.

use std::ffi::CStr;

use super::binding::Hook;
use super::{blocks, look_ups, mappings};

/// Functions that take the same arguments and do the same share a variant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Malloc,
    Calloc,
    Memalign,
    PosixMemalign,
    Realloc,
    ReallocArray,
    Strdup,
    Strndup,
    New,
    Free,
    Mmap,
    Munmap,
    Mremap,
    Mprotect,
    Dlsym,
}

const FUNCTIONS: [(&CStr, Shape); 45] = [
    (c"malloc", Shape::Malloc),
    (c"valloc", Shape::Malloc),
    (c"pvalloc", Shape::Malloc),
    (c"calloc", Shape::Calloc),
    (c"memalign", Shape::Memalign),
    (c"aligned_alloc", Shape::Memalign),
    (c"posix_memalign", Shape::PosixMemalign),
    (c"realloc", Shape::Realloc),
    (c"reallocarray", Shape::ReallocArray),
    (c"strdup", Shape::Strdup),
    (c"__strdup", Shape::Strdup),
    (c"strndup", Shape::Strndup),
    (c"__strndup", Shape::Strndup),
    (c"free", Shape::Free),
    (c"cfree", Shape::Free),
    (c"free_sized", Shape::Free),
    (c"free_aligned_sized", Shape::Free),
    (c"dallocx", Shape::Free),
    (c"sdallocx", Shape::Free),
    // operator new and new[]: plain, nothrow, aligned, and both.
    (c"_Znwm", Shape::New),
    (c"_Znam", Shape::New),
    (c"_ZnwmRKSt9nothrow_t", Shape::New),
    (c"_ZnamRKSt9nothrow_t", Shape::New),
    (c"_ZnwmSt11align_val_t", Shape::New),
    (c"_ZnamSt11align_val_t", Shape::New),
    (c"_ZnwmSt11align_val_tRKSt9nothrow_t", Shape::New),
    (c"_ZnamSt11align_val_tRKSt9nothrow_t", Shape::New),
    // operator delete and delete[]: the same, and sized.
    (c"_ZdlPv", Shape::Free),
    (c"_ZdaPv", Shape::Free),
    (c"_ZdlPvm", Shape::Free),
    (c"_ZdaPvm", Shape::Free),
    (c"_ZdlPvRKSt9nothrow_t", Shape::Free),
    (c"_ZdaPvRKSt9nothrow_t", Shape::Free),
    (c"_ZdlPvSt11align_val_t", Shape::Free),
    (c"_ZdaPvSt11align_val_t", Shape::Free),
    (c"_ZdlPvmSt11align_val_t", Shape::Free),
    (c"_ZdaPvmSt11align_val_t", Shape::Free),
    (c"_ZdlPvSt11align_val_tRKSt9nothrow_t", Shape::Free),
    (c"_ZdaPvSt11align_val_tRKSt9nothrow_t", Shape::Free),
    (c"mmap", Shape::Mmap),
    (c"mmap64", Shape::Mmap),
    (c"munmap", Shape::Munmap),
    (c"mremap", Shape::Mremap),
    (c"mprotect", Shape::Mprotect),
    (c"dlsym", Shape::Dlsym),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Function(pub(super) u8);

impl Function {
    pub fn named(name: &CStr) -> Option<Self> {
        FUNCTIONS.iter().position(|(known, _)| *known == name).map(|index| Self(index as u8))
    }

    pub fn frees(self) -> bool {
        self.shape() == Shape::Free
    }

    pub(super) fn shape(self) -> Shape {
        FUNCTIONS[usize::from(self.0)].1
    }

    /// `None` for `mmap`, whose sixth argument leaves no register for the binding.
    pub(super) fn hook(self) -> Option<Hook> {
        Some(match self.shape() {
            Shape::Malloc => blocks::malloc,
            Shape::Calloc => blocks::calloc,
            Shape::Memalign => blocks::memalign,
            Shape::PosixMemalign => blocks::posix_memalign,
            Shape::Realloc => blocks::realloc,
            Shape::ReallocArray => blocks::reallocarray,
            Shape::Strdup => blocks::strdup,
            Shape::Strndup => blocks::strndup,
            Shape::New => blocks::new,
            Shape::Free => blocks::free,
            Shape::Mmap => return None,
            Shape::Munmap => mappings::munmap,
            Shape::Mremap => mappings::mremap,
            Shape::Mprotect => mappings::mprotect,
            Shape::Dlsym => look_ups::dlsym,
        })
    }
}
