//! `A = Q R`. Q is a product of reflectors `I - tau v v'`, each `v` being 1 and then a column of A
//! below the diagonal.

use faer::linalg::matmul::matmul_with_conj;
use faer::linalg::triangular_solve::*;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::math_utils::*;
use faer::{Accum, ColMut, Conj, Mat, MatMut, MatRef, Par};

use crate::{ComplexField, divide, first_zero, subtract_product};

/// The most reflectors that are applied at once.
const PANEL: usize = 32;

/// `geqrf`. There is a `tau` for each element of the diagonal.
pub fn qr<T: ComplexField>(mut a: MatMut<T>, mut taus: &mut [T]) {
    while !taus.is_empty() {
        let width = (taus.len() / 2).clamp(1, PANEL);
        let ((mut panel, mut rest), (first, others)) =
            (a.split_at_col_mut(width), taus.split_at_mut(width));
        match first {
            [tau] => *tau = make_reflector(panel.rb_mut().col_mut(0)),
            _ => qr(panel.rb_mut(), first),
        }
        reflect(panel.rb(), first, rest.rb_mut());
        (a, taus) = (rest.split_at_row_mut(width).1, others);
    }
}

/// `gels`, where A is not wide. It leaves A's factors, and the solution in the first rows of B.
pub fn least_squares<T: ComplexField>(mut a: MatMut<T>, mut b: MatMut<T>) -> i32 {
    let n = a.ncols();
    let mut taus = vec![zero(); n];
    qr(a.rb_mut(), &mut taus);
    for (start, taus) in (0..).step_by(PANEL).zip(taus.chunks(PANEL)) {
        let panel = a.rb().get(start.., start..start + taus.len());
        reflect(panel, taus, b.rb_mut().get_mut(start.., ..));
    }
    solve_upper_triangular_in_place(a.rb().get(..n, ..), b.get_mut(..n, ..), Par::Seq);
    first_zero(a.rb())
}

/// `larfg`: the reflector that leaves a real number, and zeros below it.
fn make_reflector<T: ComplexField>(column: ColMut<T>) -> T {
    let (mut head, below) = column.split_at_row_mut(1);
    let (first, rest) = (head[0].clone(), below.norm_l2());
    if rest == zero() && imag(&first) == zero() {
        return zero();
    }
    let norm = hypot(&abs(&first), &rest);
    head[0] = from_real(&if real(&first) < zero() { norm } else { -norm });
    let mut difference = &first - &head[0];
    divide(below, &difference);
    divide(ColMut::from_mut(&mut difference), &head[0]);
    -difference
}

/// Applies the adjoints of some reflectors, the first first.
fn reflect<T: ComplexField>(panel: MatRef<T>, taus: &[T], target: MatMut<T>) {
    let vectors = Mat::from_fn(panel.nrows(), taus.len(), |i, j| match i.cmp(&j) {
        std::cmp::Ordering::Less => zero(),
        std::cmp::Ordering::Equal => one(),
        std::cmp::Ordering::Greater => panel[(i, j)].clone(),
    });
    let weighted = |right: MatRef<T>| {
        let (mut sums, left) = (Mat::zeros(taus.len(), right.ncols()), vectors.transpose());
        let (replace, alone) = (Accum::Replace, Par::Seq);
        matmul_with_conj(&mut sums, replace, left, Conj::Yes, right, Conj::No, one(), alone);
        for column in sums.col_iter_mut() {
            column.iter_mut().zip(taus).for_each(|(sum, tau)| *sum *= conj(tau));
        }
        sums
    };
    // Each reflector takes away a multiple of its vector, which depends on those before it.
    let (overlaps, mut multiples) = (weighted(vectors.as_ref()), weighted(target.rb()));
    solve_unit_lower_triangular_in_place(overlaps.as_ref(), multiples.as_mut(), Par::Seq);
    subtract_product(target, vectors.as_ref(), multiples.as_ref());
}
