//! `printf`, `assert`, `malloc` and the grid's barrier, which back ends know nothing of.
//!
//! They are routines in PTX, linked into the modules that name them, and they work on
//! [`Segment::Runtime`](crate::ir::Segment::Runtime): a header, and then the records that kernels
//! print. The heap is memory of its own, which the header points to. The driver sets both up with
//! [`initialize`], and turns the records into text with [`drain`].

mod format;
mod heap;

pub use heap::Heap;

pub(crate) const SUPPORT: &str =
    concat!(include_str!("support.ptx"), include_str!("heap.ptx"), include_str!("grid.ptx"));
pub(crate) const ROUTINES: [&str; 8] = [
    "vprintf",
    ASSERTION_ROUTINE,
    "malloc",
    "free",
    "__cuda_syscall_aligned_malloc",
    "cudaCGGetIntrinsicHandle",
    "cudaCGSynchronize",
    "cudaGraphSetConditional",
];
pub(crate) const ASSERTION_ROUTINE: &str = "__assertfail";
/// The variable through which the routines reach the segment.
pub(crate) const SYMBOL: &str = "__anywarp_runtime";

// The header's fields, as `support.ptx` lists them.
const USED: usize = 0;
const CAPACITY: usize = 8;
const ASSERTION_FORMAT: usize = 64;
/// The bytes of the segment that come before its records.
pub const HEADER_BYTES: usize = 256;

/// Writes the header of the segment `area`, whose bytes after [`HEADER_BYTES`] hold the records.
pub fn initialize(area: &mut [u8], heap: Heap) {
    let format = b"%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n";
    area[..HEADER_BYTES].fill(0);
    area[ASSERTION_FORMAT..][..format.len()].copy_from_slice(format);
    let capacity = (area.len() - HEADER_BYTES) as u64;
    area[CAPACITY..][..8].copy_from_slice(&capacity.to_le_bytes());
    heap.describe(area);
}

/// What kernels have printed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    pub stdout: Vec<u8>,
    /// The messages of failed assertions.
    pub stderr: Vec<u8>,
    /// The size of the records that found no room.
    pub lost_bytes: u64,
}

/// Formats the records in `area` and empties it. No kernel that uses it may be running.
pub fn drain(area: &mut [u8]) -> Output {
    let used = u64::from_le_bytes(std::array::from_fn(|byte| area[USED + byte]));
    let mut output = Output { lost_bytes: used, ..Output::default() };
    let mut records = &area[HEADER_BYTES..];
    // A record is its size, a flag for standard error, and what `format` reads.
    while output.lost_bytes > 0
        && let Some(&[a, b, c, d, is_error, ..]) = records.first_chunk::<8>()
        && let size @ 8.. = u32::from_le_bytes([a, b, c, d]) as usize
        && let Some(record) = records.split_off(..size)
    {
        let text = if is_error == 0 { &mut output.stdout } else { &mut output.stderr };
        format::render(&record[8..], text);
        output.lost_bytes = output.lost_bytes.saturating_sub(size as u64);
    }
    area[USED..][..8].fill(0);
    output
}
