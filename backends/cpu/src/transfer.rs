//! Copies and fills, in pieces that several workers can share.

use std::ops::Range;
use std::ptr;

use anywarp_device::{Result, Rows};

use crate::memory::{Hold, sharing};

/// A whole number of patterns, and enough work to be worth waking a thread for.
const PIECE_BYTES: u64 = 256 << 10;
/// A shorter row takes as long.
const CACHE_LINE_BYTES: u64 = 64;

pub struct Transfer {
    to: Held,
    source: Source,
}

struct Held {
    rows: Rows,
    _hold: Hold,
}

enum Source {
    Memory(Held),
    /// Repeats every four bytes.
    Pattern([u8; 4]),
}

impl Held {
    fn new(rows: Rows) -> Result<Held> {
        Ok(Held { rows, _hold: Hold::new(rows.address, rows.span())? })
    }
}

impl Transfer {
    /// # Safety
    /// Those of the rows that are the host's own memory are valid until the transfer has run.
    pub unsafe fn copy(to: Rows, from: Rows) -> Result<Transfer> {
        Ok(Transfer { source: Source::Memory(Held::new(from)?), to: Held::new(to)? })
    }

    /// # Safety
    /// As for [`Transfer::copy`].
    pub unsafe fn fill(to: Rows, pattern: u32, width: u8) -> Result<Transfer> {
        let pattern = std::array::from_fn(|at| pattern.to_le_bytes()[at % usize::from(width)]);
        Ok(Transfer { to: Held::new(to)?, source: Source::Pattern(pattern) })
    }

    pub fn pieces(&self) -> u64 {
        self.bytes().div_ceil(self.piece_bytes())
    }

    /// Whether doing it takes less time than handing it to a worker.
    pub fn is_small(&self) -> bool {
        self.to.rows.bytes.max(CACHE_LINE_BYTES) * self.to.rows.count() <= PIECE_BYTES
    }

    fn bytes(&self) -> u64 {
        self.to.rows.bytes * self.to.rows.count()
    }

    fn piece_bytes(&self) -> u64 {
        match &self.source {
            Source::Memory(from) if from.rows.may_overlap(&self.to.rows) => self.bytes(),
            _ => PIECE_BYTES,
        }
    }

    /// Pieces are cut from the rows as if those lay end to end.
    pub fn run(&self, pieces: Range<u64>) {
        let (start, row_bytes) = (pieces.start * self.piece_bytes(), self.to.rows.bytes);
        let mut left = self.bytes().min(pieces.end * self.piece_bytes()) - start;
        let (mut row, mut offset) = (start / row_bytes, start % row_bytes);
        let _still = sharing::keep_pages_still();
        while left > 0 {
            let bytes = left.min(row_bytes - offset);
            self.run_within(row, offset, bytes as usize);
            (row, offset, left) = (row + 1, 0, left - bytes);
        }
    }

    fn run_within(&self, row: u64, offset: u64, bytes: usize) {
        let place = |held: &Held| (held.rows.start_of(row) + offset) as *mut u8;
        let to = place(&self.to);
        // SAFETY: the ranges are held, or were vouched for. An overlapping copy is one piece.
        unsafe {
            match self.source {
                Source::Memory(ref from) => ptr::copy(place(from), to, bytes),
                Source::Pattern(pattern) if pattern == [pattern[0]; 4] => {
                    ptr::write_bytes(to, pattern[0], bytes);
                }
                Source::Pattern(pattern) => {
                    let (words, rest) = std::slice::from_raw_parts_mut(to, bytes).as_chunks_mut();
                    words.fill(pattern);
                    rest.copy_from_slice(&pattern[..rest.len()]);
                }
            }
        }
    }
}
