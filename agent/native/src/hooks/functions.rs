//! Which function gets which hook.

use std::ffi::CStr;

use super::binding::Hook;
use super::{blocks, mappings};

/// How the mangled names of `operator new` and `operator delete` end: plain, nothrow, aligned, and both.
const OPERATOR_FORMS: [&[u8]; 4] = [b"", b"RKSt9nothrow_t", b"St11align_val_t", b"St11align_val_tRKSt9nothrow_t"];

pub fn hook_for(name: &CStr) -> Option<Hook> {
    Some(Hook::Direct(match name.to_bytes() {
        b"malloc" | b"valloc" | b"pvalloc" => blocks::malloc,
        b"calloc" => blocks::calloc,
        b"memalign" | b"aligned_alloc" => blocks::memalign,
        b"posix_memalign" => blocks::posix_memalign,
        b"realloc" => blocks::realloc,
        b"reallocarray" => blocks::reallocarray,
        b"strdup" | b"__strdup" => blocks::strdup,
        b"strndup" | b"__strndup" => blocks::strndup,
        [b'_', b'Z', b'n', b'w' | b'a', b'm', form @ ..] if OPERATOR_FORMS.contains(&form) => blocks::new,
        b"mmap" | b"mmap64" => return Some(Hook::SixArguments(mappings::mmap)),
        b"munmap" => mappings::munmap,
        b"mremap" => mappings::mremap,
        b"mprotect" => mappings::mprotect,
        _ if frees(name) => blocks::free,
        _ => return None,
    }))
}

pub fn frees(name: &CStr) -> bool {
    match name.to_bytes() {
        b"free" | b"cfree" | b"free_sized" | b"free_aligned_sized" | b"dallocx" | b"sdallocx" => true,
        // A sized `operator delete` has an `m` first.
        [b'_', b'Z', b'd', b'l' | b'a', b'P', b'v', form @ ..] => {
            OPERATOR_FORMS.contains(&form.strip_prefix(b"m").unwrap_or(form))
        }
        _ => false,
    }
}
