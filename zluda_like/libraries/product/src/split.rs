//! Long sums for few results: slices of k become a batch, and one more kernel adds their sums in
//! order. The slices depend only on the sizes and the device, so the bits repeat.

use anywarp_base::{Batch, Generated, Inside, Matrix, Result, Scalar, Stream};
use anywarp_builder::{Int, Number, Var, for_each_in_grid, for_range};
use anywarp_native::Product;

use crate::operands::{Operands, Types};

const THREADS: u32 = 128;
/// A slice is a multiple of this long, which keeps the factors' alignment too.
const SLICE_STEP: u64 = 256;
const MOST_SLICES: u64 = 256;

/// The length of a slice, if slices pay on a GPU that has room for this many.
pub fn slice_length(product: &Product, room: u64) -> Option<u64> {
    let slices = room.clamp(1, MOST_SLICES);
    let length = product.k.div_ceil(slices).max(1).next_multiple_of(SLICE_STEP);
    let is_single = |it: Matrix| product.batches == 1 && matches!(it.batch, Batch::Stride(_));
    (is_single(product.a) && is_single(product.b) && product.k >= 3 * length).then_some(length)
}

/// `run` launches the products of the slices.
pub fn launch(
    stream: &Stream,
    product: &Product,
    length: u64,
    run: impl Fn(&Product) -> Result,
) -> Result {
    let Product { m, n, k, sum, .. } = *product;
    let (whole, slices) = (k / length, k.div_ceil(length));
    let scratch = stream.scratch(m * n * slices * sum.bytes() as u64)?;
    let part = |first: u64, batches, k| {
        let from = |it: Matrix, stride: i64, bytes: usize| {
            let address = it.address.wrapping_add_signed(first as i64 * stride * bytes as i64);
            Matrix { address, batch: Batch::Stride(stride), ..it }
        };
        let (a, b, bytes) = (product.a, product.b, product.factors.bytes());
        let a = from(a, length as i64 * a.column_stride, bytes);
        let b = from(b, length as i64 * b.row_stride, bytes);
        let d =
            from(Matrix::column_major(scratch.address(), m as i64), (m * n) as i64, sum.bytes());
        let (alpha, beta) = (Scalar::ONE, Scalar::ZERO);
        run(&Product { k, batches, output: sum, a, b, c: d, d, alpha, beta, ..*product })
    };
    part(0, whole, length)?;
    if slices > whole {
        part(whole, 1, k % length)?;
    }
    let arguments = (Operands::of(product), scratch.address(), slices);
    stream.launch(&AddSlices(Types::of(product)), Stream::grid_for(m * n, THREADS), &arguments)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct AddSlices(pub Types);

impl Generated for AddSlices {
    /// With the slices' sums, and their number.
    type Arguments = (Operands, u64, u64);

    fn name(&self) -> String {
        format!("gemm_add_slices_{}", self.0)
    }

    fn block(&self) -> [u32; 3] {
        [THREADS, 1, 1]
    }

    fn build(&self, (it, sums, slices): Inside<Self::Arguments>) {
        let (types, count) = (self.0, it.m * it.n);
        let slices = it.depth(types).eq(0).select(Int::new(0), slices);
        for_each_in_grid(count, |index| {
            let (sums, total) = (sums.pointer(types.sum()), Var::new(Number::zero(types.sum())));
            for_range(0, slices, 1, |slice| {
                total.update(|total| total + sums.read_only().at(slice * count + index).load());
            });
            let (column, row) = index.split(it.m);
            it.output(types, Int::new(0)).store([(row, column, total.get())]);
        });
    }
}
