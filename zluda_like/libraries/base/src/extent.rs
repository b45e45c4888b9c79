//! The memory that host code touches. A stray access there would end the process, so all of it is
//! declared, and checked first.

use anywarp_edge::private::{Outcome, Table};

use crate::{Batch, Element, Matrix, Scalar};

const POINTER_BYTES: u64 = 8;

/// A batch of matrices.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub matrix: Matrix,
    pub element: Element,
    pub rows: u64,
    pub columns: u64,
    pub batches: u64,
    pub is_written: bool,
}

type Checked = Result<(), Outcome>;

impl Extent {
    /// For an argument that is absent.
    pub const NONE: Extent = Extent::vector(0, Element::I8, 0, 1);

    /// One matrix, which is only read.
    #[inline]
    pub const fn matrix(matrix: Matrix, element: Element, rows: u64, columns: u64) -> Extent {
        Extent { matrix, element, rows, columns, batches: 1, is_written: false }
    }

    /// A matrix of one column. The address is that of its first element, whatever the stride.
    #[inline]
    pub const fn vector(address: u64, element: Element, length: u64, stride: i64) -> Extent {
        let matrix = Matrix { row_stride: stride, ..Matrix::column_major(address, 0) };
        Extent::matrix(matrix, element, length, 1)
    }

    #[inline]
    pub const fn scalar(scalar: Scalar) -> Extent {
        match scalar {
            Scalar::Value(..) => Extent::NONE,
            Scalar::At(address, element) => Extent::vector(address, element, 1, 1),
        }
    }

    #[inline]
    pub const fn batched(self, batches: u64) -> Extent {
        Extent { batches, ..self }
    }

    /// Read and written.
    #[inline]
    pub const fn written(self) -> Extent {
        Extent { is_written: true, ..self }
    }

    #[inline]
    pub const fn is_empty(&self) -> bool {
        self.rows == 0 || self.columns == 0 || self.batches == 0
    }

    /// The first element of one matrix.
    ///
    /// # Safety
    /// This is an extent that a routine was handed, which has that matrix.
    #[inline]
    pub unsafe fn start<T>(&self, batch: u64) -> *mut T {
        let (base, skipped) = match self.matrix.batch {
            Batch::Stride(stride) => (self.matrix.address, stride.wrapping_mul(batch as i64)),
            // SAFETY: the caller's promise.
            Batch::Pointers { offset } => unsafe {
                (*(self.matrix.address as *const u64).add(batch as usize), offset)
            },
        };
        base.wrapping_add_signed(skipped.wrapping_mul(self.element.bytes() as i64)) as *mut T
    }

    /// `is_due` says that earlier work has run, and so that an array of pointers can be followed.
    #[inline]
    pub(crate) fn check(&self, table: &Table, is_due: bool) -> Checked {
        let address = self.matrix.address;
        match self.matrix.batch {
            _ if self.is_empty() => Ok(()),
            Batch::Stride(stride) => {
                let whole = self.check_span(table, address, (self.batches, stride));
                // A stride may lead from one allocation to another.
                whole.or_else(|_| self.check_each(table))
            }
            Batch::Pointers { .. } => {
                let bytes = self.batches.saturating_mul(POINTER_BYTES);
                check_range(table, address, bytes, POINTER_BYTES, false)?;
                if is_due { self.check_each(table) } else { Ok(()) }
            }
        }
    }

    fn check_each(&self, table: &Table) -> Checked {
        // SAFETY: an array of pointers has been checked.
        let mut starts = (0..self.batches).map(|batch| unsafe { self.start::<u8>(batch) } as u64);
        starts.try_for_each(|start| self.check_span(table, start, (1, 0)))
    }

    /// All from the lowest element to the highest, with a third dimension of this size and stride.
    #[inline]
    fn check_span(&self, table: &Table, start: u64, third: (u64, i64)) -> Checked {
        let (matrix, size) = (&self.matrix, self.element.bytes() as u64);
        let (mut below, mut bytes) = (0u64, size);
        for (count, stride) in
            [(self.rows, matrix.row_stride), (self.columns, matrix.column_stride), third]
        {
            let reach = (count - 1).saturating_mul(stride.unsigned_abs()).saturating_mul(size);
            below = below.saturating_add(if stride < 0 { reach } else { 0 });
            bytes = bytes.saturating_add(reach);
        }
        let lowest = start.checked_sub(below).ok_or(Outcome::Illegal(start))?;
        check_range(table, lowest, bytes, self.element.real().bytes() as u64, self.is_written)
    }
}

#[inline]
fn check_range(table: &Table, address: u64, bytes: u64, align: u64, writes: bool) -> Checked {
    if address & (align - 1) != 0 {
        return Err(Outcome::Misaligned(address));
    }
    if (table.reaches)(address, bytes, writes) { Ok(()) } else { Err(Outcome::Illegal(address)) }
}
