//! The layout of the heap that `heap.ptx` manages.

// The header's fields, as `heap.ptx` lists them.
const HEAP_MAP: usize = 16;
const HEAP_START: usize = 24;
const HEAP_GRANULES: usize = 32;
const HEAP_SWEEPS: usize = 40;

const GRANULE_BYTES: u64 = 16;
/// One sweep for each power of two.
const SWEEPS_BYTES: u64 = 32 * 8;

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

    /// The size of the sweeps and then the map, which has a bit for each granule.
    pub fn zeroed_bytes(bytes: u64) -> u64 {
        SWEEPS_BYTES + Heap::granules(bytes).div_ceil(8).next_multiple_of(256)
    }

    /// Fills in the heap's part of the segment's header.
    pub(super) fn describe(self, header: &mut [u8]) {
        for (field, value) in [
            (HEAP_MAP, self.address + SWEEPS_BYTES),
            (HEAP_START, self.address + Heap::zeroed_bytes(self.bytes)),
            (HEAP_GRANULES, Heap::granules(self.bytes)),
            (HEAP_SWEEPS, self.address),
        ] {
            header[field..][..8].copy_from_slice(&value.to_le_bytes());
        }
    }

    fn granules(bytes: u64) -> u64 {
        (bytes / GRANULE_BYTES).min(i32::MAX as u64)
    }
}
