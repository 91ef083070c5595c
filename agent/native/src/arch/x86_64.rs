//! x86-64 under the System V ABI. What must name a caller's symbol is a macro.

use std::arch::{asm, global_asm};

pub use object::elf::{R_X86_64_64 as R_DATA, R_X86_64_GLOB_DAT as R_GOT, R_X86_64_JUMP_SLOT as R_PLT};

pub const THUNK_BYTES: usize = 16;
pub type ThreadBlock = [u64; 5];

global_asm!(
    ".pushsection .tbss.heapmon_thread,\"awT\",@nobits",
    ".balign 8",
    ".globl heapmon_thread",
    ".hidden heapmon_thread",
    ".type heapmon_thread,@tls_object",
    "heapmon_thread:",
    ".zero {bytes}",
    ".popsection",
    bytes = const size_of::<ThreadBlock>(),
);

pub const fn page_bytes() -> usize {
    4096
}

/// Calls a hooked function, or what `lazy_entry_target` has given for it. A function ignores the registers that it has
/// no use for.
///
/// # Safety
/// The arguments must be those that the program passed, and `_binding` must be the one whose thunk it called.
#[inline(always)]
pub unsafe fn call(function: usize, [a, b, c, d, e, f]: [usize; 6], _binding: usize) -> usize {
    type Function = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize) -> usize;
    // SAFETY: this is the call that the program made.
    unsafe { std::mem::transmute::<usize, Function>(function)(a, b, c, d, e, f) }
}

/// This thread's own block, at first all zeroes.
///
/// It is found through a TLS descriptor. That is several times cheaper than the `__tls_get_addr` that Rust would call,
/// and unlike initial-exec TLS it cannot make the loading of this or a later library fail.
#[inline(always)]
pub fn thread_block() -> *mut ThreadBlock {
    let block;
    // SAFETY: this is the ABI's sequence. It keeps all general registers but rax; older loaders keep no vector one.
    unsafe {
        asm!(
            "lea heapmon_thread@tlsdesc(%rip), %rax",
            "call *heapmon_thread@tlscall(%rax)",
            "add %fs:0, %rax",
            out("rax") block,
            out("xmm0") _, out("xmm1") _, out("xmm2") _, out("xmm3") _,
            out("xmm4") _, out("xmm5") _, out("xmm6") _, out("xmm7") _,
            out("xmm8") _, out("xmm9") _, out("xmm10") _, out("xmm11") _,
            out("xmm12") _, out("xmm13") _, out("xmm14") _, out("xmm15") _,
            options(att_syntax),
        );
    }
    block
}

/// Defines `heapmon_thunks`: a thunk for each binding. It sets the sixth argument aside, puts its binding in that
/// argument's place, and jumps to the binding's first word.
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
            "mov %r9, %r11",
            "lea {bindings}+heapmon_binding_offset(%rip), %r9",
            "jmp *(%r9)",
            ".balign {thunk_bytes}, 0xcc",
            ".set heapmon_binding_offset, heapmon_binding_offset + {binding_bytes}",
            ".endr",
            ".cfi_endproc",
            ".popsection",
            count = const $count,
            thunk_bytes = const THUNK_BYTES,
            binding_bytes = const $binding_bytes,
            bindings = sym $bindings,
            options(att_syntax),
        );
    };
}

/// Defines a target for a thunk. It calls `$function` with the argument that was set aside as a seventh.
macro_rules! with_seventh_argument {
    ($name:ident, $function:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "push r11; .cfi_adjust_cfa_offset 8",
                "call {function}",
                "pop r11; .cfi_adjust_cfa_offset -8",
                "ret",
                ".cfi_endproc",
                function = sym $function,
            )
        }
    };
}

/// Defines a target for a thunk. It returns `$intercept(first, second, binding)`, unless that is zero. Then it jumps to
/// the function at `$real_offset` in the binding, which so sees the program's own return address.
macro_rules! intercept_or_jump {
    ($name:ident, $intercept:path, $real_offset:expr) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "push rdi; .cfi_adjust_cfa_offset 8",
                "push rsi; .cfi_adjust_cfa_offset 8",
                "push r9; .cfi_adjust_cfa_offset 8",
                "mov rdx, r9",
                "call {intercept}",
                "pop r9; .cfi_adjust_cfa_offset -8",
                "pop rsi; .cfi_adjust_cfa_offset -8",
                "pop rdi; .cfi_adjust_cfa_offset -8",
                "test rax, rax",
                "jz 2f",
                "ret",
                "2: jmp [r9 + {real}]",
                ".cfi_endproc",
                intercept = sym $intercept,
                real = const $real_offset,
            )
        }
    };
}

/// Defines what to `call` for an entry that still holds this stub of the PLT. Here each entry has a stub of its own.
macro_rules! lazy_entry_target {
    ($name:ident, $stub_offset:expr, $entry_offset:expr) => {
        fn $name(stub: usize) -> usize {
            stub
        }
    };
}

pub(crate) use {intercept_or_jump, lazy_entry_target, thunks, with_seventh_argument};
