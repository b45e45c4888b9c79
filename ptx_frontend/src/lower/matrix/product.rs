//! `D = A * B + C` on fragments, which `mma` and `wmma` share.
//!
//! Tiles of A go down the rows and then along k, those of B along k and then across the columns,
//! and those of C down the rows and then across. A lane holds two neighbours in each tile of C.

use super::element::{Element, F16, F64, S32};
use super::{Shape, from_lane, pick, place_in_tile};
use crate::ir::numeric::Rounding;
use crate::ir::{BinaryOp, Builder, Type, UnaryOp, Value};
use crate::lower::arithmetic::{ROUNDINGS, saturating};
use crate::lower::{Context, Refusal, Result};

pub struct Product {
    pub shape: Shape,
    pub a: Element,
    pub b: Element,
    pub c: Element,
    pub d: Element,
    rounding: Rounding,
    saturates: bool,
    /// What stands for multiplication between bits.
    bit_operation: BinaryOp,
}

/// A holds only half of its elements, and `metadata` says which.
#[derive(Clone, Copy)]
pub struct Sparsity {
    pub metadata: Value,
    /// Which lanes of each four hold the metadata.
    pub selector: usize,
}

impl Product {
    /// Takes the modifiers that depend on the types.
    pub fn take(cx: &mut Context, shape: Shape, [d, a, b, c]: [Element; 4]) -> Result<Product> {
        let accumulates = |it: Element| it == a.sum() || (it == F16 && a.sum() == F16.sum());
        let factors_fit = a.bits() == b.bits() && a.sum() == b.sum();
        if !(factors_fit && accumulates(c) && accumulates(d)) {
            return Err(Refusal::malformed("the matrices' types do not go together"));
        }
        let mut product = Product {
            shape,
            a,
            b,
            c,
            d,
            rounding: Rounding::Nearest,
            saturates: d == S32 && cx.take("satfinite"),
            bit_operation: BinaryOp::And,
        };
        if a == F64 {
            product.rounding = cx.take_one(ROUNDINGS).unwrap_or(Rounding::Nearest);
        } else if a == Element::Bit {
            cx.require("popc")?;
            product.bit_operation =
                cx.require_one(&[("and", BinaryOp::And), ("xor", BinaryOp::Xor)])?;
        }
        Ok(product)
    }

    /// Computes operand 0 from the decoded fragments of A and B, and operand 3.
    pub fn run(
        &self,
        cx: &mut Context,
        a: &[Value],
        b: &[Value],
        sparsity: Option<Sparsity>,
    ) -> Result<()> {
        let Shape { m, n, k } = self.shape;
        let tile_width = 4 * self.a.per_register() * if sparsity.is_some() { 2 } else { 1 };
        if k % tile_width != 0 {
            return Err(Refusal::malformed("the shape does not go with these types"));
        }
        let addends = cx.read_vector(3, self.c.register(), self.c.registers(m * n))?;
        let addends = self.c.decode(&mut cx.b, &addends);
        let mut sums = addends.clone();
        if self.saturates {
            sums.fill(cx.b.constant(Type::B32, 0));
        }
        let per_register = if self.a == Element::Bit { 1 } else { self.a.per_register() };
        let factors = Factors::new(&mut cx.b, self.shape, a, b, per_register);
        match sparsity {
            None => self.dense(&mut cx.b, &factors, &mut sums),
            Some(sparsity) => self.sparse(&mut cx.b, &factors, sparsity, &mut sums),
        }
        if self.saturates {
            sums = sums
                .iter()
                .zip(addends)
                .map(|(&sum, c)| saturating(&mut cx.b, BinaryOp::Add, true, [c, sum]))
                .collect();
        }
        let registers = self.d.encode(&mut cx.b, sums);
        cx.write_vector(0, self.d.register(), &registers)
    }

    fn dense(&self, b: &mut Builder, factors: &Factors, sums: &mut [Value]) {
        for k in 0..factors.depth {
            let (rows, columns) = (factors.of_rows(b, k), factors.of_columns(b, k));
            for (place, sum) in sums.iter_mut().enumerate() {
                let (row, column) = factors.row_and_column(place);
                *sum = self.accumulate(b, rows[row], columns[column], *sum);
            }
        }
    }

    /// Each chunk of a row has four places, of which two are stored, and four bits that name them.
    fn sparse(&self, b: &mut Builder, factors: &Factors, sparsity: Sparsity, sums: &mut [Value]) {
        let stored = match self.a.bits() {
            32 => 1,
            4 => 4,
            _ => 2,
        };
        let chunks = factors.depth / (2 * stored);
        for chunk in 0..chunks {
            let first = chunk * 2 * stored;
            let columns: Vec<_> =
                (first..first + 2 * stored).map(|k| factors.of_columns(b, k)).collect();
            let indices = [0, 1].map(|row| self.indices(b, factors, sparsity, row, chunk, chunks));
            for element in 0..stored {
                let rows = factors.of_rows(b, chunk * stored + element);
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
        &self,
        b: &mut Builder,
        factors: &Factors,
        sparsity: Sparsity,
        row: usize,
        chunk: usize,
        chunks: usize,
    ) -> Value {
        let (holder, nibble) = match self.a.bits() {
            16.. => (chunk / 4, chunk % 4 + 4 * row),
            _ => (chunk / 8 * 2 + row, chunk % 8),
        };
        let lane = b.add(factors.row_lane, ((sparsity.selector * chunks / 4 + holder) % 4) as u32);
        let word = from_lane(b, sparsity.metadata, lane);
        b.shr_u(word, 4 * nibble as u32)
    }

    pub fn accumulate(&self, b: &mut Builder, x: Value, y: Value, sum: Value) -> Value {
        let product = match self.a {
            Element::Float(_) | Element::Tf32 | Element::Fp8(_) => {
                return self.rounding.fma(b, [x, y, sum]);
            }
            Element::Integer { .. } => b.mul(x, y),
            Element::Bit => {
                let bits = b.binary(self.bit_operation, x, y);
                b.unary(UnaryOp::CountOnes, bits)
            }
        };
        b.add(sum, product)
    }
}

/// Fetches the terms that a lane's sums need from the lanes that hold them.
struct Factors<'a> {
    a: &'a [Value],
    b: &'a [Value],
    per_register: usize,
    row_tiles: usize,
    /// The number of terms in a column of B.
    depth: usize,
    /// The first lanes that hold this lane's row of A, and its first column of B.
    row_lane: Value,
    column_lane: Value,
}

impl<'a> Factors<'a> {
    fn new(
        builder: &mut Builder,
        shape: Shape,
        a: &'a [Value],
        b: &'a [Value],
        per_register: usize,
    ) -> Self {
        let (line, quarter) = place_in_tile(builder);
        Factors {
            a,
            b,
            per_register,
            row_tiles: shape.m / 8,
            depth: 32 * b.len() / shape.n,
            row_lane: builder.shl(line, 2),
            column_lane: builder.shl(quarter, 3),
        }
    }

    /// Which of [`Factors::of_rows`] and of [`Factors::of_columns`] a sum takes.
    fn row_and_column(&self, sum: usize) -> (usize, usize) {
        (sum / 2 % self.row_tiles, sum / 2 / self.row_tiles * 2 + sum % 2)
    }

    /// The tile, the quarter and the place in the register of the `k`th term of a line.
    fn locate(&self, k: usize) -> (usize, u32, usize) {
        (k / self.per_register / 4, (k / self.per_register % 4) as u32, k % self.per_register)
    }

    fn of_rows(&self, b: &mut Builder, k: usize) -> Vec<Value> {
        let (tile, quarter, place) = self.locate(k);
        let lane = b.add(self.row_lane, quarter);
        let term = |row| self.a[(tile * self.row_tiles + row) * self.per_register + place];
        (0..self.row_tiles).map(|row| from_lane(b, term(row), lane)).collect()
    }

    fn of_columns(&self, b: &mut Builder, k: usize) -> Vec<Value> {
        let (tile, quarter, place) = self.locate(k);
        let lanes = [quarter, quarter + 4].map(|offset| b.add(self.column_lane, offset));
        let terms =
            self.b.chunks(self.depth / 4).map(|line| line[tile * self.per_register + place]);
        terms.flat_map(|term| lanes.map(|lane| from_lane(b, term, lane))).collect()
    }
}
