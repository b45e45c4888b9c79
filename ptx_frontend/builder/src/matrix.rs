//! Products of the matrices that a warp holds together. All 32 lanes take part in each operation.
//!
//! A register of a factor is a lane's share of a tile of 8 lines of 16 bytes, each a row of A or a
//! column of B: lane `4 * line + quarter` has that quarter of that line.

use anywarp_ir::{self as ir, BinaryOp, Matrix, Op, Product, Rounding, Rows, Tiles, Type};

use crate::current::emit;
use crate::{Element, Int, Number, Pointer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Factors {
    F16,
    Bf16,
    /// Singles, whose 13 lowest bits are ignored.
    Tf32,
    I8,
}

impl Factors {
    pub fn element(self) -> Element {
        match self {
            Factors::F16 => Element::F16,
            Factors::Bf16 => Element::Bf16,
            Factors::Tf32 => Element::F32,
            Factors::I8 => Element::I8,
        }
    }

    /// `A B + C`, where C has 16 rows and 8 columns, and a line of A or B has 32 bytes.
    ///
    /// The tiles of A go down the rows and then along them. Lane `4 * row + pair` has that pair of
    /// neighbours in that row of C, and then in the eighth row after it.
    pub fn multiply_add(self, a: [Int; 4], b: [Int; 2], c: [Number; 4]) -> [Number; 4] {
        let element = match self {
            Factors::F16 => ir::Element::F16,
            Factors::Bf16 => ir::Element::BF16,
            Factors::Tf32 => ir::Element::Tf32,
            Factors::I8 => ir::Element::S8,
        };
        let product = Product {
            m: 16,
            n: 8,
            k: (32 / self.element().bytes()) as u16,
            a: element,
            b: element,
            rounding: Rounding::Nearest,
            bit_operation: BinaryOp::And,
            sparsity: None,
        };
        let sum = self.element().sum();
        let factors = a.into_iter().chain(b).map(|register| register.0);
        let args = Vec::from_iter(factors.chain(c.map(|number| number.to(sum).real)));
        let sums = emit(|b| b.emit(Op::Matrix(Matrix::Product(product)), &args, &[Type::B32; 4]));
        std::array::from_fn(|index| Number::of(sum, sums[index]))
    }
}

impl Pointer {
    /// Loads four tiles from shared memory. Lane `8 * tile + row` points to that row of that tile,
    /// which is aligned to its 16 bytes. A row is a line, or if `is_transposed` it has one 16-bit
    /// element of each line.
    pub fn load_tiles(self, is_transposed: bool) -> [Int; 4] {
        let tiles = Tiles { rows: Rows::Listed, element: Type::B16, run: 2, is_transposed };
        let load = Op::Matrix(Matrix::Load(tiles, self.access));
        let loaded = emit(|b| b.emit(load, &[self.address.0], &[Type::B32; 4]));
        std::array::from_fn(|index| Int(loaded[index]))
    }
}
