//! Matrices and vectors. A `mirror` is what turns a triangle into the rest of its matrix.

use anywarp_base::{Element, Extent, Result, Scalar, valid};
use anywarp_product::Singles;

use super::launchable;
use super::pieces::{Piece, pieces};
use crate::call::{Call, bytes_of};
use crate::kernels::band::Operator;
use crate::kernels::entrywise;
use crate::kernels::map::{Map, Op};
use crate::kernels::stored::{Storage, Stored};
use crate::parameters::{Diag, Trans, Uplo};
use crate::view::{Operand, View, dense, multiply, subtract_product};

/// Of a full triangle that is left to one block.
const LARGEST_SOLVE: u64 = 256;

fn vector(operand: Operand, element: Element, length: i64) -> Result<Extent> {
    valid(operand.step != 0).map(|()| operand.vector(element, length))
}

/// The types are those of the factors and of `y`.
pub fn gemv(
    call: &Call,
    [factors, output]: [Element; 2],
    (trans, [m, n], batches): (Trans, [i64; 2], i64),
    scalars: [Scalar; 2],
    [a, x, y]: [Operand; 3],
) -> Result {
    // As in NVIDIA's library, neither a negative size nor an `incx` of 0 is an error.
    if m <= 0 || n <= 0 || batches == 0 {
        return Ok(());
    }
    let (a, [outputs, inputs]) = (a.matrix(factors, [m, n])?.under(trans), trans.order([m, n]));
    let y = vector(y, output, outputs)?.batched(launchable(batches)? as u64);
    multiply(&call.stream, scalars, [a, x.vector(factors, inputs), y], Singles::Exact)
}

pub fn gbmv(
    call: &Call,
    a: Stored,
    trans: Trans,
    scalars: [Scalar; 2],
    [x, y]: [Operand; 2],
) -> Result {
    let Extent { element, rows, columns, .. } = a.extent.under(trans);
    let vectors = [vector(x, element, columns as i64)?, vector(y, element, rows as i64)?];
    match a.extent.is_empty() {
        true => Ok(()),
        false => Operator::general(a, trans).multiply(&call.stream, scalars, vectors),
    }
}

/// Half of a square matrix.
#[derive(Clone, Copy)]
pub struct Half {
    stored: Stored,
    uplo: Uplo,
    is_full: bool,
}

impl Half {
    pub fn new(element: Element, uplo: Uplo, n: i64, storage: Storage) -> Result<Half> {
        let is_full = matches!(storage, Storage::Full(..));
        Ok(Half { stored: Stored::triangle(storage, element, uplo, n)?, uplo, is_full })
    }

    fn vector(&self, operand: Operand) -> Result<Extent> {
        vector(operand, self.stored.extent.element, self.stored.extent.rows as i64)
    }

    /// `symv`, `hemv`, and their banded and packed forms.
    pub fn mirrored_product(
        self,
        call: &Call,
        mirror: Trans,
        scalars: [Scalar; 2],
        [x, y]: [Operand; 2],
    ) -> Result {
        let vectors = [self.vector(x)?, self.vector(y)?];
        Operator::mirrored(self.stored, self.uplo, mirror).multiply(&call.stream, scalars, vectors)
    }

    /// `trmv`, `tbmv` and `tpmv`.
    pub fn product(self, call: &Call, trans: Trans, diag: Diag, x: Operand) -> Result {
        let (x, stream) = (self.vector(x)?, &call.stream);
        let scratch = stream.scratch(bytes_of(&x)?)?;
        let copy = dense(scratch.address(), x.element, x.rows, 1);
        Map { op: Op::Copy, element: x.element, by_real: false }.run(stream, [x, copy], &[])?;
        let a = Operator::triangular(self.stored, self.uplo, trans, diag);
        a.multiply(stream, [Scalar::ONE, Scalar::ZERO], [copy, x])
    }

    /// `trsv`, `tbsv` and `tpsv`.
    pub fn solve(self, call: &Call, trans: Trans, diag: Diag, x: Operand) -> Result {
        let (x, stream, uplo) = (self.vector(x)?, &call.stream, self.uplo.under(trans));
        let solve = |a, x| Operator::triangular(a, self.uplo, trans, diag).solve(stream, uplo, x);
        if !self.is_full {
            return solve(self.stored, x);
        }
        let (a, diagonals) = (self.stored.extent, self.stored.diagonals);
        pieces(uplo, x.rows, LARGEST_SOLVE).try_for_each(|piece| match piece {
            Piece::On(rows) => {
                let square = Stored::from(a.block(rows.clone(), rows.clone()));
                solve(square.only(diagonals), x.some_rows(rows))
            }
            Piece::Off(rows, columns) => {
                let (solved, rest) = (x.some_rows(columns.clone()), x.some_rows(rows.clone()));
                subtract_product(stream, [a.under(trans).block(rows, columns), solved, rest])
            }
        })
    }

    /// `syr` and `her`; with `y`, `syr2` and `her2`; and their packed forms.
    pub fn update(
        self,
        call: &Call,
        mirror: Trans,
        alpha: Scalar,
        x: Operand,
        y: Option<Operand>,
    ) -> Result {
        let vectors = [self.vector(x)?, self.vector(y.unwrap_or(x))?.under(mirror).transposed()];
        let a = (self.stored, mirror == Trans::Adjoint);
        entrywise::update(&call.stream, a, alpha, vectors, y.is_some())
    }

    /// `tpttr` and `trttp`.
    pub fn copy_from(self, call: &Call, other: Half) -> Result {
        entrywise::scale(&call.stream, self.stored, Scalar::ONE, other.stored)
    }
}

pub fn ger(call: &Call, a: Extent, mirror: Trans, alpha: Scalar, [x, y]: [Operand; 2]) -> Result {
    let x = vector(x, a.element, a.rows as i64)?;
    let y = vector(y, a.element, a.columns as i64)?.under(mirror).transposed();
    entrywise::update(&call.stream, (a.into(), false), alpha, [x, y], false)
}
