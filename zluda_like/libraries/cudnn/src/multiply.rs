//! Matrix products of tensors.

use anywarp_base::{Result, Scalar, Stream};
use anywarp_product::{Product, Singles};
use anywarp_tensor::Tensor;

/// As `alpha` and `beta`.
pub const REPLACE: [Scalar; 2] = [Scalar::ONE, Scalar::ZERO];
pub const ADD: [Scalar; 2] = [Scalar::ONE, Scalar::ONE];

/// `d = alpha a b + beta d`, of matrices or batches of them. The factors have one type, and `d` has
/// that or its sum.
pub fn multiply(
    stream: &Stream,
    d: Tensor,
    [a, b]: [Tensor; 2],
    [alpha, beta]: [Scalar; 2],
) -> Result {
    let rows = d.rank() - 2;
    let product = Product {
        m: d.size(rows),
        n: d.size(rows + 1),
        k: a.size(rows + 1),
        batches: rows.checked_sub(1).map_or(1, |axis| d.size(axis)),
        factors: a.element,
        sum: a.element.sum(),
        output: d.element,
        a: a.matrix(),
        b: b.matrix(),
        c: d.matrix(),
        d: d.matrix(),
        alpha,
        beta,
    };
    anywarp_product::multiply(stream, &product, Singles::Exact)
}

pub fn transposed(matrix: Tensor) -> Tensor {
    matrix.swapped(matrix.rank() - 2, matrix.rank() - 1)
}
