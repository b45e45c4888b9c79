//! A matrix, as the kernels want it.

use crate::description::{Batch, Element, Matrix};

/// A matrix as lines of elements: the rows of A, or the columns of B, C and D. Strides are in
/// bytes.
#[derive(Clone, Copy)]
pub struct Layout {
    address: u64,
    /// Whether `batch` is an offset from each address of an array, and no stride.
    has_pointers: bool,
    batch: isize,
    /// From a line to the next, and from an element of a line to the next.
    pub across: isize,
    pub along: isize,
    pub lay: Lay,
    pub conjugate: bool,
}

/// The direction in which elements are neighbours in memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Lay {
    Along,
    Across,
    Scattered,
}

impl Layout {
    /// The columns of a matrix of this size.
    #[inline(always)]
    pub fn of_columns(matrix: Matrix, element: Element, rows: u64, columns: u64) -> Layout {
        let bytes = element.bytes() as isize;
        let in_bytes = |elements: i64| (elements as isize).wrapping_mul(bytes);
        let lay = match (matrix.row_stride == 1, matrix.column_stride == 1) {
            (true, _) if rows > 1 => Lay::Along,
            (_, true) if columns > 1 => Lay::Across,
            _ if rows == 1 => Lay::Along,
            _ if columns == 1 => Lay::Across,
            _ => Lay::Scattered,
        };
        let (has_pointers, batch) = match matrix.batch {
            Batch::Stride(stride) => (false, in_bytes(stride)),
            Batch::Pointers { offset } => (true, in_bytes(offset)),
        };
        Layout {
            address: matrix.address,
            has_pointers,
            batch,
            across: if columns == 1 { bytes } else { in_bytes(matrix.column_stride) },
            along: if rows == 1 { bytes } else { in_bytes(matrix.row_stride) },
            lay,
            conjugate: matrix.conjugate,
        }
    }

    /// The distance from a matrix of the batch to the next. It cuts `count` down to how many
    /// lie so.
    ///
    /// # Safety
    /// The batch has that many from `first` on, and at least two.
    #[inline]
    pub unsafe fn spacing(&self, first: usize, count: &mut usize) -> isize {
        // SAFETY: the caller's promise.
        let start = |place: usize| unsafe { self.start(first + place) } as isize;
        let step = |place: usize| start(place).wrapping_sub(start(place - 1));
        if self.has_pointers {
            *count = (2..*count).find(|&place| step(place) != step(1)).unwrap_or(*count);
        }
        step(1)
    }

    /// # Safety
    /// An array of pointers has that many.
    #[inline]
    pub unsafe fn start(&self, batch: usize) -> *mut u8 {
        let address = self.address as *mut u8;
        if !self.has_pointers {
            return address.wrapping_offset(self.batch.wrapping_mul(batch as isize));
        }
        // SAFETY: the caller's promise.
        unsafe { address.cast::<*mut u8>().add(batch).read_unaligned() }.wrapping_offset(self.batch)
    }

    #[inline]
    pub fn at(&self, start: *mut u8, line: usize, element: usize) -> *mut u8 {
        let offset = self.across.wrapping_mul(line as isize);
        start.wrapping_offset(offset).wrapping_offset(self.along.wrapping_mul(element as isize))
    }
}
