//! Floats of 8 bits, in kernels. Each is a half with fewer bits.

use anywarp_base::Element::{F16, F32, I8};
use anywarp_builder::{Int, Number};

const SIGN: u32 = 0x80;
/// In both formats.
const NAN: u32 = 0x7f;
const SINGLE_EXPONENT: u32 = 0x7f80_0000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Float8 {
    E4M3,
    E5M2,
}

impl Float8 {
    /// Its mantissa's bits, its exponent's bias, and its greatest finite value.
    fn facts(self) -> (i32, i32, f64) {
        match self {
            Float8::E4M3 => (3, 7, 448.0),
            Float8::E5M2 => (2, 15, 57344.0),
        }
    }

    /// How far a half's bits are shifted, and what it is multiplied by.
    fn against_half(self) -> (i32, f64) {
        let (mantissa, bias, _) = self.facts();
        (10 - mantissa, 2f64.powi(15 - bias))
    }

    pub fn decode(self, byte: Number) -> Number {
        let ((shift, factor), bits) = (self.against_half(), byte.bits());
        let value = Number::from_bits(F16, ((bits & SIGN) << 8) | ((bits & NAN) << shift)) * factor;
        (bits & NAN).eq(NAN).select(Number::constant(F32, f64::NAN), value)
    }

    /// To the nearest finite value.
    pub fn encode(self, value: Number) -> Number {
        let ((mantissa, bias, greatest), (shift, factor)) = (self.facts(), self.against_half());
        let size = value.abs().min(greatest);
        let power = Number::from_bits(F32, size.max(2f64.powi(1 - bias)).bits() & SINGLE_EXPONENT);
        // Adding this pushes out the bits that the format lacks.
        let large = power * 2f64.powi(23 - mantissa);
        let half = ((size + large - large) * factor.recip()).to(F16);
        let bits = (half.bits() >> shift) | ((value.to(F32).bits() >> 24) & SIGN);
        Number::from_bits(I8, value.is_nan().select(Int::new(NAN), bits))
    }
}
