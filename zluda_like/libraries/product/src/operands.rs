//! What every kernel of a product gets, and the last step of each: from a sum to an element of D.

use std::fmt;

use anywarp_base::{Element, Matrix, Scalar, arguments};
use anywarp_builder::{Bool, Int, Number, Pointer, either, when};
use anywarp_native::Product;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Types {
    pub factors: Element,
    pub output: Element,
}

impl Types {
    pub fn of(product: &Product) -> Types {
        Types { factors: product.factors, output: product.output }
    }

    pub fn all() -> impl Iterator<Item = Types> {
        use Element::*;
        let alike = [F16, Bf16, F32, F64, C32, C64].map(|it| (it, it));
        let widening = [(F16, F32), (Bf16, F32), (I8, F32), (I8, I32)];
        alike.into_iter().chain(widening).map(|(factors, output)| Types { factors, output })
    }

    pub fn sum(self) -> Element {
        self.factors.sum()
    }

    /// That of `alpha` and `beta`.
    fn scale(self) -> Element {
        self.output.sum()
    }
}

impl fmt::Display for Types {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.factors == self.output {
            true => write!(f, "{}", self.factors),
            false => write!(f, "{}_{}", self.factors, self.output),
        }
    }
}

/// Which elements of a factor are neighbours in memory. Its lines are A's rows or B's columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// One term of neighbouring lines.
    Lines,
    /// Neighbouring terms of one line.
    Depth,
}

impl Order {
    pub const ALL: [Order; 2] = [Order::Lines, Order::Depth];

    /// Of a matrix whose rows are lines.
    pub fn of(matrix: Matrix) -> Order {
        let distance = |stride: i64| stride.unsigned_abs().wrapping_sub(1);
        match distance(matrix.row_stride) <= distance(matrix.column_stride) {
            true => Order::Lines,
            false => Order::Depth,
        }
    }

    /// Of something about lines and the same about terms, first the one for the neighbours.
    pub fn inner_first<T>(self, lines: T, terms: T) -> (T, T) {
        if self == Order::Lines { (lines, terms) } else { (terms, lines) }
    }
}

arguments! {
    pub struct Operands as OperandsInside {
        m: u64,
        n: u64,
        k: u64,
        batches: u64,
        a: Matrix,
        b: Matrix,
        c: Matrix,
        d: Matrix,
        alpha: Scalar,
        beta: Scalar,
    }
}

impl Operands {
    pub fn of(product: &Product) -> Operands {
        let Product { m, n, k, batches, a, b, c, d, alpha, beta, .. } = *product;
        Operands { m, n, k, batches, a, b, c, d, alpha, beta }
    }
}

impl OperandsInside {
    /// How many terms each sum has: none if `alpha` is zero.
    pub fn depth(&self, types: Types) -> Int {
        self.alpha.get(types.scale()).is_zero().select(Int::new(0), self.k)
    }

    /// The first elements of one product's A and B. An array of pointers is not read needlessly.
    pub fn factors(&self, types: Types, batch: Int, depth: Int) -> [Pointer; 2] {
        let starts = || [self.a, self.b].map(|it| it.start(types.factors, batch));
        let none = || [Int::new(0).pointer(types.factors); 2];
        either(depth.ne(0), starts, none).map(Pointer::read_only)
    }

    pub fn output(&self, types: Types, batch: Int) -> Output {
        let [alpha, beta] = [self.alpha, self.beta].map(|it| it.get(types.scale()));
        let (d, reads_c) = (self.d.start(types.output, batch), !beta.is_zero());
        let c = either(reads_c, || self.c.start(types.output, batch), || d);
        // Without terms, even an infinite `alpha` adds nothing.
        let alpha = self.k.eq(0).select(Number::zero(types.scale()), alpha);
        Output { operands: *self, alpha, beta, reads_c, c, d }
    }
}

/// The C and D of one product.
pub struct Output {
    operands: OperandsInside,
    alpha: Number,
    beta: Number,
    reads_c: Bool,
    c: Pointer,
    d: Pointer,
}

impl Output {
    /// Takes sums, each after its row and column, and ignores those outside D.
    pub fn store(&self, sums: impl IntoIterator<Item = (Int, Int, Number)>) {
        let OperandsInside { m, n, c, d, .. } = self.operands;
        let finish = |(row, column, sum): (Int, Int, Number)| {
            let exists = row.lt(m) & column.lt(n);
            let old = self.c.at(c.offset(row, column)).load_if(exists & self.reads_c);
            (exists, self.d.at(d.offset(row, column)), sum, old)
        };
        // C may be D, so no compiler would move a load ahead of a store.
        for (exists, place, sum, old) in Vec::from_iter(sums.into_iter().map(finish)) {
            when(exists, || place.store(self.alpha.mul_add(sum, self.beta * old)));
        }
    }
}
