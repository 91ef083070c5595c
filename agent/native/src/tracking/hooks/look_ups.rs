//! The hook of `dlsym`. `dlopen` has none, as it searches by its return address for `$ORIGIN` and `RUNPATH`.

use std::arch::naked_asm;
use std::ffi::{CStr, c_char, c_void};

use super::binding::{Binding, Target};
use super::function::{Function, Shape};
use super::gate;
use crate::tracking::imports;
use crate::tracking::tables::PATCHING_HEADROOM_BYTES;

/// Unless [`intercept`] has the answer, it ends in a jump: `RTLD_NEXT` and `RTLD_DEFAULT` go by the return address.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn dlsym(_: usize, _: usize, _: usize, _: usize, _: usize, _: &Binding) -> usize {
    naked_asm!(
        ".cfi_startproc",
        "push rdi",
        ".cfi_adjust_cfa_offset 8",
        "push rsi",
        ".cfi_adjust_cfa_offset 8",
        "push r9",
        ".cfi_adjust_cfa_offset 8",
        "mov rdx, r9",
        "call {intercept}",
        "pop r9",
        ".cfi_adjust_cfa_offset -8",
        "pop rsi",
        ".cfi_adjust_cfa_offset -8",
        "pop rdi",
        ".cfi_adjust_cfa_offset -8",
        "test rax, rax",
        "jz 2f",
        "ret",
        "2:",
        "jmp [r9 + {real}]",
        ".cfi_endproc",
        intercept = sym intercept,
        real = const Binding::REAL_OFFSET,
    )
}

/// Patches new libraries before the program can find their functions. Gives a hook in place of `malloc` or its kin,
/// which is how Java's foreign calls and JNA reach them, and otherwise zero.
unsafe extern "C" fn intercept(handle: *mut c_void, name: *const c_char, to: &Binding) -> usize {
    // If it fails, the tracker's next tick tries again.
    gate::enter(|tables| {
        (imports::is_stale() && tables.check_headroom(PATCHING_HEADROOM_BYTES)).then(imports::patch_all)
    });
    if [libc::RTLD_DEFAULT, libc::RTLD_NEXT].contains(&handle) {
        return 0;
    }
    // SAFETY: the real function reads the same terminated name.
    let function = Function::named(unsafe { CStr::from_ptr(name) });
    let Some(function) = function.filter(|function| function.shape() != Shape::Dlsym) else { return 0 };
    // SAFETY: the arguments are the program's. With a handle, the answer is the same for every caller.
    let real = unsafe { to.call(handle.addr(), name.addr(), 0, 0, 0) };
    if real == 0 {
        return 0;
    }
    let binding = gate::enter(|_| Binding::obtain(imports::FOREIGN_CALLS, function, Target::Bound(real)));
    binding.flatten().map_or(real, Binding::thunk)
}
