//! The layout of the heap that `heap.ptx` manages.

// The header's fields, as `heap.ptx` lists them.
const HEAP_MAP: usize = 16;
const HEAP_START: usize = 24;
const HEAP_GRANULES: usize = 32;
const HEAP_HINTS: usize = 40;

const GRANULE_BYTES: u64 = 16;
const WORD_BYTES: u64 = 4;

/// The device memory that `malloc` hands out.
#[derive(Clone, Copy, Debug)]
pub struct Heap {
    /// Of [`Heap::allocation_bytes`] bytes, of which the first [`Heap::zeroed_bytes`] are zero.
    pub address: u64,
    /// The limit on the heap's size, as the program sees it.
    pub bytes: u64,
}

impl Heap {
    pub fn allocation_bytes(bytes: u64) -> u64 {
        Heap::zeroed_bytes(bytes) + Heap::granules(bytes) * GRANULE_BYTES
    }

    /// The size of the map, the count of requests in progress, and the hints.
    pub fn zeroed_bytes(bytes: u64) -> u64 {
        let levels = (8..32).step_by(4).map(|shift| (Heap::granules(bytes) >> shift) + 1);
        (Heap::hints_offset(bytes) + levels.sum::<u64>() * WORD_BYTES).next_multiple_of(256)
    }

    fn hints_offset(bytes: u64) -> u64 {
        (Heap::granules(bytes).div_ceil(32) + 1) * WORD_BYTES
    }

    /// Fills in the heap's part of the segment's header.
    pub(super) fn describe(self, header: &mut [u8]) {
        for (field, value) in [
            (HEAP_MAP, self.address),
            (HEAP_START, self.address + Heap::zeroed_bytes(self.bytes)),
            (HEAP_GRANULES, Heap::granules(self.bytes)),
            (HEAP_HINTS, self.address + Heap::hints_offset(self.bytes)),
        ] {
            header[field..][..8].copy_from_slice(&value.to_le_bytes());
        }
    }

    fn granules(bytes: u64) -> u64 {
        (bytes / GRANULE_BYTES).min(i32::MAX as u64)
    }
}
