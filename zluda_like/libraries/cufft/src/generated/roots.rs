//! Roots of unity in a kernel. They are computed, so that a plan owns nothing on the device.

use std::f64::consts::FRAC_PI_2;

use anywarp_builder::{Element, Int, Number};

pub fn complex_of(real: Element) -> Element {
    if real == Element::F64 { Element::C64 } else { Element::C32 }
}

/// Times -i.
pub fn quarter_turn(number: Number) -> Number {
    Number::complex(number.im(), -number.re())
}

/// `exp(-2πi * power / order)`, for a power from 0 to the order.
pub fn root(real: Element, power: Int, order: Int) -> Number {
    let passed = [1, 3, 5, 7].map(|eighths| (power * 8).ge(order * eighths).to_int());
    let quarters = passed[0] + passed[1] + passed[2] + passed[3];
    let angle = (power * 4 - order * quarters).to_number(real) / order.to_number(real) * -FRAC_PI_2;
    let (square, terms) = (-(angle * angle), if real == Element::F64 { 9 } else { 5 });
    let [cosine, sine] = [0, 1].map(|odd| {
        let factor = |term: u32| 1.0 / (1..=2 * term + odd).map(f64::from).product::<f64>();
        let last = Number::constant(real, factor(terms - 1));
        (0..terms - 1).rev().fold(last, |sum, term| sum.mul_add(square, factor(term)))
    });
    let near = Number::complex(cosine, sine * angle);
    let turned = (quarters & 1).ne(0).select(quarter_turn(near), near);
    (quarters & 2).ne(0).select(-turned, turned)
}
