//! `P A = L U`. A pivot is the row, counted from 1, that was swapped with the row of its own place.
//! It has the greatest modulus, as in cuBLAS, where LAPACK adds the parts' sizes. An empty list of
//! pivots stands for no pivoting.

use faer::linalg::triangular_solve::*;
use faer::perm::swap_rows_idx;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::math_utils::{abs, nan, one, zero};
use faer::{Conj, MatMut, MatRef, Par};

use crate::{ComplexField, divide, first_zero, subtract_product};

/// `getrf`, which gives `info`.
pub fn lu<T: ComplexField>(mut a: MatMut<T>, pivots: &mut [i32]) -> i32 {
    if a.nrows() > 0 && a.ncols() > 0 {
        by_halves(a.rb_mut(), pivots);
    }
    first_zero(a.rb())
}

fn by_halves<T: ComplexField>(mut a: MatMut<T>, pivots: &mut [i32]) {
    let half = a.nrows().min(a.ncols()) / 2;
    if half == 0 {
        return first_column(a, pivots.first_mut());
    }
    let (first, second) = pivots.split_at_mut(half.min(pivots.len()));
    let (mut left, mut right) = a.rb_mut().split_at_col_mut(half);
    by_halves(left.rb_mut(), first);
    swap_rows(right.rb_mut(), first.iter().enumerate());
    let (top_left, mut top_right, bottom_left, mut bottom_right) = a.split_at_mut(half, half);
    solve_unit_lower_triangular_in_place(top_left.rb(), top_right.rb_mut(), Par::Seq);
    subtract_product(bottom_right.rb_mut(), bottom_left.rb(), top_right.rb());
    by_halves(bottom_right, second);
    swap_rows(bottom_left, second.iter().enumerate());
    second.iter_mut().for_each(|pivot| *pivot += half as i32);
}

fn first_column<T: ComplexField>(mut a: MatMut<T>, pivot: Option<&mut i32>) {
    if let Some(pivot) = pivot {
        let sizes = a.rb().col(0).iter().map(abs).enumerate();
        let greatest = sizes.reduce(|best, next| if next.1 > best.1 { next } else { best });
        let row = greatest.map_or(0, |(row, _)| row);
        swap_rows_idx(a.rb_mut(), 0, row);
        *pivot = row as i32 + 1;
    }
    let (head, below) = a.col_mut(0).split_at_row_mut(1);
    if head[0] != zero() {
        divide(below, &head[0]);
    }
}

/// A pivot that is no row leaves NaNs.
fn swap_rows<'p, T: ComplexField>(
    a: MatMut<T>,
    pivots: impl Iterator<Item = (usize, &'p i32)> + Clone,
) {
    for mut column in a.col_iter_mut() {
        for (row, &pivot) in pivots.clone() {
            match (pivot as usize).wrapping_sub(1) {
                other if other >= column.nrows() => column.fill(nan()),
                other => swap_rows_idx(column.rb_mut().as_mat_mut(), row, other),
            }
        }
    }
}

/// `getrs`: replaces B by the X for which `A X = B`.
pub fn solve<T: ComplexField>(factors: MatRef<T>, pivots: &[i32], mut b: MatMut<T>) {
    swap_rows(b.rb_mut(), pivots.iter().enumerate());
    solve_unit_lower_triangular_in_place(factors, b.rb_mut(), Par::Seq);
    solve_upper_triangular_in_place(factors, b, Par::Seq);
}

/// The same for A's transpose, or its adjoint.
pub fn solve_transposed<T: ComplexField>(
    factors: MatRef<T>,
    conj: Conj,
    pivots: &[i32],
    mut b: MatMut<T>,
) {
    solve_lower_triangular_in_place_with_conj(factors.transpose(), conj, b.rb_mut(), Par::Seq);
    solve_unit_upper_triangular_in_place_with_conj(factors.transpose(), conj, b.rb_mut(), Par::Seq);
    swap_rows(b, pivots.iter().enumerate().rev());
}

/// `getri`, into another matrix. It gives `info`.
pub fn invert_factored<T: ComplexField>(
    factors: MatRef<T>,
    pivots: &[i32],
    mut inverse: MatMut<T>,
) -> i32 {
    inverse.fill(zero());
    inverse.rb_mut().diagonal_mut().fill(one());
    solve(factors, pivots, inverse);
    first_zero(factors)
}

/// Both steps, on a copy.
pub fn invert<T: ComplexField>(a: MatRef<T>, inverse: MatMut<T>) -> i32 {
    let (mut factors, mut pivots) = (a.cloned(), vec![0; a.nrows()]);
    lu(factors.as_mut(), &mut pivots);
    invert_factored(factors.as_ref(), &pivots, inverse)
}

#[cfg(test)]
mod tests {
    use faer::Mat;

    use super::*;

    #[test]
    fn a_singular_matrix_of_any_shape_is_factored_to_its_end() {
        for (rows, columns) in [(9, 9), (40, 7), (5, 12)] {
            let entry =
                |i: usize, j: usize| if j == 2 { 0.0 } else { ((i * i + 7 * j * i) as f64).cos() };
            let (mut a, order) = (Mat::from_fn(rows, columns, entry), rows.min(columns));
            let (mut factors, mut pivots) = (a.clone(), vec![0; order]);
            assert_eq!(lu(factors.as_mut(), &mut pivots), 3);
            swap_rows(a.as_mut(), pivots.iter().enumerate());
            for (i, j) in (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j))) {
                let lower = |k| if k == i { 1.0 } else { factors[(i, k)] };
                let product: f64 = (0..=i.min(j)).map(|k| lower(k) * factors[(k, j)]).sum();
                assert!((product - a[(i, j)]).abs() < 1e-13, "{i}, {j} of {rows} by {columns}");
            }
        }
    }

    #[test]
    fn a_subnormal_pivot_divides() {
        let mut a = Mat::from_fn(2, 1, |i, _| [4e-310, 1e-310][i]);
        lu(a.as_mut(), &mut [0]);
        assert!((a[(1, 0)] - 0.25f64).abs() < 1e-12);
    }

    #[test]
    fn a_pivot_that_is_no_row_spoils_the_solution() {
        for pivot in [0, -1, 3] {
            let mut b = Mat::<f64>::ones(2, 1);
            solve(Mat::identity(2, 2).as_ref(), &[1, pivot], b.as_mut());
            assert!(b[(0, 0)].is_nan() && b[(1, 0)].is_nan());
        }
    }
}
