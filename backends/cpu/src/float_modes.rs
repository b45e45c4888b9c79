//! A thread's floating-point modes, which the host program may have changed.

use std::arch::asm;

/// Round to nearest, keep subnormals, and raise no exception.
const DEFAULT_MXCSR: u32 = 0x1f80;
/// The bits that make subnormal results and subnormal operands zero.
const FLUSHING: u32 = 0x8040;
/// The low bits only record exceptions.
const MODE_BITS: u32 = !0x3f;

/// Sets the default modes, and gives the ones before if they were others.
pub fn use_default() -> Option<u32> {
    let before = get();
    (before & MODE_BITS != DEFAULT_MXCSR).then(|| {
        set(DEFAULT_MXCSR);
        before
    })
}

/// Runs kernels with subnormals flushed if they want that, on a thread that has the default modes.
/// Nothing else in `kernels` may compute with floats.
pub fn flushing_if<T>(flushes: bool, kernels: impl FnOnce() -> T) -> T {
    let switch_to = |modes| flushes.then(|| set(modes));
    switch_to(DEFAULT_MXCSR | FLUSHING);
    let result = kernels();
    switch_to(DEFAULT_MXCSR);
    result
}

pub fn get() -> u32 {
    let mut modes = 0;
    // SAFETY: it only writes to the local.
    unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut modes, options(nostack)) };
    modes
}

pub fn set(modes: u32) {
    // SAFETY: the modes are those that Rust assumes, those that the thread had, or a kernel's.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &modes, options(nostack)) };
}
