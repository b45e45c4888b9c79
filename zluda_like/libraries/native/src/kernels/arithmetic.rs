//! How words are multiplied and summed.
//!
//! A word is one lane of a register: an `f32`, an `f64`, or as many neighbours along k as one
//! instruction multiplies and adds up.

use std::marker::PhantomData;

use crate::simd::{Avx512, Avx512Bf16, Features, Vector, inlined};

pub trait Arithmetic {
    type Vector: Vector;
    type Features: Features;
    type Sum: Sum<Self::Vector>;

    unsafe fn multiply_add(a: Self::Vector, b: Self::Vector, sum: Self::Vector) -> Self::Vector;
}

/// The type of a sum, which is as large as a word.
#[expect(clippy::missing_safety_doc, reason = "as for `Vector`")]
pub trait Sum<V: Vector> {
    const BYTES: usize;

    unsafe fn add(a: V, b: V) -> V;
    unsafe fn mul(a: V, b: V) -> V;
    unsafe fn mul_add(a: V, b: V, c: V) -> V;

    inlined! {
        fn splat(from: *const u8) -> V {
            match Self::BYTES {
                4 => V::splat32(from.cast::<u32>().read_unaligned()),
                _ => V::splat64(from.cast::<u64>().read_unaligned()),
            }
        }
    }
}

impl<V: Vector> Sum<V> for f32 {
    const BYTES: usize = 4;

    inlined! {
        fn add(a: V, b: V) -> V { a.add_f32(b) }
        fn mul(a: V, b: V) -> V { a.mul_f32(b) }
        fn mul_add(a: V, b: V, c: V) -> V { a.fma_f32(b, c) }
    }
}

impl<V: Vector> Sum<V> for f64 {
    const BYTES: usize = 8;

    inlined! {
        fn add(a: V, b: V) -> V { a.add_f64(b) }
        fn mul(a: V, b: V) -> V { a.mul_f64(b) }
        fn mul_add(a: V, b: V, c: V) -> V { a.fma_f64(b, c) }
    }
}

impl<V: Vector> Sum<V> for i32 {
    const BYTES: usize = 4;

    inlined! {
        fn add(a: V, b: V) -> V { a.add_i32(b) }
        fn mul(a: V, b: V) -> V { a.mul_i32(b) }
        fn mul_add(a: V, b: V, c: V) -> V { a.mul_i32(b).add_i32(c) }
    }
}

/// A word is one float.
pub struct Fma<V, S>(PhantomData<(V, S)>);

impl<V: Vector, S: Sum<V>> Arithmetic for Fma<V, S> {
    type Vector = V;
    type Features = V;
    type Sum = S;

    inlined! { fn multiply_add(a: V, b: V, sum: V) -> V { S::mul_add(a, b, sum) } }
}

/// A word is two `bf16`. It is right only where no factor and no sum is subnormal.
pub struct DotBf16;

impl Arithmetic for DotBf16 {
    type Vector = Avx512;
    type Features = Avx512Bf16;
    type Sum = f32;

    inlined! {
        fn multiply_add(a: Avx512, b: Avx512, sum: Avx512) -> Avx512 {
            sum.add_dot_bf16(a, b)
        }
    }
}

/// Gives the bits of [`DotBf16`] where that is right, and is right everywhere.
pub struct TwoFmas;

impl Arithmetic for TwoFmas {
    type Vector = Avx512;
    type Features = Avx512;
    type Sum = f32;

    inlined! {
        fn multiply_add(a: Avx512, b: Avx512, sum: Avx512) -> Avx512 {
            let second = Avx512::splat32(0xffff_0000);
            let sum = a.and(second).fma_f32(b.and(second), sum);
            a.shift_left32(16).fma_f32(b.shift_left32(16), sum)
        }
    }
}

/// A word is four bytes: signed in A, and in B unsigned.
pub struct DotBytes<V>(PhantomData<V>);

impl<V: Vector> Arithmetic for DotBytes<V> {
    type Vector = V;
    type Features = V::Vnni;
    type Sum = i32;

    inlined! { fn multiply_add(a: V, b: V, sum: V) -> V { sum.add_dot_bytes(b, a) } }
}

/// A word is two `i16`.
pub struct DotShorts<V>(PhantomData<V>);

impl<V: Vector> Arithmetic for DotShorts<V> {
    type Vector = V;
    type Features = V;
    type Sum = i32;

    inlined! { fn multiply_add(a: V, b: V, sum: V) -> V { sum.add_i32(a.dot_i16(b)) } }
}
