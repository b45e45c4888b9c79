//! The four IEEE-style formats. The 16-bit ones are computed in single precision.

use super::Rounding;
use super::rounding::{self, Inexact};
use crate::{Builder, Comparison, Conversion, Type, UnaryOp, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Float {
    F16,
    BF16,
    F32,
    F64,
}

impl Float {
    /// The format that the core IR's operations take a value to have.
    pub fn of(b: &Builder, value: Value) -> Float {
        match b.ty(value) {
            Type::B64 => Float::F64,
            Type::B32 => Float::F32,
            Type::B16 | Type::B8 | Type::B1 => Float::F16,
        }
    }

    pub fn ty(self) -> Type {
        match self {
            Float::F16 | Float::BF16 => Type::B16,
            Float::F32 => Type::B32,
            Float::F64 => Type::B64,
        }
    }

    pub fn is_half(self) -> bool {
        self.ty() == Type::B16
    }

    pub fn fraction_bits(self) -> u32 {
        match self {
            Float::F16 => 10,
            Float::BF16 => 7,
            Float::F32 => 23,
            Float::F64 => 52,
        }
    }

    pub fn sign(self) -> u64 {
        1 << (self.ty().bits() - 1)
    }

    pub fn smallest_normal(self) -> u64 {
        1 << self.fraction_bits()
    }

    pub fn one(self) -> u64 {
        (self.infinity() >> 1) & self.infinity()
    }

    pub fn infinity(self) -> u64 {
        self.sign() - self.smallest_normal()
    }

    /// What PTX calls the canonical NaN.
    pub fn nan(self) -> u64 {
        self.sign() - 1
    }

    pub fn magnitude(self, b: &mut Builder, bits: Value) -> Value {
        b.and(bits, !self.sign())
    }

    pub fn is_nan(self, b: &mut Builder, bits: Value) -> Value {
        if self.is_half() {
            let magnitude = self.magnitude(b, bits);
            b.gt_u(magnitude, self.infinity())
        } else {
            b.compare(Comparison::FUnordered, bits, bits)
        }
    }

    /// Whether the sign is set, of anything but a NaN.
    pub fn is_negative(self, b: &mut Builder, bits: Value) -> Value {
        b.le_s(bits, self.sign() | self.infinity())
    }

    pub fn copy_sign(self, b: &mut Builder, from: Value, to: Value) -> Value {
        let (sign, magnitude) = (b.and(from, self.sign()), self.magnitude(b, to));
        b.or(sign, magnitude)
    }

    /// `.ftz`: a subnormal becomes the zero of its sign.
    pub fn flush(self, b: &mut Builder, bits: Value) -> Value {
        if self == Float::F32 {
            return b.unary(UnaryOp::FFlush, bits);
        }
        let exponent = b.and(bits, self.infinity());
        let (is_tiny, zero) = (b.eq(exponent, 0), b.and(bits, self.sign()));
        b.select(is_tiny, zero, bits)
    }

    /// Flushes a result as the hardware does: also where it reached the smallest normal only by
    /// being rounded among the subnormals. `twice` is the result for twice the exact value.
    pub fn flush_result(self, b: &mut Builder, bits: Value, twice: Value) -> Value {
        let upper_exponent = b.and(twice, self.infinity() - self.smallest_normal());
        let (is_tiny, zero) = (b.eq(upper_exponent, 0), b.and(bits, self.sign()));
        b.select(is_tiny, zero, bits)
    }

    /// `.sat`: clamps to [+0, 1], and takes a NaN to +0.
    pub fn saturate(self, b: &mut Builder, bits: Value) -> Value {
        let (is_positive, clamped) = (b.le_u(bits, self.infinity()), b.min_u(bits, self.one()));
        b.select(is_positive, clamped, 0)
    }

    /// `.relu`: clamps below at +0, and makes a NaN canonical.
    pub fn rectify(self, b: &mut Builder, bits: Value) -> Value {
        let (is_nan, nan) = (self.is_nan(b, bits), b.constant(self.ty(), self.nan()));
        let clamped = b.max_s(bits, 0);
        b.select(is_nan, nan, clamped)
    }

    /// The same number, in a format that the core IR computes with.
    pub fn widen(self, b: &mut Builder, bits: Value) -> Value {
        match self {
            Float::F16 => b.convert(Conversion::FloatToFloat, bits, Type::B32),
            Float::BF16 => {
                let bits = b.resize_u(bits, Type::B32);
                b.shl(bits, 16)
            }
            Float::F32 | Float::F64 => bits,
        }
    }

    /// Converts a single- or double-precision number to this format.
    pub fn round(self, b: &mut Builder, number: Value, mode: Rounding) -> Value {
        let from = Float::of(b, number);
        if from == self {
            return number;
        }
        if from == Float::F64 && self.is_half() {
            let nearest = Float::F32.round(b, number, Rounding::Nearest);
            let single = Float::F32.inexact(b, nearest, number).round_to_odd(b);
            return self.round(b, single, mode);
        }
        let nearest = match self {
            Float::BF16 => nearest_bf16(b, number),
            _ => b.convert(Conversion::FloatToFloat, number, self.ty()),
        };
        if mode == Rounding::Nearest || self == Float::F64 {
            return nearest;
        }
        self.inexact(b, nearest, number).round(b, mode)
    }

    fn inexact(self, b: &mut Builder, nearest: Value, exact: Value) -> Inexact {
        let back = match self {
            Float::F32 => b.convert(Conversion::FloatToFloat, nearest, Type::B64),
            _ => self.widen(b, nearest),
        };
        Inexact { nearest, too_high: b.flt(exact, back), too_low: b.fgt(exact, back) }
    }

    /// `x * y + z` of widened numbers, such that [`Float::round`] then rounds it as if only once.
    pub fn widened_fma(self, b: &mut Builder, [x, y, z]: [Value; 3]) -> Value {
        match self {
            Float::F32 | Float::F64 => b.fma(x, y, z),
            Float::F16 => {
                let exact_product = b.fmul(x, y);
                rounding::sum(b, exact_product, z).round_to_odd(b)
            }
            // The product can leave the range of single precision, but it has so few bits that
            // the sum rounds to a false tie only where the product is one and absorbs `z`.
            Float::BF16 => {
                let (sum, product) = (b.fma(x, y, z), b.fmul(x, y));
                let (absorbed, size) = (b.feq(sum, product), b.unary(UnaryOp::FAbs, sum));
                let is_finite = b.flt(size, f64::INFINITY);
                let absorbed = b.and(absorbed, is_finite);
                let lost = b.select(absorbed, z, 0);
                Inexact { nearest: sum, too_high: b.flt(lost, 0.0), too_low: b.fgt(lost, 0.0) }
                    .round_to_odd(b)
            }
        }
    }
}

/// Drops the low `bits` of an unsigned number, rounding to nearest even.
pub fn shift_rounding(b: &mut Builder, value: Value, bits: u32) -> Value {
    let kept = b.shr_u(value, bits);
    let odd = b.and(kept, 1);
    let bias = b.add(odd, (1 << (bits - 1)) - 1);
    let biased = b.add(value, bias);
    b.shr_u(biased, bits)
}

fn nearest_bf16(b: &mut Builder, single: Value) -> Value {
    let (is_nan, nan) = (Float::F32.is_nan(b, single), b.constant(Type::B32, Float::BF16.nan()));
    let rounded = shift_rounding(b, single, 16);
    let bits = b.select(is_nan, nan, rounded);
    b.resize_u(bits, Type::B16)
}
