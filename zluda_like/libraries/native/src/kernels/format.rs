//! How the elements of a factor become words.
//!
//! A factor is a set of lines that run along k: the rows of A, or the columns of B.

use std::marker::PhantomData;

use super::arithmetic::{Arithmetic, DotBf16, DotBytes, DotShorts, Fma, Sum};
use crate::simd::{Avx512, Part, Vector, inlined, times};

pub type VectorOf<F> = <<F as Format>::Arithmetic as Arithmetic>::Vector;
pub type SumOf<F> = <<F as Format>::Arithmetic as Arithmetic>::Sum;
pub type FeaturesOf<F> = <<F as Format>::Arithmetic as Arithmetic>::Features;

pub trait Format {
    type Arithmetic: Arithmetic;
    /// The bytes of an element in memory.
    const ELEMENT: usize;
    /// The elements in a word.
    const DEPTH: usize = 1;
    /// Whether the arithmetic goes wrong on tiny elements, which packing must then look for.
    const FLUSHES: bool = false;

    const VECTOR: usize = VectorOf::<Self>::BYTES;
    const WORD: usize = <SumOf<Self> as Sum<VectorOf<Self>>>::BYTES;
    const LANES: usize = Self::VECTOR / Self::WORD;

    /// Successive words of one line, whose elements are neighbours in memory.
    unsafe fn along(from: *const u8, elements: Part) -> VectorOf<Self>;

    inlined! {
        // One element of each of some lines that are neighbours in memory, low in its word.
        fn spread(from: *const u8, lines: Part) -> VectorOf<Self> { Self::along(from, lines) }

        // One word of each of those lines. Its `depth` elements lie `stride` bytes apart.
        fn across(from: *const u8, stride: isize, depth: usize, lines: Part) -> VectorOf<Self> {
            let mut words = Self::spread(from, lines);
            for place in 1..Self::DEPTH {
                if place < depth {
                    let elements = Self::spread(from.offset(place as isize * stride), lines);
                    words = words.or(elements.shift_left32((place * 32 / Self::DEPTH) as u32));
                }
            }
            words
        }
    }
}

/// Floats, or what has been packed.
pub struct Words<A>(PhantomData<A>);

impl<A: Arithmetic> Format for Words<A> {
    type Arithmetic = A;
    const ELEMENT: usize = Self::WORD;

    inlined! {
        fn along(from: *const u8, elements: Part) -> A::Vector {
            A::Vector::load(from, times(elements, Self::WORD))
        }
    }
}

pub struct F16<V>(PhantomData<V>);

impl<V: Vector> Format for F16<V> {
    type Arithmetic = Fma<V, f32>;
    const ELEMENT: usize = 2;

    inlined! {
        fn along(from: *const u8, elements: Part) -> V {
            V::read(from, V::BYTES / 2, times(elements, 2)).f16_to_f32()
        }
    }
}

pub struct Bf16<V>(PhantomData<V>);

impl<V: Vector> Format for Bf16<V> {
    type Arithmetic = Fma<V, f32>;
    const ELEMENT: usize = 2;

    inlined! {
        fn along(from: *const u8, elements: Part) -> V {
            V::read(from, V::BYTES / 2, times(elements, 2)).bf16_to_f32()
        }
    }
}

pub struct Bf16Pairs;

impl Format for Bf16Pairs {
    type Arithmetic = DotBf16;
    const ELEMENT: usize = 2;
    const DEPTH: usize = 2;
    const FLUSHES: bool = true;

    inlined! {
        fn along(from: *const u8, elements: Part) -> Avx512 {
            Avx512::load(from, times(elements, 2))
        }

        fn spread(from: *const u8, lines: Part) -> Avx512 {
            Avx512::read(from, Avx512::BYTES / 2, times(lines, 2)).u16_to_u32()
        }
    }
}

pub struct ByteQuads<V>(PhantomData<V>);

impl<V: Vector> Format for ByteQuads<V> {
    type Arithmetic = DotBytes<V>;
    const ELEMENT: usize = 1;
    const DEPTH: usize = 4;

    inlined! {
        fn along(from: *const u8, elements: Part) -> V { V::load(from, elements) }
        fn spread(from: *const u8, lines: Part) -> V {
            V::read(from, V::BYTES / 4, lines).u8_to_u32()
        }
    }
}

pub struct BytePairs<V>(PhantomData<V>);

impl<V: Vector> Format for BytePairs<V> {
    type Arithmetic = DotShorts<V>;
    const ELEMENT: usize = 1;
    const DEPTH: usize = 2;

    inlined! {
        fn along(from: *const u8, elements: Part) -> V {
            V::read(from, V::BYTES / 2, elements).i8_to_i16()
        }

        fn spread(from: *const u8, lines: Part) -> V {
            V::read(from, V::BYTES / 4, lines).i8_to_i32().and(V::splat32(0xffff))
        }
    }
}
