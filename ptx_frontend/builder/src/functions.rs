//! Functions of real numbers, in single and double precision.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

use anywarp_ir::UnaryOp;

use crate::{Element, Number};

impl Number {
    pub fn sqrt(self) -> Number {
        self.unary(UnaryOp::FSqrt)
    }

    pub fn floor(self) -> Number {
        self.unary(UnaryOp::FFloor)
    }

    /// To the nearest whole number, and to the even one of two.
    pub fn round(self) -> Number {
        self.unary(UnaryOp::FRoundEven)
    }

    /// Within two places.
    pub fn exp(self) -> Number {
        let (rest, power) = self.reduced_exp();
        // In two steps, so that subnormals and infinity come out right.
        let half = (power * 0.5).floor();
        let result = (rest + 1.0) * half.power_of_two() * (power - half).power_of_two();
        self.is_nan().select(self, result)
    }

    /// The natural logarithm.
    pub fn ln(self) -> Number {
        let x = self.to(self.element.sum());
        let (mantissa_bits, bias, terms) =
            if x.element == Element::F64 { (52, 1023, 11) } else { (23, 127, 5) };
        // Subnormals become normal, and great numbers stay finite.
        let shift =
            x.lt(1.0).select(Number::constant(x.element, 64.0), Number::constant(x.element, -4.0));
        let scaled = x * shift.power_of_two();
        let power =
            (((scaled * SQRT_2).bits() >> mantissa_bits) - bias).narrow().to_number(x.element);
        // This is within a factor of the root of 2 from 1, so the series of `2 atanh` is short.
        let near_one = scaled * (-power).power_of_two();
        let ratio = (near_one - 1.0) / (near_one + 1.0);
        let coefficient = |term: u32| 2.0 / f64::from(2 * term + 1);
        let highest = Number::constant(x.element, coefficient(terms));
        let series =
            (0..terms).rev().fold(highest, |sum, it| sum.mul_add(ratio * ratio, coefficient(it)));
        let result = (power - shift).mul_add(LN_2, series * ratio);
        let [zero_limit, nan] =
            [f64::NEG_INFINITY, f64::NAN].map(|it| Number::constant(x.element, it));
        let special = x.is_zero().select(zero_limit, x.gt(0.0).select(x, nan));
        (x.gt(0.0) & x.lt(f64::INFINITY)).select(result, special)
    }

    /// Within four places.
    pub fn tanh(self) -> Number {
        // Beyond this the result is 1 in either precision.
        let (rest, power) = (self.abs().min(20.0) * 2.0).reduced_exp();
        let scale = power.power_of_two();
        let grown = rest.mul_add(scale, scale - 1.0);
        let size = grown / (grown + 2.0);
        (self.is_nan() | self.is_zero()).select(self, self.lt(0.0).select(-size, size))
    }

    /// `exp(self)` as `(1 + rest) * 2^power`.
    fn reduced_exp(self) -> (Number, Number) {
        let is_double = self.element == Element::F64;
        // What ln 2 has beyond the nearest number of each precision.
        let (limit, terms, tail) = match is_double {
            true => (750.0, 13, 2.319_046_813_846_299_6e-17),
            false => (110.0, 7, LN_2 - f64::from(LN_2 as f32)),
        };
        let x = self.max(-limit).min(limit);
        let power = (x * LOG2_E).round();
        let small = power.mul_add(-tail, power.mul_add(-LN_2, x));
        let coefficient = |degree: u32| 1.0 / (1..=degree).map(f64::from).product::<f64>();
        let highest = Number::constant(small.element, coefficient(terms));
        let series = (2..terms).rev().fold(highest, |sum, it| sum.mul_add(small, coefficient(it)));
        (series.mul_add(small * small, small), power)
    }

    /// Of a whole number, where the result is normal.
    fn power_of_two(self) -> Number {
        let bits = match self.element {
            Element::F64 => (self.to_int().wide() + 1023) << 52,
            _ => (self.to_int() + 127) << 23,
        };
        Number::from_bits(self.element, bits)
    }
}
