//! A small triangle by many columns, or its inverse by them: the leaves of `trmm` and `trsm`. A
//! block moves 32 columns, and its first warp computes them, a lane for each.

use anywarp_base::{Element, Extent, Generated, Inside, Matrix, Recipe, Result, Scalar, Stream};
use anywarp_builder::*;

use super::{BLOCK, FULL_PRECISION, WARPS, grid_of, shared_tile};
use crate::parameters::{Diag, Uplo};
use crate::view::View;

pub const LARGEST_ORDER: u64 = WARP_SIZE as u64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Triangle {
    pub element: Element,
    pub solves: bool,
}

pub fn all() -> Vec<Recipe> {
    let each = |element| [false, true].map(|solves| Recipe::new(Triangle { element, solves }));
    FULL_PRECISION.into_iter().flat_map(each).collect()
}

impl Triangle {
    /// `C = alpha A B`, or with A's inverse. C may be B.
    pub fn run(
        self,
        stream: &Stream,
        (uplo, diag): (Uplo, Diag),
        alpha: Scalar,
        [mut a, mut b, mut c]: [Extent; 3],
    ) -> Result {
        if uplo == Uplo::Upper {
            // Read backwards, it is a lower triangle.
            (a, b, c) = (
                upside_down(upside_down(a).transposed()).transposed(),
                upside_down(b),
                upside_down(c),
            );
        }
        let tiles = c.columns.div_ceil(WARP_SIZE.into());
        let grid = grid_of(tiles.saturating_mul(c.batches))?;
        let matrices = [a, b, c].map(|it| it.matrix);
        stream.launch(
            &self,
            grid,
            &(matrices, c.rows as u32, [c.columns, tiles], alpha, diag == Diag::Unit),
        )
    }
}

fn upside_down(matrix: Extent) -> Extent {
    let mut turned = matrix.moved(matrix.matrix.row_stride.wrapping_mul(matrix.rows as i64 - 1));
    turned.matrix.row_stride = matrix.matrix.row_stride.wrapping_neg();
    turned
}

/// Visits a tile's elements with the lanes along the smaller stride.
fn visit(matrix: Inside<Matrix>, [rows, columns]: [Int; 2], body: impl FnOnce(Int, Int)) {
    let lane = thread(Axis::X);
    let is_by_columns = (matrix.row_stride + 1).is_within(3);
    let [along, across] = is_by_columns.select([rows, columns], [columns, rows]);
    when(lane.lt(along), || {
        for_range(thread(Axis::Y), across, WARPS, |step| {
            let [row, column] = is_by_columns.select([lane, step], [step, lane]);
            body(row, column);
        });
    });
    barrier();
}

impl Generated for Triangle {
    /// A, B and C; the order; the columns and their tiles; `alpha`; whether the diagonal is ones.
    type Arguments = ([Matrix; 3], u32, [u64; 2], Scalar, bool);

    fn name(&self) -> String {
        format!("{}_{}", if self.solves { "trsm" } else { "trmm" }, self.element)
    }

    fn block(&self) -> [u32; 3] {
        BLOCK
    }

    fn build(&self, ([a, b, c], order, [columns, tiles], alpha, is_unit): Inside<Self::Arguments>) {
        let (element, alpha) = (self.element, alpha.get(self.element));
        let (batch, tile) = block_index(Axis::X).wide().split(tiles);
        let (first, lane) = (tile * WARP_SIZE, thread(Axis::X));
        let shape = [order, (columns - first).min(WARP_SIZE).narrow()];
        let [triangle, x] = [(); 2].map(|()| shared_tile(element));

        when(!alpha.is_zero(), || {
            let [a_start, b_start] = [a, b].map(|it| it.start(element, batch));
            visit(a, [order; 2], |i, j| {
                let entry = a_start.at(a.offset(i, j)).load_if(i.gt(j) | (i.eq(j) & !is_unit));
                triangle(i, j).store(entry.conj_if(a.conjugate));
            });
            visit(b, shape, |i, j| x(i, j).store(b_start.at(b.offset(i, first + j)).load()));
            for_range(0, thread(Axis::Y).eq(0).select(order, Int::new(0)), 1, |step| {
                // A product goes upward, so that it has not yet replaced the rows that it needs.
                let i = if self.solves { step } else { order - 1 - step };
                let sum = Var::new(Number::zero(element));
                for_range(0, i, 1, |j| {
                    sum.update(|it| triangle(i, j).load().mul_add(x(j, lane).load(), it));
                });
                let (own, main, sum) = (x(i, lane).load(), triangle(i, i).load(), sum.get());
                x(i, lane).store(match self.solves {
                    true => either(is_unit, || own - sum, || (own - sum) / main),
                    false => is_unit.select(own + sum, main.mul_add(own, sum)),
                });
            });
            barrier();
        });
        let c_start = c.start(element, batch);
        visit(c, shape, |i, j| {
            let value = x(i, j).load_if(!alpha.is_zero());
            c_start.at(c.offset(i, first + j)).store(alpha.eq(1.0).select(value, alpha * value));
        });
    }
}
