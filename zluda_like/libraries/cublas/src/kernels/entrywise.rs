//! Matrices element by element: sums and copies, scaling by a diagonal, and rank updates. A warp
//! has part of one column of the target, whose rows are neighbours in memory.

use anywarp_base::{Element, Extent, Generated, Inside, Recipe, Result, Scalar, Stream, arguments};
use anywarp_builder::{Bool, Int, Number, Pointer, either, exit_if};

use super::stored::{Columns, Diagonals, Stored};
use super::{BLOCK, FULL_PRECISION, Vector, WARPS, for_each_in_warp, grid_of, warp_in_grid};

const RUN: u64 = 2048;
/// Where an input is transposed, so that the next warps find its rows in the cache.
const SHORT_RUN: u64 = 64;

pub fn all() -> Vec<Recipe> {
    let each = |it| [Recipe::new(Sum(it, it)), Recipe::new(Weigh(it)), Recipe::new(Update(it))];
    let widening = Recipe::new(Sum(Element::I8, Element::F32));
    FULL_PRECISION.into_iter().flat_map(each).chain([widening]).collect()
}

arguments! {
    pub struct Target as TargetInside {
        place: Columns,
        diagonals: Diagonals,
        rows: u64,
        columns: u64,
        batches: u64,
        run: u64,
        runs: u64,
        /// Whether its diagonal is made real.
        is_hermitian: bool,
    }
}

fn launch<K: Generated<Arguments = (Target, More)>, More>(
    stream: &Stream,
    key: K,
    (stored, is_hermitian, run): (Stored, bool, u64),
    more: More,
) -> Result {
    let Extent { rows, columns, batches, .. } = stored.extent;
    let (place, diagonals, runs) = (stored.columns(), stored.diagonals, rows.div_ceil(run));
    let target = Target { place, diagonals, rows, columns, batches, run, runs, is_hermitian };
    let warps = runs.saturating_mul(columns).saturating_mul(batches);
    stream.launch(&key, grid_of(warps.div_ceil(WARPS.into()))?, &(target, more))
}

/// What one warp writes.
struct Part {
    batch: Int,
    column: Int,
    rows: [Int; 2],
    start: Pointer,
    is_hermitian: Bool,
}

impl TargetInside {
    fn part(&self, element: Element) -> Part {
        let (rest, column) = warp_in_grid().split(self.columns);
        let (batch, run) = rest.split(self.runs);
        exit_if(batch.ge(self.batches));
        let rows = [run * self.run, self.rows.min((run + 1) * self.run)];
        let start = self.place.column(element, batch)(column).start;
        let rows = self.diagonals.rows(column, rows);
        Part { batch, column, rows, start, is_hermitian: self.is_hermitian }
    }
}

impl Part {
    fn fill(&self, value: impl FnOnce(Int) -> Number) {
        for_each_in_warp(self.rows[0], self.rows[1], |row| {
            let value = value(row);
            let is_real = self.is_hermitian & row.eq(self.column);
            self.start.at(row).store(is_real.select(value.re(), value));
        });
    }
}

macro_rules! kernel {
    ($key:ident($name:expr, $more:ty) $build:item) => {
        impl Generated for $key {
            type Arguments = (Target, $more);

            fn name(&self) -> String {
                format!("{}_{}", $name, self.0)
            }

            fn block(&self) -> [u32; 3] {
                BLOCK
            }

            $build
        }
    };
}

/// From one type to another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Sum(Element, Element);

/// `C = alpha A + beta B`. A term whose scalar is 0 is not read. A scalar of 1 changes no bit.
pub fn sum(stream: &Stream, c: Stored, terms: [(Scalar, Stored); 2], is_hermitian: bool) -> Result {
    let is_near = terms.iter().all(|(_, term)| term.extent.matrix.row_stride == 1);
    let target = (c, is_hermitian, if is_near { RUN } else { SHORT_RUN });
    let key = Sum(terms[0].1.extent.element, c.extent.element);
    launch(stream, key, target, terms.map(|(scalar, term)| (scalar, term.columns())))
}

/// `to = alpha from`
pub fn scale(stream: &Stream, to: Stored, alpha: Scalar, from: Stored) -> Result {
    sum(stream, to, [(alpha, from), (Scalar::ZERO, from)], false)
}

kernel! { Sum("geam", [(Scalar, Columns); 2])
    fn build(&self, (target, terms): Inside<Self::Arguments>) {
        let (Sum(from, to), part) = (*self, target.part(self.1));
        let [(has_a, a), (has_b, b)] = terms.map(|(scalar, term)| {
            let (scalar, line) = (scalar.get(to), term.column(from, part.batch)(part.column));
            let scaled = move |row| {
                let value = line.load(row).to(to).conj_if(term.matrix.conjugate);
                scalar.eq(1.0).select(value, scalar * value)
            };
            let is_there = !scalar.is_zero();
            (is_there, move |row| either(is_there, || scaled(row), || Number::zero(to)))
        });
        part.fill(|row| {
            let (a, b) = (a(row), b(row));
            has_b.select(has_a.select(a + b, b), a)
        });
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Weigh(Element);

/// Multiplies each row of A, or else each column, by its weight.
pub fn weigh(stream: &Stream, [c, a]: [Extent; 2], weights: Extent, by_rows: bool) -> Result {
    let more = (Stored::from(a).columns(), weights.into(), by_rows);
    launch(stream, Weigh(c.element), (c.into(), false, RUN), more)
}

kernel! { Weigh("dgmm", (Columns, Vector, bool))
    fn build(&self, (target, (a, weights, by_rows)): Inside<Self::Arguments>) {
        let (part, weights) = (target.part(self.0), weights.of(self.0));
        let a = a.column(self.0, 0)(part.column).start;
        part.fill(|row| {
            a.at(row).load() * either(by_rows, || weights.load(row), || weights.load(part.column))
        });
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Update(Element);

/// `A += alpha x y'`, and if `is_mutual` the transpose of that too. Where `y` stands for its
/// conjugate, so does the transpose.
pub fn update(
    stream: &Stream,
    (a, is_hermitian): (Stored, bool),
    alpha: Scalar,
    [x, y]: [Extent; 2],
    is_mutual: bool,
) -> Result {
    let more = (alpha, [x.into(), y.into()], [y.matrix.conjugate, is_mutual]);
    launch(stream, Update(x.element), (a, is_hermitian, RUN), more)
}

kernel! { Update("rank_update", (Scalar, [Vector; 2], [bool; 2]))
    fn build(&self, (target, (alpha, vectors, [conjugates, is_mutual])): Inside<Self::Arguments>) {
        let (alpha, [x, y]) = (alpha.get(self.0), vectors.map(|vector| vector.of(self.0)));
        exit_if(alpha.is_zero());
        let part = target.part(self.0);
        let of_x = alpha * y.load(part.column).conj_if(conjugates);
        let image = || (alpha * x.load(part.column)).conj_if(conjugates);
        let of_y = either(is_mutual, image, || alpha);
        part.fill(|row| {
            let sum = x.load(row).mul_add(of_x, part.start.at(row).load());
            either(is_mutual, || y.load(row).mul_add(of_y, sum), || sum)
        });
    }
}
