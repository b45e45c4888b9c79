//! Products against their definition. The data are such that every sum is exact in any order.

mod case;
mod memory;

use anywarp_native::Element::{self, Bf16, C32, C64, F16, F32, F64, I8, I32};
use anywarp_native::Isa;
use fastrand::Rng;

use crate::case::{Case, Operand};
use crate::memory::Number;

const TYPES: [(Element, Element); 11] = [
    (F32, F32),
    (F64, F64),
    (C32, C32),
    (C64, C64),
    (F16, F16),
    (F16, F32),
    (Bf16, Bf16),
    (Bf16, F32),
    (I8, I32),
    (I8, F32),
    (I8, I8),
];
const ISAS: [Isa; 4] = [
    Isa::AVX2,
    Isa { vnni: true, ..Isa::AVX2 },
    Isa { avx512: true, ..Isa::AVX2 },
    Isa { avx512: true, vnni: true, bf16: true },
];
const PLAIN: [Number; 2] = [Number::ONE, Number::ZERO];

/// Shapes that need several blocks of rows, of columns or of k, by each method.
const LARGE: [[usize; 4]; 10] = [
    [290, 53, 1100, 1],
    [70, 110, 2300, 1],
    [9001, 3, 67, 1],
    [4500, 17, 150, 1],
    [21, 1, 70_001, 1],
    [37, 13, 5000, 1],
    [5, 4200, 90, 1],
    [700, 1500, 3, 1],
    [3100, 100, 2, 2],
    [9, 8, 7, 700],
];

fn any_shape(random: &mut Rng) -> [usize; 4] {
    let mut size = || match random.u8(..20) {
        0 => random.usize(0..2),
        1..4 => 1,
        4..8 => 8 << random.usize(..4),
        8..15 => random.usize(2..20),
        _ => random.usize(20..150),
    };
    [size(), size(), size(), [1, 1, 2, 5][random.usize(..4)]]
}

/// Checks a product of whole numbers with every set of instructions.
fn check_whole_numbers(shape: [usize; 4], types: (Element, Element), random: &mut Rng) {
    let (unit, reach) = match types {
        (I8, I32) => (1.0, 128),
        (I8, I8) => (0.25, 3),
        _ => (0.5, 6),
    };
    let scalars = [0, 1].map(|is_beta| match random.u8(..8) {
        0 => Number::ZERO,
        1..3 if is_beta == 1 => Number::ZERO,
        1..5 => Number::ONE,
        _ => Number::new(unit * f64::from(random.i8(1..4)), f64::from(random.i8(-1..2))),
    });
    let mut case = Case::new(shape, types, scalars, random, |_, random| {
        Number::new(random.i32(-reach..reach).into(), random.i32(-reach..reach).into())
    });
    let expected = case.expected();
    ISAS.into_iter().for_each(|isa| case.check(&expected, isa, random));
}

#[test]
fn small_products_of_any_shape_and_layout_are_exact() {
    let random = &mut Rng::with_seed(1);
    for types in TYPES.into_iter().cycle().take(3300) {
        check_whole_numbers(any_shape(random), types, random);
    }
}

#[test]
fn products_of_many_blocks_are_exact() {
    let random = &mut Rng::with_seed(2);
    for (shape, types) in LARGE.into_iter().flat_map(|shape| TYPES.map(|types| (shape, types))) {
        check_whole_numbers(shape, types, random);
    }
}

#[test]
fn no_bit_depends_on_the_threads_or_the_order_of_tiles() {
    let random = &mut Rng::with_seed(3);
    for (shape, types) in
        LARGE.into_iter().flat_map(|shape| TYPES[..8].iter().map(move |&it| (shape, it)))
    {
        let scalars = [Number::new(0.3, 0.1), Number::new(-0.7, 0.2)];
        // A few tiny factors send some blocks of bf16 to other kernels.
        let mut case = Case::new(shape, types, scalars, random, |_, random| {
            let scale = if random.u32(..50_000) == 0 { 1e-38 } else { 1.0 };
            Number::new(random.f64() - 0.5, random.f64() - 0.5) * scale
        });
        for isa in [ISAS[0], ISAS[3]] {
            let alone = case.run(isa, 1, random);
            for threads in [2, 7, 64] {
                assert!(alone == case.run(isa, threads, random), "{isa:?} {:?}", case.product);
            }
        }
    }
}

#[test]
fn subnormal_factors_and_sums_are_kept() {
    let random = &mut Rng::with_seed(4);
    let cases = [
        ((F32, F32), [-149, 30]),
        ((F32, F32), [-70, -79]),
        ((C32, C32), [-70, -79]),
        ((F64, F64), [-1000, -74]),
        ((F16, F16), [-24, 0]),
        ((F16, F32), [-24, -24]),
        ((Bf16, Bf16), [-70, -63]),
        ((Bf16, F32), [-133, 60]),
        ((Bf16, F32), [60, -133]),
        ((Bf16, F32), [-64, -64]),
    ];
    for (types, exponents) in cases {
        for shape in [[70, 40, 33, 1], [70, 2, 90, 1], [3, 3, 3, 2]] {
            let mut case = Case::new(shape, types, PLAIN, random, |operand, random| {
                let scale = 2f64.powi(exponents[usize::from(operand == Operand::B)]);
                Number::new(random.i8(-3..4).into(), random.i8(-3..4).into()) * scale
            });
            let expected = case.expected();
            ISAS.into_iter().for_each(|isa| case.check(&expected, isa, random));
        }
    }
}

#[test]
fn infinities_and_nans_reach_only_their_own_sums() {
    let random = &mut Rng::with_seed(6);
    let real = TYPES[..8].iter().filter(|(factors, _)| !factors.is_complex());
    for &types in real.cycle().take(300) {
        let (shape, scalars) = (any_shape(random), [Number::ONE, Number::ONE]);
        let mut case = Case::new(shape, types, scalars, random, |_, random| {
            let special = [f64::INFINITY, f64::NEG_INFINITY, f64::NAN].get(random.usize(..300));
            special.copied().unwrap_or(random.i8(-2..3).into()).into()
        });
        let expected = case.expected();
        ISAS.into_iter().for_each(|isa| case.check(&expected, isa, random));
    }
}
