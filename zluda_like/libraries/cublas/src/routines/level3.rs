//! Symmetric and triangular matrices, in [pieces](super::pieces); and sums and scalings.

use std::ops::Range;

use anywarp_base::{Element, Extent, Result, Scalar, Stream, valid};
use anywarp_product::Singles;

use super::level2::Half;
use super::pieces::{Piece, pieces};
use crate::call::{Call, bytes_of};
use crate::kernels::entrywise::{self, scale, sum};
use crate::kernels::stored::{Diagonals, Storage, Stored};
use crate::kernels::triangle::{LARGEST_ORDER, Triangle};
use crate::parameters::{Address, Diag, Pointer, Side, Trans, Uplo};
use crate::view::{self, Operand, View, dense, one, subtract_product};

/// Of a square on the diagonal that is made whole in scratch.
const LARGEST_SQUARE: u64 = 128;
const ONE: Scalar = Scalar::ONE;

fn multiply(stream: &Stream, scalars: [Scalar; 2], matrices: [Extent; 3]) -> Result {
    view::multiply(stream, scalars, matrices, Singles::Exact)
}

fn square_bytes(element: Element, order: u64) -> u64 {
    order.min(LARGEST_SQUARE).pow(2) * element.bytes() as u64
}

/// A square A that multiplies a B of this shape from one side.
#[derive(Clone, Copy)]
pub struct Sided {
    pub element: Element,
    pub side: Side,
    pub uplo: Uplo,
    pub shape: [i64; 2],
}

impl Sided {
    fn order(&self) -> i64 {
        self.shape[usize::from(self.side == Side::Right)]
    }

    /// A under `trans`, B and C, and A's triangle: all transposed if A is on the right.
    fn as_left(
        &self,
        call: &Call,
        trans: Trans,
        [a, b, c]: [Operand; 3],
    ) -> Result<([Extent; 3], Uplo)> {
        let Sided { element, side, uplo, shape } = *self;
        let a = call.input(a, element, [self.order(); 2])?.under(trans);
        let output = call.output(c, element, shape)?;
        let is_in_place = (b.address, b.step) == (c.address, c.step);
        let b = if is_in_place { output } else { call.input(b, element, shape)? };
        let turn = if side == Side::Left { Trans::Plain } else { Trans::Transpose };
        Ok(([a, b, output].map(|it| it.under(turn)), uplo.under(trans).under(turn)))
    }

    /// `symm` and `hemm`.
    pub fn mirrored_product(
        &self,
        call: &Call,
        mirror: Trans,
        scalars: [Scalar; 2],
        operands: [Operand; 3],
    ) -> Result {
        let (matrices, uplo) = self.as_left(call, Trans::Plain, operands)?;
        mirrored_product(&call.stream, (uplo, mirror), scalars, matrices)
    }

    /// `spmm`, which only cuBLASXt has.
    pub fn packed_product(
        &self,
        call: &Call,
        scalars: [Scalar; 2],
        a: Address,
        [b, c]: [Operand; 2],
    ) -> Result {
        let (Sided { element, uplo, shape, .. }, n) = (*self, self.order());
        let count = n.saturating_mul(n.saturating_add(1)) / 2;
        let packed = call.input(one(a, count.max(1)), element, [count, 1])?.matrix.address;
        let (b, c) = (call.input(b, element, shape)?, call.output(c, element, shape)?);
        let scratch = call.stream.scratch(bytes_of(&dense(0, element, n as u64, n as u64))?)?;
        let whole = Half::new(element, uplo, n, Storage::Full(scratch.address(), n.max(1)))?;
        whole.copy_from(call, Half::new(element, uplo, n, Storage::Packed(packed))?)?;
        let turn = if self.side == Side::Left { Trans::Plain } else { Trans::Transpose };
        let a = dense(scratch.address(), element, n as u64, n as u64);
        mirrored_product(
            &call.stream,
            (uplo, Trans::Transpose),
            scalars,
            [a, b.under(turn), c.under(turn)],
        )
    }

    /// `trmm`. C may be B.
    pub fn product(
        &self,
        call: &Call,
        (trans, diag): (Trans, Diag),
        alpha: Scalar,
        mut operands: [Operand; 3],
    ) -> Result {
        if self.shape.contains(&0) && self.element.real() == Element::F64 && !call.is_xt() {
            // NVIDIA's library does not check it then.
            operands[1] = operands[2];
        }
        let ([a, b, c], uplo) = self.as_left(call, trans, operands)?;
        let (stream, kernel) = (&call.stream, Triangle { element: a.element, solves: false });
        // Backward, each piece reads rows of B that are still whole.
        pieces(uplo, a.rows, LARGEST_ORDER).rev().try_for_each(|piece| match piece {
            Piece::On(rows) => {
                let [b, c] = [b, c].map(|it| it.some_rows(rows.clone()));
                kernel.run(stream, (uplo, diag), alpha, [a.block(rows.clone(), rows), b, c])
            }
            Piece::Off(rows, columns) => {
                let (b, c) = (b.some_rows(columns.clone()), c.some_rows(rows.clone()));
                multiply(stream, [alpha, ONE], [a.block(rows, columns), b, c])
            }
        })
    }

    /// `trsm`
    pub fn solve(
        &self,
        call: &Call,
        (trans, diag): (Trans, Diag),
        alpha: Scalar,
        [a, b]: [Operand; 2],
        batches: i64,
    ) -> Result {
        valid(batches >= 0)?;
        let ([a, _, b], uplo) = self.as_left(call, trans, [a, b, b])?;
        let (stream, b) = (&call.stream, b.batched(batches as u64));
        let kernel = Triangle { element: a.element, solves: true };
        if b.is_empty() {
            return Ok(());
        } else if a.rows <= LARGEST_ORDER {
            return kernel.run(stream, (uplo, diag), alpha, [a, b, b]);
        }
        let order = if alpha == Scalar::ZERO { 0 } else { a.rows };
        for piece in pieces(uplo, order, LARGEST_ORDER) {
            match piece {
                Piece::On(rows) => {
                    let (b, a) = (b.some_rows(rows.clone()), a.block(rows.clone(), rows));
                    kernel.run(stream, (uplo, diag), ONE, [a, b, b])
                }
                Piece::Off(rows, columns) => {
                    let (solved, rest) = (b.some_rows(columns.clone()), b.some_rows(rows.clone()));
                    subtract_product(stream, [a.block(rows, columns), solved, rest])
                }
            }?;
        }
        // Last, so that an `alpha` of 0 on the device leaves zeros whatever A holds.
        let b = Stored::from(if self.side == Side::Left { b } else { b.transposed() });
        if alpha == ONE { Ok(()) } else { scale(stream, b, alpha, b) }
    }
}

fn mirrored_product(
    stream: &Stream,
    (uplo, mirror): (Uplo, Trans),
    [alpha, beta]: [Scalar; 2],
    [a, b, c]: [Extent; 3],
) -> Result {
    if c.is_empty() {
        return Ok(());
    }
    let scratch = stream.scratch(square_bytes(a.element, a.rows))?;
    // The squares come first, as they apply `beta`.
    for piece in pieces(uplo, a.rows, LARGEST_SQUARE) {
        let Piece::On(rows) = piece else { continue };
        let a = a.block(rows.clone(), rows.clone());
        let square = dense(scratch.address(), a.element, a.rows, a.rows);
        for (half, from) in [(uplo, a), (uplo.under(mirror), a.under(mirror))] {
            let to = Stored::from(square).only(Diagonals::triangle(half));
            let read = if alpha == Scalar::ZERO { alpha } else { ONE };
            sum(stream, to, [(read, from.into()), (Scalar::ZERO, to)], mirror == Trans::Adjoint)?;
        }
        let [b, c] = [b, c].map(|it| it.some_rows(rows.clone()));
        multiply(stream, [alpha, beta], [square, b, c])?;
    }
    for piece in pieces(uplo, a.rows, LARGEST_SQUARE) {
        let Piece::Off(rows, columns) = piece else { continue };
        let a = a.block(rows.clone(), columns.clone());
        multiply(
            stream,
            [alpha, ONE],
            [a, b.some_rows(columns.clone()), c.some_rows(rows.clone())],
        )?;
        multiply(stream, [alpha, ONE], [a.under(mirror), b.some_rows(rows), c.some_rows(columns)])?;
    }
    Ok(())
}

/// A triangle of `C = alpha A B' + beta C`.
#[derive(Clone, Copy)]
pub struct RankK {
    pub element: Element,
    pub mirror: Trans,
    pub uplo: Uplo,
    pub trans: Trans,
    /// `n` and `k`.
    pub sizes: [i64; 2],
}

impl RankK {
    /// With `is_mutual`, the mirror image of the product is added too.
    pub fn run(
        &self,
        call: &Call,
        [alpha, beta]: [Scalar; 2],
        [a, b, c]: [Operand; 3],
        is_mutual: bool,
    ) -> Result {
        let (RankK { element, mirror, uplo, trans, sizes: [n, k] }, stream) = (*self, &call.stream);
        // Either transposition stands for the one that suits the routine.
        let trans = if trans == Trans::Plain { trans } else { mirror };
        let factor = |it| call.input(it, element, trans.order([n, k])).map(|it| it.under(trans));
        let (a, b, c) = (factor(a)?, factor(b)?, call.output(c, element, [n, n])?);
        if n == 0 || call.skips(k) || (beta == ONE && (k == 0 || alpha == Scalar::ZERO)) {
            return Ok(());
        }
        let is_hermitian = mirror == Trans::Adjoint;
        let scratch = stream.scratch(square_bytes(element, c.rows) + element.bytes() as u64)?;
        let spare = scratch.address() + square_bytes(element, c.rows);
        let image =
            if is_mutual && is_hermitian { conjugate(stream, alpha, spare)? } else { alpha };
        let add = |rows: &Range<u64>, columns: &Range<u64>, beta, c| {
            let terms = [([alpha, beta], a, b), ([image, ONE], b, a)];
            terms[..1 + usize::from(is_mutual)].iter().try_for_each(|&(scalars, left, right)| {
                let right = right.some_rows(columns.clone()).under(mirror);
                multiply(stream, scalars, [left.some_rows(rows.clone()), right, c])
            })
        };
        pieces(uplo, c.rows, LARGEST_SQUARE).try_for_each(|piece| match piece {
            Piece::On(rows) => {
                let c = c.block(rows.clone(), rows.clone());
                let square = dense(scratch.address(), element, c.rows, c.rows);
                add(&rows, &rows, Scalar::ZERO, square)?;
                let to = Stored::from(c).only(Diagonals::triangle(uplo));
                sum(stream, to, [(ONE, square.into()), (beta, to)], is_hermitian)
            }
            Piece::Off(rows, columns) => {
                add(&rows, &columns, beta, c.block(rows.clone(), columns.clone()))
            }
        })
    }
}

/// That of a scalar on the device is put at a spare address.
fn conjugate(stream: &Stream, scalar: Scalar, spare: Address) -> Result<Scalar> {
    match scalar {
        Scalar::Value(real, imaginary) => Ok(Scalar::Value(real, -imaginary)),
        Scalar::At(address, element) => {
            let [to, from] = [spare, address].map(|it| dense(it, element, 1, 1));
            scale(stream, to.into(), ONE, from.under(Trans::Adjoint).into())?;
            Ok(Scalar::At(spare, element))
        }
    }
}

/// `C = alpha A + beta B`, each under its transposition.
pub fn geam(call: &Call, c: Extent, terms: [(Pointer, Operand, Trans); 2]) -> Result {
    let term = |(scalar, operand, trans): (Pointer, Operand, Trans)| -> Result<_> {
        let matrix = operand.matrix(c.element, trans.order([c.rows as i64, c.columns as i64]))?;
        let lies_as_c = trans == Trans::Plain && operand.step == c.matrix.column_stride;
        valid(operand.address != c.matrix.address || lies_as_c || c.is_empty())?;
        let scalar = if scalar.is_null() { Scalar::ZERO } else { call.scalar(scalar, c.element)? };
        Ok((scalar, matrix.under(trans).into()))
    };
    sum(&call.stream, c.into(), [term(terms[0])?, term(terms[1])?], false)
}

pub fn dgmm(call: &Call, side: Side, [c, a]: [Extent; 2], x: Operand) -> Result {
    let length = if side == Side::Left { c.rows } else { c.columns };
    entrywise::weigh(&call.stream, [c, a], x.vector(c.element, length as i64), side == Side::Left)
}
