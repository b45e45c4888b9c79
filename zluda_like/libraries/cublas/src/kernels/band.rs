//! A [`Stored`] matrix by a vector, and the solve that undoes it. A block sums 32 outputs at a
//! time, and lanes always run down a stored column.

use anywarp_base::{Element, Extent, Generated, Inside, Recipe, Result, Scalar, Stream, arguments};
use anywarp_builder::*;

use super::stored::{Columns, Diagonals, Stored};
use super::{BLOCK, FULL_PRECISION, Line, Vector, WARPS, for_each_in_warp, grid_of, shared_tile};
use crate::parameters::{Diag, Trans, Uplo};

pub fn all() -> Vec<Recipe> {
    let each = |element| [Recipe::new(Multiply(element)), Recipe::new(Solve(element))];
    FULL_PRECISION.into_iter().flat_map(each).collect()
}

arguments! {
    /// A matrix as the sum of some stored diagonals, the transposes of some, and a main one.
    pub struct Operator as OperatorInside {
        stored: Columns,
        plain: Diagonals,
        turned: Diagonals,
        /// Whether the transposes are conjugated.
        conjugates: bool,
        /// Whether the main diagonal, being in neither part, is ones or stored real parts.
        is_unit: bool,
        is_real: bool,
    }
}

impl Operator {
    pub fn general(a: Stored, trans: Trans) -> Operator {
        let [plain, turned] = trans.order([a.diagonals, Diagonals::NONE]);
        let (stored, conjugates) = (a.columns(), trans == Trans::Adjoint);
        Operator { stored, plain, turned, conjugates, is_unit: false, is_real: false }
    }

    pub fn triangular(a: Stored, uplo: Uplo, trans: Trans, diag: Diag) -> Operator {
        let is_unit = diag == Diag::Unit;
        let a = if is_unit { a.only(a.diagonals.strict(uplo)) } else { a };
        Operator { is_unit, ..Operator::general(a, trans) }
    }

    /// A triangle and its image.
    pub fn mirrored(a: Stored, uplo: Uplo, mirror: Trans) -> Operator {
        let (strict, is_real) = (a.diagonals.strict(uplo), mirror == Trans::Adjoint);
        let plain = if is_real { strict } else { a.diagonals };
        Operator { plain, is_real, ..Operator::general(a.only(strict), mirror) }
    }

    /// `y = alpha A x + beta y`
    pub fn multiply(self, stream: &Stream, scalars: [Scalar; 2], [x, y]: [Extent; 2]) -> Result {
        let arguments = (self, [x.rows, y.rows], [x.into(), y.into()], scalars);
        stream.launch(&Multiply(x.element), grid_of(y.rows.div_ceil(WARP_SIZE.into()))?, &arguments)
    }

    /// In place. A is this triangle, once any transposition is done.
    pub fn solve(self, stream: &Stream, uplo: Uplo, x: Extent) -> Result {
        let arguments = (self, x.rows, x.into(), uplo == Uplo::Lower);
        stream.launch(&Solve(x.element), grid_of(x.rows.min(1))?, &arguments)
    }
}

impl OperatorInside {
    /// Each lane's output, of those in a range of 32 at most, summed over a range of inputs. Only
    /// the first warp's results are whole.
    fn sums(&self, x: Line, [first, end]: [Int; 2], inputs: [Int; 2]) -> Number {
        let (element, lane, warp) = (x.start.element(), thread(Axis::X), thread(Axis::Y));
        let (column, sum) = (self.stored.column(element, 0), Var::new(Number::zero(element)));

        let row = first + lane;
        let start = inputs[0].max(first - self.plain.highest);
        for_range(start + warp, inputs[1].min(end - self.plain.lowest), WARPS, |j| {
            let (a, x) = (column(j).start.at(row), x.load(j));
            when(row.lt(end) & self.plain.hold(row, j), || {
                sum.update(|it| a.load().mul_add(x, it))
            });
        });

        let end = self.turned.lowest.le(self.turned.highest).select(end, first);
        for_range(first + warp, end, WARPS, |j| {
            let ([start, end], a) = (self.turned.rows(j, inputs), column(j).start);
            let own = Var::new(Number::zero(element));
            for_each_in_warp(start, end, |i| {
                own.update(|it| a.at(i).load().conj_if(self.conjugates).mul_add(x.load(i), it));
            });
            let total = warp_reduce(own.get(), |left, right| left + right);
            sum.update(|it| row.eq(j).select(it + total, it));
        });

        let partials = shared(element, WARPS * WARP_SIZE).at(lane);
        partials.at(warp * WARP_SIZE).store(sum.get());
        barrier();
        (1..WARPS).fold(sum.get(), |sum, other| sum + partials.at(other * WARP_SIZE).load())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Multiply(Element);

impl Generated for Multiply {
    /// The lengths of x and y, and then they.
    type Arguments = (Operator, [u64; 2], [Vector; 2], [Scalar; 2]);

    fn name(&self) -> String {
        format!("band_product_{}", self.0)
    }

    fn block(&self) -> [u32; 3] {
        BLOCK
    }

    fn build(&self, (a, [inputs, outputs], vectors, scalars): Inside<Self::Arguments>) {
        let ([x, y], zero) = (vectors.map(|it| it.of(self.0)), Number::zero(self.0));
        let [alpha, beta] = scalars.map(|it| it.get(self.0));
        let (first, is_read) = (block_index(Axis::X).wide() * WARP_SIZE, !alpha.is_zero());
        let inputs = [Int::new(0), is_read.select(inputs, Int::new(0))];
        let sum = Var::new(a.sums(x, [first, outputs.min(first + WARP_SIZE)], inputs));
        let row = first + thread(Axis::X);
        exit_if(thread(Axis::Y).ne(0) | row.ge(outputs));
        when(is_read & a.is_unit, || sum.update(|it| it + x.load(row)));
        when(is_read & a.is_real, || {
            let main = a.stored.column(self.0, 0)(row).start.at(row).load();
            sum.update(|it| main.re().mul_add(x.load(row), it));
        });
        let old = either(beta.is_zero(), || zero, || beta * y.load(row));
        y.store(row, alpha.eq(1.0).select(sum.get() + old, alpha.mul_add(sum.get(), old)));
    }
}

/// One block does it all, since each step needs the last.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Solve(Element);

impl Generated for Solve {
    /// The order, the vector, and whether it is solved from its start.
    type Arguments = (Operator, u64, Vector, bool);

    fn name(&self) -> String {
        format!("band_solve_{}", self.0)
    }

    fn block(&self) -> [u32; 3] {
        BLOCK
    }

    fn build(&self, (a, n, x, is_forward): Inside<Self::Arguments>) {
        let (x, column) = (x.of(self.0), a.stored.column(self.0, 0));
        let (lane, warp, zero) = (thread(Axis::X), thread(Axis::Y), Number::zero(self.0));
        // The transpose of the square on the diagonal, so that no step waits for memory.
        let tile = shared_tile(self.0);
        for_range(0, n, WARP_SIZE, |done| {
            let count = (n - done).min(WARP_SIZE);
            let [first, start] =
                is_forward.select([done, Int::new(0)], [n - done - count, n - done]);
            let (row, is_row, count) = (first + lane, lane.lt(count), count.narrow());
            for_range(warp, count, WARPS, |j| {
                let entry = || column(first + j).start.at(row).load().conj_if(a.conjugates);
                when(is_row & a.plain.hold(lane, j), || tile(j, lane).store(entry()));
                when(is_row & a.turned.hold(lane, j), || tile(lane, j).store(entry()));
            });
            let known = a.sums(x, [first, first + count], [start, start + done]);
            when(warp.eq(0), || {
                let value = Var::new(either(is_row, || x.load(row) - known, || zero));
                for_range(0, count, 1, |step| {
                    let j = is_forward.select(step, count - 1 - step);
                    let solved = shuffle(value.get(), j);
                    let solved = either(a.is_unit, || solved, || solved / tile(j, j).load());
                    let rest = (-tile(j, lane).load()).mul_add(solved, value.get());
                    let depends = a.plain.hold(lane, j) | a.turned.hold(j, lane);
                    value.update(|it| lane.eq(j).select(solved, depends.select(rest, it)));
                });
                when(is_row, || x.store(row, value.get()));
            });
            barrier();
        });
    }
}
