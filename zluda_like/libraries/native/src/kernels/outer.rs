//! The kernel of most products: vectors of A's rows times single words of B, summed in the order
//! of k. It takes any strides, so its factors may be packed or lie where the caller has them.

use std::marker::PhantomData;

use super::arithmetic::{Arithmetic, Sum};
use super::format::{Format, SumOf, VectorOf};
use super::{Sliver, Target};
use crate::simd::{Routine, Vector, prefetch, times};

/// From this depth on, it pays to ask for the target before summing.
const DEEP: usize = 32;

/// Strides are in bytes.
#[derive(Clone, Copy)]
pub struct Outer {
    /// In words.
    pub depth: usize,
    pub a: *const u8,
    /// From one of A's elements to the next along k.
    pub a_stride: isize,
    /// How many rows the last vector has, in a kernel that is less than a panel high.
    pub last_rows: usize,
    pub b: Sliver,
    pub target: Target,
    /// The kernel repeats itself in two loops, the outer one first.
    pub loops: [Loop; 2],
}

/// A count, and how far each matrix moves in a round.
#[derive(Clone, Copy)]
pub struct Loop {
    pub count: usize,
    pub a: isize,
    pub b: isize,
    pub c: isize,
    pub d: isize,
}

type Sums<F, const VECTORS: usize, const COLUMNS: usize> = [[VectorOf<F>; VECTORS]; COLUMNS];

impl Loop {
    pub const ONCE: Loop = Loop { count: 1, a: 0, b: 0, c: 0, d: 0 };
}

/// With several `CHAINS`, as many successive steps of k go to sums of their own, which need not
/// wait for each other.
pub struct Kernel<F, const VECTORS: usize, const COLUMNS: usize, const CHAINS: usize = 1>(
    PhantomData<F>,
);

impl<F: Format, const VECTORS: usize, const COLUMNS: usize, const CHAINS: usize> Routine
    for Kernel<F, VECTORS, COLUMNS, CHAINS>
{
    type Arguments = Outer;
    type Result = ();

    #[inline(always)]
    unsafe fn run(job: &Outer) {
        let [outer, inner] = &job.loops;
        for round in 0..outer.count as isize {
            let (mut a, mut b) =
                (job.a.offset(round * outer.a), job.b.start.offset(round * outer.b));
            let mut c = job.target.c.wrapping_offset(round * outer.c);
            let mut d = job.target.d.offset(round * outer.d);
            for _ in 0..inner.count {
                Self::block(job, a, b, c, d);
                (a, b) = (a.wrapping_offset(inner.a), b.wrapping_offset(inner.b));
                (c, d) = (c.wrapping_offset(inner.c), d.wrapping_offset(inner.d));
            }
        }
    }
}

impl<F: Format, const VECTORS: usize, const COLUMNS: usize, const CHAINS: usize>
    Kernel<F, VECTORS, COLUMNS, CHAINS>
{
    #[inline(always)]
    fn rows(job: &Outer, vector: usize) -> Option<usize> {
        (VECTORS < VectorOf::<F>::PANEL && vector == VECTORS - 1).then_some(job.last_rows)
    }

    #[inline(always)]
    unsafe fn block(job: &Outer, a: *const u8, b: *const u8, c: *const u8, d: *mut u8) {
        if job.depth >= DEEP {
            for column in 0..COLUMNS as isize {
                for vector in 0..(VECTORS * F::VECTOR).div_ceil(64) {
                    prefetch(d.offset(column * job.target.d_stride).wrapping_add(vector * 64));
                }
            }
        }
        let (mut chains, mut next) =
            ([[[VectorOf::<F>::zero(); VECTORS]; COLUMNS]; CHAINS], (a, b));
        for _ in 0..job.depth / CHAINS {
            for chain in 0..CHAINS {
                Self::step(job, &mut next, &mut chains[chain]);
            }
        }
        let mut sums = chains[0];
        for _ in 0..job.depth % CHAINS {
            Self::step(job, &mut next, &mut sums);
        }
        for chain in 1..CHAINS {
            const { assert!(CHAINS == 1 || COLUMNS == 1) };
            for vector in 0..VECTORS {
                sums[0][vector] = SumOf::<F>::add(sums[0][vector], chains[chain][0][vector]);
            }
        }
        Self::put(job, sums, c, d);
    }

    #[inline(always)]
    unsafe fn step(
        job: &Outer,
        (a, b): &mut (*const u8, *const u8),
        sums: &mut Sums<F, VECTORS, COLUMNS>,
    ) {
        let mut rows = [VectorOf::<F>::zero(); VECTORS];
        for vector in 0..VECTORS {
            let from = a.add(vector * F::LANES * F::ELEMENT);
            rows[vector] = F::across(from, job.a_stride, F::DEPTH, Self::rows(job, vector));
        }
        for column in 0..COLUMNS {
            let word = SumOf::<F>::splat(b.offset(job.b.offset(column)));
            for vector in 0..VECTORS {
                let sum = &mut sums[column][vector];
                *sum = F::Arithmetic::multiply_add(rows[vector], word, *sum);
            }
        }
        *a = a.wrapping_offset(job.a_stride * F::DEPTH as isize);
        *b = b.wrapping_offset(job.b.step);
    }

    #[inline(always)]
    unsafe fn put(job: &Outer, mut sums: Sums<F, VECTORS, COLUMNS>, c: *const u8, d: *mut u8) {
        let target = &job.target;
        if let Some(alpha) = &target.alpha {
            let alpha = SumOf::<F>::splat((&raw const *alpha).cast());
            for column in 0..COLUMNS {
                for vector in 0..VECTORS {
                    sums[column][vector] = SumOf::<F>::mul(sums[column][vector], alpha);
                }
            }
        }
        if let Some(beta) = &target.beta {
            let (beta, mut c) = (SumOf::<F>::splat((&raw const *beta).cast()), c);
            for column in 0..COLUMNS {
                for vector in 0..VECTORS {
                    let part = times(Self::rows(job, vector), F::WORD);
                    let old = VectorOf::<F>::load(c.add(vector * F::VECTOR), part);
                    sums[column][vector] = SumOf::<F>::mul_add(old, beta, sums[column][vector]);
                }
                c = c.wrapping_offset(target.c_stride);
            }
        }
        let (mut d, d_stride) = (d, target.d_stride);
        for column in 0..COLUMNS {
            for vector in 0..VECTORS {
                let part = times(Self::rows(job, vector), F::WORD);
                sums[column][vector].store(d.add(vector * F::VECTOR), part);
            }
            d = d.wrapping_offset(d_stride);
        }
    }
}
