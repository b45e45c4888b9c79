//! The memory that one side of a pitched copy or fill names.

use crate::Address;

/// Rows at even distances, in slices at even distances. Neither overlap, and there is at least one.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub address: Address,
    /// In each row.
    pub bytes: u64,
    /// In each slice.
    pub rows: u64,
    pub slices: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

impl Rows {
    pub fn one(address: Address, bytes: u64) -> Rows {
        Rows { address, bytes, rows: 1, slices: 1, row_pitch: bytes, slice_pitch: bytes }
    }

    pub fn count(&self) -> u64 {
        self.rows * self.slices
    }

    /// Rows are numbered through all slices.
    pub fn start_of(&self, row: u64) -> Address {
        let (slice, row) =
            if row < self.rows { (0, row) } else { (row / self.rows, row % self.rows) };
        self.address + slice * self.slice_pitch + row * self.row_pitch
    }

    /// The distance from the first byte to the end of the last.
    pub fn span(&self) -> u64 {
        (self.slices - 1) * self.slice_pitch + (self.rows - 1) * self.row_pitch + self.bytes
    }

    pub fn may_overlap(&self, other: &Rows) -> bool {
        self.address < other.address + other.span() && other.address < self.address + self.span()
    }
}
