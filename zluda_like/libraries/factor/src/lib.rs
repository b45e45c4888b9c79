//! Dense factorisations on the calling thread, stored as LAPACK stores them.
//!
//! The products and triangular solves are faer's. Its own factorisations would not do: its LU
//! divides by a zero pivot, where LAPACK's goes on, and its complex reflectors are not LAPACK's.

#![forbid(unsafe_code)]

mod lu;
mod qr;

pub use faer::traits::ComplexField;
pub use faer::{Conj, MatMut, MatRef, c32, c64};

pub use lu::{invert, invert_factored, lu, solve, solve_transposed};
pub use qr::{least_squares, qr};

use faer::traits::math_utils::{one, zero};
use faer::{Accum, Par};

/// LAPACK's `info`: the first zero on a triangle's diagonal, counted from 1, or else 0.
fn first_zero<T: ComplexField>(triangle: MatRef<T>) -> i32 {
    let mut diagonal = triangle.diagonal().column_vector().iter();
    diagonal.position(|it| *it == zero()).map_or(0, |index| index as i32 + 1)
}

fn subtract_product<T: ComplexField>(from: MatMut<T>, left: MatRef<T>, right: MatRef<T>) {
    faer::linalg::matmul::matmul(from, Accum::Add, left, right, -one::<T>(), Par::Seq);
}

/// By the reciprocal, unless that overflows.
fn divide<T: ComplexField>(column: faer::ColMut<T>, divisor: &T) {
    use faer::traits::math_utils::{abs1, is_finite, mul_real, recip, sqrt};
    let (inverse, root) = (recip(divisor), recip(&sqrt(&abs1(divisor))));
    match is_finite(&inverse) {
        true => column.iter_mut().for_each(|it| *it *= &inverse),
        false => {
            let inverse = recip(&mul_real(divisor, &root));
            column.iter_mut().for_each(|it| *it = mul_real(it, &root) * &inverse);
        }
    }
}
