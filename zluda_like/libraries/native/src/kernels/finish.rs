//! Turns sums into D, where a kernel cannot do that itself: `alpha sums + beta C`, rounded once.

use std::marker::PhantomData;

use num_complex::Complex;

use super::arithmetic::Sum;
use crate::simd::{Part, Routine, Vector, inlined, times};

/// Columns are contiguous, and strides are in bytes.
#[derive(Clone, Copy)]
pub struct Finish {
    pub rows: usize,
    pub columns: usize,
    pub sums: *const u8,
    pub sums_stride: isize,
    /// A column to take from each column of integer sums.
    pub excess: Option<*const u8>,
    pub parts: Parts,
    pub c: *const u8,
    pub c_stride: isize,
    pub d: *mut u8,
    pub d_stride: isize,
    pub alpha: Complex<f64>,
    /// C is not read if this is 0.
    pub beta: Complex<f64>,
    pub batches: usize,
    /// Of the sums, of C and of D.
    pub batch_strides: [isize; 3],
}

/// Finishes a batch, with a routine that finishes one matrix.
pub struct Each<R>(PhantomData<R>);

impl<R: Routine<Arguments = Finish>> Routine for Each<R> {
    type Arguments = Finish;
    type Result = ();

    #[inline(always)]
    unsafe fn run(job: &Finish) {
        for batch in 0..job.batches as isize {
            let [sums, c, d] = job.batch_strides;
            R::run(&Finish {
                sums: job.sums.offset(batch * sums),
                excess: job.excess.map(|excess| excess.offset(batch * sums)),
                c: job.c.wrapping_offset(batch * c),
                d: job.d.offset(batch * d),
                ..*job
            });
        }
    }
}

/// How two columns of real sums make a complex one.
#[derive(Clone, Copy, PartialEq)]
pub enum Parts {
    /// They are the real and the imaginary parts.
    Planes,
    /// They are A times B's real part, and times its imaginary part, before any conjugation.
    Crossed { conjugate_a: bool, conjugate_b: bool },
}

/// A type of D that is computed in whole vectors.
pub trait Output<V: Vector> {
    /// What it is computed in.
    type Wide: Sum<V>;
    const BYTES: usize;

    unsafe fn splat(value: f64) -> V;

    inlined! {
        fn widen(stored: V) -> V { stored }
        fn narrow(wide: V) -> V { wide }
        fn from_integers(sums: V) -> V { sums.i32_to_f32() }
    }
}

impl<V: Vector> Output<V> for f32 {
    type Wide = f32;
    const BYTES: usize = 4;

    inlined! { fn splat(value: f64) -> V { V::splat32((value as f32).to_bits()) } }
}

impl<V: Vector> Output<V> for f64 {
    type Wide = f64;
    const BYTES: usize = 8;

    inlined! { fn splat(value: f64) -> V { V::splat64(value.to_bits()) } }
}

impl<V: Vector> Output<V> for i32 {
    type Wide = i32;
    const BYTES: usize = 4;

    inlined! {
        fn splat(value: f64) -> V { V::splat32(value as i32 as u32) }
        fn from_integers(sums: V) -> V { sums }
    }
}

impl<V: Vector> Output<V> for half::f16 {
    type Wide = f32;
    const BYTES: usize = 2;

    inlined! {
        fn splat(value: f64) -> V { <f32 as Output<V>>::splat(value) }
        fn widen(stored: V) -> V { stored.f16_to_f32() }
        fn narrow(wide: V) -> V { wide.f32_to_f16() }
    }
}

impl<V: Vector> Output<V> for half::bf16 {
    type Wide = f32;
    const BYTES: usize = 2;

    inlined! {
        fn splat(value: f64) -> V { <f32 as Output<V>>::splat(value) }
        fn widen(stored: V) -> V { stored.bf16_to_f32() }
        fn narrow(wide: V) -> V { wide.f32_to_bf16() }
    }
}

pub struct Real<V, O, const OF_INTEGERS: bool>(PhantomData<(V, O)>);

impl<V: Vector, O: Output<V>, const OF_INTEGERS: bool> Routine for Real<V, O, OF_INTEGERS> {
    type Arguments = Finish;
    type Result = ();

    #[inline(always)]
    unsafe fn run(job: &Finish) {
        let [column, of_sums] = [O::BYTES, O::Wide::BYTES].map(|bytes| (job.rows * bytes) as isize);
        let is_dense = (job.sums_stride, job.c_stride, job.d_stride) == (of_sums, column, column)
            && job.excess.is_none();
        let job = &if is_dense {
            Finish { rows: job.rows * job.columns, columns: 1, ..*job }
        } else {
            *job
        };
        let scalars = (O::splat(job.alpha.re), O::splat(job.beta.re));
        for column in 0..job.columns as isize {
            for vector in 0..job.rows / Self::LANES {
                Self::vector(job, scalars, column, vector, None);
            }
            if !job.rows.is_multiple_of(Self::LANES) {
                let (vector, rows) = (job.rows / Self::LANES, job.rows % Self::LANES);
                Self::vector(job, scalars, column, vector, Some(rows));
            }
        }
    }
}

impl<V: Vector, O: Output<V>, const OF_INTEGERS: bool> Real<V, O, OF_INTEGERS> {
    const LANES: usize = V::BYTES / O::Wide::BYTES;

    #[inline(always)]
    unsafe fn vector(
        job: &Finish,
        (alpha, beta): (V, V),
        column: isize,
        vector: usize,
        rows: Part,
    ) {
        let (bytes, part) = (Self::LANES * O::BYTES, times(rows, O::BYTES));
        let (place, of_sums) = (vector * V::BYTES, times(rows, O::Wide::BYTES));
        let mut sums = V::load(job.sums.offset(column * job.sums_stride).add(place), of_sums);
        if OF_INTEGERS {
            if let Some(excess) = job.excess {
                sums = sums.sub_i32(V::load(excess.add(place), of_sums));
            }
            sums = O::from_integers(sums);
        }
        let mut result = O::Wide::mul(sums, alpha);
        if job.beta.re != 0.0 {
            let old = V::read(job.c.offset(column * job.c_stride).add(vector * bytes), bytes, part);
            result = O::Wide::mul_add(O::widen(old), beta, result);
        }
        O::narrow(result).write(
            job.d.offset(column * job.d_stride).add(vector * bytes),
            bytes,
            part,
        );
    }
}

/// Bytes, scaled as floats, rounded to nearest and clamped.
pub struct Bytes;

impl Routine for Bytes {
    type Arguments = Finish;
    type Result = ();

    #[inline(always)]
    unsafe fn run(job: &Finish) {
        let (alpha, beta) = (job.alpha.re as f32, job.beta.re as f32);
        for column in 0..job.columns as isize {
            let sums = job.sums.offset(column * job.sums_stride).cast::<i32>();
            for row in 0..job.rows {
                let excess = job.excess.map_or(0, |excess| *excess.cast::<i32>().add(row));
                let mut result = (*sums.add(row)).wrapping_sub(excess) as f32 * alpha;
                if beta != 0.0 {
                    let old = *job.c.offset(column * job.c_stride).add(row) as i8;
                    result = f32::from(old).mul_add(beta, result);
                }
                *job.d.offset(column * job.d_stride).add(row) =
                    result.round_ties_even() as i8 as u8;
            }
        }
    }
}

pub struct Complexes<T>(PhantomData<T>);

impl<T: num_traits::Float> Routine for Complexes<T> {
    type Arguments = Finish;
    type Result = ();

    #[inline(always)]
    unsafe fn run(job: &Finish) {
        let sign = |is_negative| if is_negative { -T::one() } else { T::one() };
        match job.parts {
            Parts::Planes => Self::each(job, |x, y, row| Complex::new(*x.add(row), *y.add(row))),
            Parts::Crossed { conjugate_a, conjugate_b } => {
                let (a, b) = (sign(conjugate_a), sign(conjugate_b));
                Self::each(job, |x, y, row| {
                    let (x, y) = (x.add(2 * row), y.add(2 * row));
                    Complex::new(*x - a * b * *y.add(1), a * *x.add(1) + b * *y)
                });
            }
        }
    }
}

impl<T: num_traits::Float> Complexes<T> {
    #[inline(always)]
    unsafe fn each(job: &Finish, sum: impl Fn(*const T, *const T, usize) -> Complex<T>) {
        let part = |value| T::from(value).unwrap_or_else(T::nan);
        let [alpha, beta] = [job.alpha, job.beta].map(|it| Complex::new(part(it.re), part(it.im)));
        // A real scalar has no part of 0 that would turn an infinity into a NaN.
        let scale =
            |by: Complex<T>, it: Complex<T>| if by.im.is_zero() { it * by.re } else { it * by };
        let reads_c = job.beta != Complex::ZERO;
        for column in 0..job.columns as isize {
            let x = job.sums.offset(2 * column * job.sums_stride);
            let (x, y) = (x.cast(), x.offset(job.sums_stride).cast());
            let c = job.c.wrapping_offset(column * job.c_stride).cast::<Complex<T>>();
            let d = job.d.offset(column * job.d_stride).cast::<Complex<T>>();
            if !reads_c {
                for row in 0..job.rows {
                    d.add(row).write_unaligned(scale(alpha, sum(x, y, row)));
                }
                continue;
            }
            // Through a copy, since a loop in which C may be D is not vectorised.
            for first in (0..job.rows).step_by(STRETCH) {
                let mut results =
                    [const { std::mem::MaybeUninit::<Complex<T>>::uninit() }; STRETCH];
                let count = STRETCH.min(job.rows - first);
                for row in 0..count {
                    let old = scale(beta, c.add(first + row).read_unaligned());
                    results[row].write(scale(alpha, sum(x, y, first + row)) + old);
                }
                let bytes = count * size_of::<Complex<T>>();
                d.add(first).cast::<u8>().copy_from_nonoverlapping(results.as_ptr().cast(), bytes);
            }
        }
    }
}

const STRETCH: usize = 128;
