//! arm64 under the AAPCS. The file of x86-64 says what each item is for.

use std::cell::UnsafeCell;

pub use object::elf::{R_AARCH64_ABS64 as R_DATA, R_AARCH64_GLOB_DAT as R_GOT, R_AARCH64_JUMP_SLOT as R_PLT};

pub const THUNK_BYTES: usize = 16;
pub type ThreadBlock = [u64; 5];

/// 4, 16 or 64 KiB, as the kernel was built.
pub fn page_bytes() -> usize {
    // SAFETY: it takes no pointer, and for this name it only reads a variable of the loader's.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The binding goes in the seventh argument's register, for `lazy_entry_target`.
///
/// # Safety
/// The arguments must be those that the program passed, and `binding` must be the one whose thunk it called.
#[inline(always)]
pub unsafe fn call(function: usize, [a, b, c, d, e, f]: [usize; 6], binding: usize) -> usize {
    type Function = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize, usize) -> usize;
    // SAFETY: this is the call that the program made.
    unsafe { std::mem::transmute::<usize, Function>(function)(a, b, c, d, e, f, binding) }
}

/// Rust itself uses a TLS descriptor here.
#[inline(always)]
pub fn thread_block() -> *mut ThreadBlock {
    thread_local!(static BLOCK: UnsafeCell<ThreadBlock> = const { UnsafeCell::new([0; size_of::<ThreadBlock>() / 8]) });
    BLOCK.with(UnsafeCell::get)
}

/// The caller has read its GOT entry with a plain load, and a branch orders nothing. Without the barrier the binding
/// could be read as it was before the entry was patched.
macro_rules! thunks {
    ($bindings:path, $count:expr, $binding_bytes:expr) => {
        std::arch::global_asm!(
            ".pushsection .text.heapmon_thunks,\"ax\",@progbits",
            ".balign {thunk_bytes}",
            ".globl heapmon_thunks",
            ".hidden heapmon_thunks",
            "heapmon_thunks:",
            ".cfi_startproc",
            ".set heapmon_binding_offset, 0",
            ".rept {count}",
            "mov x6, x5",
            "adrp x5, {bindings}+heapmon_binding_offset",
            "add x5, x5, :lo12:{bindings}+heapmon_binding_offset",
            "b 2f",
            ".set heapmon_binding_offset, heapmon_binding_offset + {binding_bytes}",
            ".endr",
            "2: dmb ishld",
            "ldar x16, [x5]",
            "br x16",
            ".cfi_endproc",
            ".popsection",
            count = const $count,
            thunk_bytes = const THUNK_BYTES,
            binding_bytes = const $binding_bytes,
            bindings = sym $bindings,
        );
    };
}

/// The thunk has set it aside in the very register of a seventh argument.
macro_rules! with_seventh_argument {
    ($name:ident, $function:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(".cfi_startproc", "b {function}", ".cfi_endproc", function = sym $function)
        }
    };
}

macro_rules! intercept_or_jump {
    ($name:ident, $intercept:path, $real_offset:expr) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "stp x29, x30, [sp, #-48]!",
                ".cfi_def_cfa_offset 48; .cfi_offset x29, -48; .cfi_offset x30, -40",
                "mov x29, sp",
                "stp x0, x1, [sp, #16]",
                "str x5, [sp, #32]",
                "mov x2, x5",
                "bl {intercept}",
                "ldp x2, x1, [sp, #16]",
                "ldr x5, [sp, #32]",
                "ldp x29, x30, [sp], #48",
                ".cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30",
                "cbz x0, 2f",
                "ret",
                "2: mov x0, x2",
                "ldr x16, [x5, #{real}]",
                "br x16",
                ".cfi_endproc",
                intercept = sym $intercept,
                real = const $real_offset,
            )
        }
    };
}

/// All lazy entries of a library hold one stub, which expects the address of the entry in x16.
macro_rules! lazy_entry_target {
    ($name:ident, $stub_offset:expr, $entry_offset:expr) => {
        fn $name(_stub: usize) -> usize {
            #[unsafe(naked)]
            unsafe extern "C" fn enter_stub() {
                std::arch::naked_asm!(
                    ".cfi_startproc",
                    "ldr x16, [x6, #{entry}]",
                    "ldr x17, [x6, #{stub}]",
                    "br x17",
                    ".cfi_endproc",
                    entry = const $entry_offset,
                    stub = const $stub_offset,
                )
            }
            enter_stub as *const () as usize
        }
    };
}

pub(crate) use {intercept_or_jump, lazy_entry_target, thunks, with_seventh_argument};
