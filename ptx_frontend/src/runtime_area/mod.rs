//! `printf`, `assert`, `malloc` and the grid's barrier, which back ends know nothing of.
//!
//! They are routines in PTX, linked into the modules that name them, and they work on
//! [`Segment::Runtime`](crate::ir::Segment::Runtime): a header, and then the records that kernels
//! print. The heap is memory of its own, which the header points to. So is the segment that takes
//! the messages of assertions, which other output thus cannot crowd out. The driver keeps a [`Log`]
//! for each segment.

mod format;
mod heap;
mod log;

pub use heap::Heap;
pub use log::{HEADER_BYTES, Log};

pub(crate) const SUPPORT: &str =
    concat!(include_str!("support.ptx"), include_str!("heap.ptx"), include_str!("grid.ptx"));
pub(crate) const ROUTINES: [&str; 8] = [
    PRINT_ROUTINE,
    ASSERTION_ROUTINE,
    "malloc",
    "free",
    "__cuda_syscall_aligned_malloc",
    "cudaCGGetIntrinsicHandle",
    "cudaCGSynchronize",
    "cudaGraphSetConditional",
];
pub(crate) const PRINT_ROUTINE: &str = "vprintf";
pub(crate) const ASSERTION_ROUTINE: &str = "__assertfail";
/// The variable through which the routines reach the segment.
pub(crate) const SYMBOL: &str = "__anywarp_runtime";
