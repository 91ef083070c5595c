//! How the agent stands in for one of the JVM's functions, and leaves its allocations to the program.

/// Calls `function`. A native stack ends at this frame, as it would have at the Java method that the agent serves.
///
/// # Safety
/// `function` takes up to four integers or pointers, which `words` fit. The result means nothing if it has none.
#[inline(never)]
pub unsafe fn pass_on(function: usize, [a, b, c, d]: [usize; 4]) -> usize {
    type Function = unsafe extern "C" fn(usize, usize, usize, usize) -> usize;
    // SAFETY: the caller's promise. A function ignores the registers that it has no use for.
    let result = unsafe { std::mem::transmute::<usize, Function>(function)(a, b, c, d) };
    // A tail call would leave no frame.
    std::hint::black_box(result)
}
