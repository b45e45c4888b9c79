//! The kernel for few columns beside an A whose rows are contiguous, as a network's weights are.
//! Each lane sums its own share of k, and A is read once, where it lies.

use std::marker::PhantomData;

use super::Sliver;
use super::arithmetic::{Arithmetic, Sum};
use super::format::{Format, SumOf, VectorOf};
use crate::simd::{Part, Routine, Vector, prefetch, times};

/// The rows that are summed together.
pub const ROWS: usize = 4;

/// Strides are in bytes.
#[derive(Clone, Copy)]
pub struct Dots {
    pub rows: usize,
    /// In elements.
    pub depth: usize,
    pub a: *const u8,
    pub a_stride: isize,
    /// Its words are contiguous along k.
    pub b: Sliver,
    /// Has room for a multiple of [`ROWS`] in each column.
    pub sums: *mut u8,
    pub sums_stride: isize,
    /// Whether to add to the sums that are there.
    pub adds: bool,
    /// What to ask for meanwhile: where from each row's start, and how much further in each step.
    pub ahead: (isize, isize),
}

pub struct Kernel<F, const COLUMNS: usize>(PhantomData<F>);

type Sums<F, const COLUMNS: usize> = [[VectorOf<F>; ROWS]; COLUMNS];

impl<F: Format, const COLUMNS: usize> Routine for Kernel<F, COLUMNS> {
    type Arguments = Dots;
    type Result = ();

    #[inline(always)]
    unsafe fn run(job: &Dots) {
        let per_step = F::LANES * F::DEPTH;
        let (steps, rest) = (job.depth / per_step, job.depth % per_step);
        let (mut rows, groups) =
            ([0, 1, 2, 3].map(|row| row * job.a_stride), job.rows.div_ceil(ROWS));
        for group in 0..groups {
            if group + 1 == groups {
                // The last row stands in for those that do not exist.
                for row in 0..ROWS {
                    rows[row] = row.min(job.rows - 1 - group * ROWS) as isize * job.a_stride;
                }
            }
            let (mut a, mut b) =
                (job.a.offset((group * ROWS) as isize * job.a_stride), job.b.start);
            let mut ahead = a.wrapping_offset(job.ahead.0);
            let mut sums = [[VectorOf::<F>::zero(); ROWS]; COLUMNS];
            for _ in 0..steps {
                for row in 0..ROWS {
                    prefetch(ahead.wrapping_offset(rows[row]));
                }
                Self::step(job, a, &rows, b, None, &mut sums);
                (a, b) = (a.add(per_step * F::ELEMENT), b.add(F::VECTOR));
                ahead = ahead.wrapping_offset(job.ahead.1);
            }
            if rest > 0 {
                Self::step(job, a, &rows, b, Some(rest), &mut sums);
            }
            for column in 0..COLUMNS {
                let to = job.sums.offset(column as isize * job.sums_stride);
                let (to, bytes) = (to.add(group * ROWS * F::WORD), ROWS * F::WORD);
                let mut totals = Self::totals(sums[column]);
                if job.adds {
                    totals = SumOf::<F>::add(totals, VectorOf::<F>::read(to, bytes, None));
                }
                totals.write(to, bytes, None);
            }
        }
    }
}

impl<F: Format, const COLUMNS: usize> Kernel<F, COLUMNS> {
    #[inline(always)]
    unsafe fn step(
        job: &Dots,
        a: *const u8,
        rows: &[isize; ROWS],
        b: *const u8,
        elements: Part,
        sums: &mut Sums<F, COLUMNS>,
    ) {
        let mut words = [VectorOf::<F>::zero(); ROWS];
        for row in 0..ROWS {
            words[row] = F::along(a.offset(rows[row]), elements);
        }
        let bytes = times(elements.map(|count| count.div_ceil(F::DEPTH)), F::WORD);
        for column in 0..COLUMNS {
            let other = VectorOf::<F>::load(b.offset(job.b.offset(column)), bytes);
            for row in 0..ROWS {
                sums[column][row] =
                    F::Arithmetic::multiply_add(words[row], other, sums[column][row]);
            }
        }
    }

    /// The sum of each one's lanes, in the first lanes. All are summed in the same order.
    #[inline(always)]
    unsafe fn totals([a, b, c, d]: [VectorOf<F>; ROWS]) -> VectorOf<F> {
        let (first, second) = (Self::fold(a, b, F::WORD), Self::fold(c, d, F::WORD));
        let mut totals = Self::fold(first, second, 2 * F::WORD);
        for bytes in [4 * F::WORD, 8 * F::WORD] {
            if bytes < F::VECTOR {
                totals = Self::fold(totals, totals, bytes);
            }
        }
        totals
    }

    #[inline(always)]
    unsafe fn fold(a: VectorOf<F>, b: VectorOf<F>, bytes: usize) -> VectorOf<F> {
        let (even, odd) = a.exchange(b, bytes);
        SumOf::<F>::add(even, odd)
    }
}
