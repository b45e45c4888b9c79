//! Operands: as C gives them, and checked, as [`Extent`]s.

use std::ops::Range;

use anywarp_base::{Batch, Element, Extent, Matrix, Result, Scalar, Stream, valid};
use anywarp_product::{Product, Singles};

use crate::parameters::{Address, Stride, Trans};

/// Column-major matrices, or vectors.
#[derive(Clone, Copy)]
pub struct Operand {
    pub address: Address,
    /// The leading dimension, or the increment.
    pub step: i64,
    pub batch: Batch,
}

pub fn one(address: Address, step: i64) -> Operand {
    Operand { address, step, batch: Batch::Stride(0) }
}

/// The address is that of an array of pointers.
pub fn listed(address: Address, step: i64) -> Operand {
    Operand { address, step, batch: Batch::Pointers { offset: 0 } }
}

pub fn strided(address: Address, step: i64, stride: Stride) -> Operand {
    Operand { address, step, batch: Batch::Stride(stride.0) }
}

impl Operand {
    #[inline(always)]
    pub fn matrix(self, element: Element, [rows, columns]: [i64; 2]) -> Result<Extent> {
        valid(rows >= 0 && columns >= 0 && self.step >= rows.max(1))?;
        let matrix = Matrix { batch: self.batch, ..Matrix::column_major(self.address, self.step) };
        Ok(Extent::matrix(matrix, element, rows as u64, columns as u64))
    }

    /// With a negative increment, its first element is the last in memory.
    pub fn vector(self, element: Element, length: i64) -> Extent {
        let mut vector = Extent::vector(self.address, element, length.max(0) as u64, self.step);
        vector.matrix.batch = self.batch;
        vector.moved((1 - length.max(1)).wrapping_mul(self.step.min(0)))
    }
}

pub trait View: Sized {
    /// By some elements.
    fn moved(self, distance: i64) -> Self;
    fn block(self, rows: Range<u64>, columns: Range<u64>) -> Self;
    fn some_rows(self, rows: Range<u64>) -> Self;
    fn under(self, trans: Trans) -> Self;

    fn transposed(self) -> Self {
        self.under(Trans::Transpose)
    }
}

impl View for Extent {
    fn moved(mut self, distance: i64) -> Extent {
        match &mut self.matrix.batch {
            Batch::Pointers { offset } => *offset = offset.wrapping_add(distance),
            Batch::Stride(_) => {
                let bytes = distance.wrapping_mul(self.element.bytes() as i64);
                self.matrix.address = self.matrix.address.wrapping_add_signed(bytes);
            }
        }
        self
    }

    fn block(self, rows: Range<u64>, columns: Range<u64>) -> Extent {
        let down = self.matrix.row_stride.wrapping_mul(rows.start as i64);
        let across = self.matrix.column_stride.wrapping_mul(columns.start as i64);
        let (rows, columns) = (rows.end - rows.start, columns.end - columns.start);
        Extent { rows, columns, ..self.moved(down.wrapping_add(across)) }
    }

    fn some_rows(self, rows: Range<u64>) -> Extent {
        self.block(rows, 0..self.columns)
    }

    #[inline(always)]
    fn under(self, trans: Trans) -> Extent {
        if trans == Trans::Plain {
            return self;
        }
        let mut matrix = self.matrix.transposed();
        matrix.conjugate ^= trans == Trans::Adjoint && self.element.is_complex();
        Extent { matrix, rows: self.columns, columns: self.rows, ..self }
    }
}

/// `C = alpha A B + beta C`, for each of C's batches.
#[inline]
pub fn multiply(
    stream: &Stream,
    [alpha, beta]: [Scalar; 2],
    [a, b, c]: [Extent; 3],
    singles: Singles,
) -> Result {
    if c.is_empty() {
        return Ok(());
    }
    let product = Product {
        m: c.rows,
        n: c.columns,
        k: a.columns,
        batches: c.batches,
        factors: a.element,
        sum: a.element.sum(),
        output: c.element,
        a: a.matrix,
        b: b.matrix,
        c: c.matrix,
        d: c.matrix,
        alpha,
        beta,
    };
    anywarp_product::multiply(stream, &product, singles)
}

/// `C -= A B`
pub fn subtract_product(stream: &Stream, matrices: [Extent; 3]) -> Result {
    multiply(stream, [Scalar::Value(-1.0, 0.0), Scalar::ONE], matrices, Singles::Exact)
}

/// A matrix in scratch memory.
pub fn dense(address: Address, element: Element, rows: u64, columns: u64) -> Extent {
    let batch = Batch::Stride((rows * columns) as i64);
    let matrix = Matrix { batch, ..Matrix::column_major(address, rows as i64) };
    Extent::matrix(matrix, element, rows, columns)
}
