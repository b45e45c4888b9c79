//! `A * B + C`: each lane fetches the terms of its own sums.

use super::{from_lane, pick, place_in_tile};
use crate::{Builder, Element, Product, Type, UnaryOp, Value};

impl Product {
    pub(super) fn expand(self, b: &mut Builder, args: &[Value], as_loops: bool) -> Vec<Value> {
        let [rows, columns, addends] = self.operands(args);
        let (factors, mut sums) = (Factors::new(b, self, rows, columns), addends.to_vec());
        match self.sparsity {
            None => self.dense(b, &factors, &mut sums, as_loops),
            Some(_) => self.sparse(b, &factors, args[args.len() - 1], &mut sums),
        }
        if self.a.sum() == Element::F32 {
            sums.iter_mut().for_each(|sum| *sum = b.fadd(*sum, 0.0));
        }
        sums
    }

    fn dense(self, b: &mut Builder, factors: &Factors, sums: &mut [Value], as_loops: bool) {
        for tile in 0..factors.depth / factors.per_register / 4 {
            each_quarter(b, sums, as_loops, |b, quarter, sums| {
                for place in 0..factors.per_register {
                    let term = Term { tile, quarter, place };
                    let (rows, columns) = (factors.of_rows(b, term), factors.of_columns(b, term));
                    for (number, sum) in sums.iter_mut().enumerate() {
                        let (row, column) = factors.row_and_column(number);
                        *sum = self.accumulate(b, rows[row], columns[column], *sum);
                    }
                }
            });
        }
    }

    /// Each chunk of a row has four places, of which two are stored, and four bits that name them.
    fn sparse(self, b: &mut Builder, factors: &Factors, metadata: Value, sums: &mut [Value]) {
        let stored = match self.a.bits() {
            32 => 1,
            4 => 4,
            _ => 2,
        };
        let chunks = factors.depth / (2 * stored);
        for chunk in 0..chunks {
            let first = chunk * 2 * stored;
            let columns: Vec<_> = (first..first + 2 * stored)
                .map(|k| {
                    let term = factors.locate(b, k);
                    factors.of_columns(b, term)
                })
                .collect();
            let indices = [0, 1].map(|row| self.indices(b, factors, metadata, row, chunk, chunks));
            for element in 0..stored {
                let term = factors.locate(b, chunk * stored + element);
                let rows = factors.of_rows(b, term);
                // A place holds half a tf32, one element of 8 or 16 bits, or two of 4 bits.
                let per_place = stored.div_ceil(2);
                let shift = if stored == 1 { 1 } else { 2 * (element / per_place) as u32 };
                for (place, sum) in sums.iter_mut().enumerate() {
                    let (row, column) = factors.row_and_column(place);
                    let candidates = columns.iter().skip(element % per_place).step_by(per_place);
                    let candidates: Vec<_> = candidates.map(|terms| terms[column]).collect();
                    let index = b.shr_u(indices[row], shift);
                    let term = pick(b, index, &candidates);
                    *sum = self.accumulate(b, rows[row], term, *sum);
                }
            }
        }
    }

    /// A word that starts with the four bits of a chunk, for the upper or the lower tile of rows.
    fn indices(
        self,
        b: &mut Builder,
        factors: &Factors,
        metadata: Value,
        row: usize,
        chunk: usize,
        chunks: usize,
    ) -> Value {
        let (holder, nibble) = match self.a.bits() {
            16.. => (chunk / 4, chunk % 4 + 4 * row),
            _ => (chunk / 8 * 2 + row, chunk % 8),
        };
        let selector = usize::from(self.sparsity.unwrap_or(0));
        let lane = b.add(factors.row_lane, ((selector * chunks / 4 + holder) % 4) as u32);
        let word = from_lane(b, metadata, lane);
        b.shr_u(word, 4 * nibble as u32)
    }

    fn accumulate(self, b: &mut Builder, x: Value, y: Value, sum: Value) -> Value {
        let product = if self.a == Element::Bit {
            let bits = b.binary(self.bit_operation, x, y);
            b.unary(UnaryOp::CountOnes, bits)
        } else if self.a.sum() == Element::S32 {
            b.mul(x, y)
        } else {
            return self.rounding.fma(b, [x, y, sum]);
        };
        b.add(sum, product)
    }
}

fn each_quarter(
    b: &mut Builder,
    sums: &mut [Value],
    as_loop: bool,
    step: impl Fn(&mut Builder, Value, &mut [Value]),
) {
    if !as_loop {
        return (0..4).for_each(|quarter| {
            let quarter = b.constant(Type::B32, quarter);
            step(b, quarter, sums);
        });
    }
    let counter = b.variable(Type::B32);
    let carried: Vec<_> = sums.iter().map(|&sum| b.variable(b.ty(sum))).collect();
    let save = |b: &mut Builder, sums: &[Value]| {
        carried.iter().zip(sums).for_each(|(&variable, &sum)| b.set(variable, sum));
    };
    b.set(counter, 0);
    save(b, sums);
    b.repeat_while(|b| {
        let quarter = b.get(counter);
        carried.iter().zip(&mut *sums).for_each(|(&variable, sum)| *sum = b.get(variable));
        step(b, quarter, sums);
        save(b, sums);
        let next = b.add(quarter, 1);
        b.set(counter, next);
        b.lt_u(next, 4)
    });
}

/// Fetches the terms that a lane's sums need from the lanes that hold them.
struct Factors {
    a: Vec<Value>,
    b: Vec<Value>,
    per_register: usize,
    row_tiles: usize,
    /// The number of terms in a column of B.
    depth: usize,
    /// The first lanes that hold this lane's row of A, and its first column of B.
    row_lane: Value,
    column_lane: Value,
}

/// Where a term of a line is.
#[derive(Clone, Copy)]
struct Term {
    tile: usize,
    quarter: Value,
    /// In the register.
    place: usize,
}

impl Factors {
    fn new(builder: &mut Builder, product: Product, a: &[Value], b: &[Value]) -> Factors {
        let (line, quarter) = place_in_tile(builder);
        let (a, b) = (product.a.decode(builder, a), product.b.decode(builder, b));
        Factors {
            per_register: if product.a == Element::Bit { 1 } else { product.a.per_register() },
            row_tiles: product.row_tiles(),
            depth: 4 * b.len() / product.column_tiles(),
            row_lane: builder.shl(line, 2),
            column_lane: builder.shl(quarter, 3),
            a,
            b,
        }
    }

    /// Which of [`Factors::of_rows`] and of [`Factors::of_columns`] a sum takes.
    fn row_and_column(&self, sum: usize) -> (usize, usize) {
        (sum / 2 % self.row_tiles, sum / 2 / self.row_tiles * 2 + sum % 2)
    }

    fn locate(&self, b: &mut Builder, k: usize) -> Term {
        let (register, place) = (k / self.per_register, k % self.per_register);
        Term { tile: register / 4, quarter: b.constant(Type::B32, register as u64 % 4), place }
    }

    fn of_rows(&self, b: &mut Builder, Term { tile, quarter, place }: Term) -> Vec<Value> {
        let lane = b.add(self.row_lane, quarter);
        let term = |row| self.a[(tile * self.row_tiles + row) * self.per_register + place];
        (0..self.row_tiles).map(|row| from_lane(b, term(row), lane)).collect()
    }

    fn of_columns(&self, b: &mut Builder, Term { tile, quarter, place }: Term) -> Vec<Value> {
        let first = b.add(self.column_lane, quarter);
        let lanes = [first, b.add(first, 4)];
        let terms =
            self.b.chunks(self.depth / 4).map(|line| line[tile * self.per_register + place]);
        terms.flat_map(|term| lanes.map(|lane| from_lane(b, term, lane))).collect()
    }
}
