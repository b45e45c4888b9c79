//! A thread for each element of D.

use anywarp_base::{Generated, Result, Stream};
use anywarp_builder::{Number, Var, for_each_in_grid, for_range};
use anywarp_native::Product;

use crate::operands::{Operands, OperandsInside, Types};

const THREADS: u32 = 128;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Plain(pub Types);

pub fn launch(stream: &Stream, product: &Product) -> Result {
    let count = product.m.saturating_mul(product.n).saturating_mul(product.batches);
    let grid = Stream::grid_for(count, THREADS);
    stream.launch(&Plain(Types::of(product)), grid, &Operands::of(product))
}

impl Generated for Plain {
    type Arguments = Operands;

    fn name(&self) -> String {
        format!("gemm_plain_{}", self.0)
    }

    fn block(&self) -> [u32; 3] {
        [THREADS, 1, 1]
    }

    fn build(&self, it: OperandsInside) {
        let (types, depth) = (self.0, it.depth(self.0));
        for_each_in_grid(it.m * it.n * it.batches, |index| {
            let (rest, row) = index.split(it.m);
            let (batch, column) = rest.split(it.n);
            let [a, b] = it.factors(types, batch, depth);
            let sum = Var::new(Number::zero(types.sum()));
            for_range(0, depth, 1, |term| {
                let x = a.at(it.a.offset(row, term)).load().conj_if(it.a.conjugate);
                let y = b.at(it.b.offset(term, column)).load().conj_if(it.b.conjugate);
                sum.update(|sum| x.mul_add(y, sum));
            });
            it.output(types, batch).store(row, column, sum.get());
        });
    }
}
