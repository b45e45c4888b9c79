//! The floats of eight bits and fewer. They are only ever converted.

use super::Float;
use super::format::shift_rounding;
use crate::{Builder, Rounding, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Minifloat {
    exponent_bits: u32,
    fraction_bits: u32,
    /// The code of the largest finite number. Those above are NaN, or infinity in `E5M2`.
    largest: u32,
}

impl Minifloat {
    pub const E5M2: Minifloat = Minifloat { exponent_bits: 5, fraction_bits: 2, largest: 0x7b };
    pub const E4M3: Minifloat = Minifloat { exponent_bits: 4, fraction_bits: 3, largest: 0x7e };
    pub const E3M2: Minifloat = Minifloat { exponent_bits: 3, fraction_bits: 2, largest: 0x1f };
    pub const E2M3: Minifloat = Minifloat { exponent_bits: 2, fraction_bits: 3, largest: 0x1f };
    pub const E2M1: Minifloat = Minifloat { exponent_bits: 2, fraction_bits: 1, largest: 0x7 };

    fn sign_position(self) -> u32 {
        self.exponent_bits + self.fraction_bits
    }

    fn magnitude_mask(self) -> u32 {
        (1 << self.sign_position()) - 1
    }

    fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// The single-precision value of the code in the low bits of a `b32`.
    pub fn widen(self, b: &mut Builder, code: Value) -> Value {
        // With its fields moved to those of a half, a code is off only by the bias.
        let (magnitude, sign) =
            (b.and(code, self.magnitude_mask()), b.and(code, self.magnitude_mask() + 1));
        let fields = b.shl(magnitude, 10 - self.fraction_bits);
        let sign = b.shl(sign, 15 - self.sign_position());
        let half = b.or(sign, fields);
        let half = b.resize_u(half, Type::B16);
        let number = Float::F16.widen(b, half);
        if self == Minifloat::E5M2 {
            return number;
        }
        let (is_finite, number) =
            (b.le_u(magnitude, self.largest), b.fmul(number, 2f64.powi(15 - self.bias())));
        b.select(is_finite, number, Float::F32.nan())
    }

    /// The nearest finite code, or the next toward zero, as a `b32`. A NaN gives the highest
    /// positive code, which in the formats that have one is their NaN.
    pub fn round(self, b: &mut Builder, single: Value, mode: Rounding) -> Value {
        let dropped = 23 - self.fraction_bits;
        let magnitude = Float::F32.magnitude(b, single);
        let rounded = match mode {
            Rounding::Nearest => shift_rounding(b, magnitude, dropped),
            _ => b.shr_u(magnitude, dropped),
        };
        let normal = b.sub(rounded, (127 - self.bias()) << self.fraction_bits);
        // The last place of this power of two is the spacing of the subnormals.
        let anchor = 2f64.powi(1 - self.bias() + dropped as i32);
        let anchor = b.constant(Type::B32, (anchor as f32).to_bits().into());
        let anchored = mode.add(b, magnitude, anchor);
        let subnormal = b.sub(anchored, anchor);
        let is_subnormal = b.flt(magnitude, 2f64.powi(1 - self.bias()));
        let code = b.select(is_subnormal, subnormal, normal);
        let code = b.min_u(code, self.largest);

        let sign = b.shr_u(single, 31);
        let sign = b.shl(sign, self.sign_position());
        let (is_number, code) = (b.feq(single, single), b.or(code, sign));
        b.select(is_number, code, self.magnitude_mask())
    }
}
