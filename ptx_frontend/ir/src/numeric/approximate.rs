//! The `.approx` functions in single precision, as short code without branches or tables.
//!
//! The coefficients are minimax fits, lowest power first. Each function keeps within the error that
//! PTX documents for it.

use super::Float;
use crate::{Builder, Compound, Conversion, Op, Operand, Type, UnaryOp, Value};

/// Adding this leaves a small whole number in the low bits of a float.
const WHOLE_NUMBER_SHIFT: f64 = 12_582_912.0;
const SMALLEST_NORMAL: f64 = f32::MIN_POSITIVE as f64;

fn constant(b: &mut Builder, number: f64) -> Value {
    number.into_value(b, Type::B32)
}

fn polynomial<const N: usize>(b: &mut Builder, x: Value, coefficients: [f64; N]) -> Value {
    let highest = constant(b, coefficients[N - 1]);
    coefficients[..N - 1].iter().rfold(highest, |sum, &coefficient| b.fma(sum, x, coefficient))
}

/// It takes doubles too.
pub fn quotient(b: &mut Builder, x: Value, y: Value) -> Value {
    match b.ty(x) {
        Type::B32 => b.value(Op::Compound(Compound::Quotient), &[x, y], Type::B32),
        _ => b.fdiv(x, y),
    }
}

/// The nearest reciprocal is as good an approximation as any. It takes a double too.
pub fn reciprocal(b: &mut Builder, x: Value) -> Value {
    let one = 1.0.into_value(b, b.ty(x));
    b.fdiv(one, x)
}

pub fn reciprocal_root(b: &mut Builder, x: Value) -> Value {
    let root = b.unary(UnaryOp::FSqrt, x);
    reciprocal(b, root)
}

/// 2^x, or zero where that is subnormal.
pub fn exp2_flushing(b: &mut Builder, x: Value) -> Value {
    // At these limits the power of two below becomes zero and infinity. A NaN passes through.
    let (lowest, highest) = (constant(b, -127.0), constant(b, 128.0));
    let is_low = b.flt(x, lowest);
    let x = b.select(is_low, lowest, x);
    let is_high = b.fgt(x, highest);
    let x = b.select(is_high, highest, x);

    let whole = b.unary(UnaryOp::FFloor, x);
    let fraction = b.fsub(x, whole);
    let mantissa = polynomial(b, fraction, Compound::EXP2_FIT);
    let exponent = b.fadd(whole, WHOLE_NUMBER_SHIFT + 127.0);
    let power = b.shl(exponent, 23);
    b.fmul(mantissa, power)
}

pub fn exp2(b: &mut Builder, x: Value) -> Value {
    let (is_tiny, raised) = (b.flt(x, -126.0), b.fadd(x, 64.0));
    let x = b.select(is_tiny, raised, x);
    let (power, lowering) = (exp2_flushing(b, x), constant(b, 2f64.powi(-64)));
    let scale = b.select(is_tiny, lowering, 1.0);
    b.fmul(power, scale)
}

/// log2(x), taking a subnormal as zero.
pub fn log2_flushing(b: &mut Builder, x: Value) -> Value {
    // x = 2^exponent * (1 + offset), where 1 + offset lies within a factor of sqrt(2) of one.
    let shifted = b.sub(x, std::f32::consts::FRAC_1_SQRT_2.to_bits());
    let (exponent, exponent_bits) = (b.shr_s(shifted, 23), b.and(shifted, -1 << 23));
    let exponent = b.convert(Conversion::SignedToFloat, exponent, Type::B32);
    let mantissa = b.sub(x, exponent_bits);
    let offset = b.fsub(mantissa, 1.0);
    let fit = [
        std::f64::consts::LOG2_E,
        -0.7213474,
        0.48090896,
        -0.36070058,
        0.2879535,
        -0.23901485,
        0.21548076,
        -0.20678748,
        0.12584345,
    ];
    let slope = polynomial(b, offset, fit);
    let logarithm = b.fma(offset, slope, exponent);

    let is_finite = b.flt(x, f64::INFINITY);
    let logarithm = b.select(is_finite, logarithm, x);
    let (is_negative, nan) = (b.fle(x, -SMALLEST_NORMAL), b.constant(Type::B32, Float::F32.nan()));
    let (is_too_low, limit) =
        (b.flt(x, SMALLEST_NORMAL), b.select(is_negative, nan, f64::NEG_INFINITY));
    b.select(is_too_low, limit, logarithm)
}

pub fn log2(b: &mut Builder, x: Value) -> Value {
    let (is_tiny, raised) = (b.flt(x, SMALLEST_NORMAL), b.fmul(x, 2f64.powi(24)));
    let x = b.select(is_tiny, raised, x);
    let logarithm = log2_flushing(b, x);
    let lowered = b.fsub(logarithm, 24.0);
    b.select(is_tiny, lowered, logarithm)
}

/// Splits `x / pi` into a rest within [-1/2, 1/2] and a whole number, whose parity is given as a
/// sign bit.
fn half_turns(b: &mut Builder, x: Value) -> (Value, Value) {
    let high = f64::from(std::f32::consts::FRAC_1_PI);
    let low = b.fmul(x, std::f64::consts::FRAC_1_PI - high);
    let turns = b.fma(x, high, low);
    let whole = b.unary(UnaryOp::FRoundEven, turns);
    let parity = b.fadd(whole, WHOLE_NUMBER_SHIFT);
    (b.fsub(turns, whole), b.shl(parity, 31))
}

pub fn sin(b: &mut Builder, x: Value) -> Value {
    let (size, sign) = (b.unary(UnaryOp::FAbs, x), b.and(x, Float::F32.sign()));
    let (rest, parity) = half_turns(b, size);
    let square = b.fmul(rest, rest);
    let slope =
        polynomial(b, square, [std::f64::consts::PI, -5.1677203, 2.550259, -0.599367, 0.07967]);
    let (sine, sign) = (b.fmul(rest, slope), b.xor(sign, parity));
    b.xor(sine, sign)
}

pub fn cos(b: &mut Builder, x: Value) -> Value {
    let (rest, parity) = half_turns(b, x);
    let square = b.fmul(rest, rest);
    let cosine = polynomial(b, square, [1.0, -4.9347954, 4.0584474, -1.3320621, 0.22000568]);
    b.xor(cosine, parity)
}

pub fn tanh(b: &mut Builder, x: Value) -> Value {
    let size = b.unary(UnaryOp::FAbs, x);
    let exponent = b.fmul(size, -2.0 * std::f64::consts::LOG2_E);
    let (decay, one) = (exp2_flushing(b, exponent), constant(b, 1.0));
    let (difference, sum) = (b.fsub(one, decay), b.fadd(one, decay));
    let ratio = quotient(b, difference, sum);
    let ratio = Float::F32.copy_sign(b, x, ratio);
    // Near zero the difference cancels, and x itself is closer.
    let is_small = b.flt(size, 2f64.powi(-7));
    b.select(is_small, x, ratio)
}
