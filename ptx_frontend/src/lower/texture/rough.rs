//! The floats of ten significant bits in which hardware measures gradients. Singles hold them.

use crate::ir::numeric::{Float, approximate};
use crate::ir::{BinaryOp, Builder, Conversion, Type, UnaryOp, Value};

/// Far past the last level of any texture, and small enough to be squared.
const LARGEST: f64 = (1u64 << 40) as f64;

const UNUSED_BITS: u32 = 14;

pub fn cut(b: &mut Builder, x: Value) -> Value {
    b.and(x, u32::MAX << UNUSED_BITS)
}

/// Any single as such a number. A NaN is zero.
pub fn from_single(b: &mut Builder, x: Value) -> Value {
    let size = b.unary(UnaryOp::FAbs, x);
    let (counts, limited) = (b.fgt(size, 1.0 / LARGEST), b.binary(BinaryOp::FMin, size, LARGEST));
    let signed = Float::F32.copy_sign(b, x, limited);
    let number = b.select(counts, signed, 0);
    cut(b, number)
}

/// The power of two that starts the number's binade, or zero.
pub fn binade(b: &mut Builder, x: Value) -> Value {
    b.and(x, Float::F32.infinity())
}

/// The bits after the leading one.
fn fraction(b: &mut Builder, x: Value) -> Value {
    let high = b.shr_u(x, UNUSED_BITS);
    b.and(high, 511)
}

/// The smaller term keeps one bit below the last of the larger.
pub fn add(b: &mut Builder, x: Value, y: Value) -> Value {
    let binades = [x, y].map(|it| binade(b, it));
    let highest = b.max_u(binades[0], binades[1]);
    let [x, y] = [(x, binades[0]), (y, binades[1])].map(|(term, binade)| {
        let gap = b.sub(highest, binade);
        let gap = b.shr_u(gap, 23);
        let exact = b.constant(Type::B32, u64::MAX << (UNUSED_BITS - 1));
        let (mask, counts) = (b.shl(exact, gap), b.le_u(gap, 10));
        let kept = b.and(term, mask);
        b.select(counts, kept, 0)
    });
    let sum = b.fadd(x, y);
    cut(b, sum)
}

pub fn subtract(b: &mut Builder, x: Value, y: Value) -> Value {
    let negated = b.unary(UnaryOp::FNeg, y);
    add(b, x, negated)
}

/// Each partial product keeps three bits below the last, and their sum is rounded up.
pub fn multiply(b: &mut Builder, x: Value, y: Value) -> Value {
    let (left, right) = (fraction(b, x), fraction(b, y));
    let left = b.or(left, 512);
    let left = b.shl(left, 3);
    let mut sum = b.add(left, 7);
    for place in 0..9 {
        let (bit, partial) = (b.and(right, 256 >> place), b.shr_u(left, place + 1));
        let is_set = b.ne(bit, 0);
        let partial = b.select(is_set, partial, 0);
        sum = b.add(sum, partial);
    }
    let sum = b.convert(Conversion::SignedToFloat, sum, Type::B32);
    let [x, y] = [x, y].map(|it| b.and(it, Float::F32.sign() | Float::F32.infinity()));
    let (mantissa, scale) = (b.fmul(sum, 1.0 / 4096.0), b.fmul(x, y));
    let product = b.fmul(mantissa, scale);
    cut(b, product)
}

/// Multiplies a positive number by a constant of few bits, rounding to the nearest.
pub fn scale(b: &mut Builder, x: Value, factor: f64) -> Value {
    let start = binade(b, x);
    let half_a_place = b.fmul(start, factor.log2().floor().exp2() / 1024.0);
    let product = b.fma(x, factor, half_a_place);
    cut(b, product)
}

/// The logarithm of a positive number or zero, in 256ths. Hardware looks eight bits up in a table,
/// which holds the logarithm of the middle of their range, rounded a little downward.
pub fn logarithm(b: &mut Builder, x: Value) -> Value {
    let index = b.and(x, 0xff << 15);
    let middle = b.or(index, 1f32.to_bits() | 1 << 14);
    let exact = approximate::log2_flushing(b, middle);
    let entry = b.fma(exact, 256.0, 0.4695);
    let entry = b.convert(Conversion::FloatToSigned, entry, Type::B32);
    let (entry, is_inexact) = (b.min_u(entry, 255), b.ne(index, 0));
    let entry = b.select(is_inexact, entry, 0);
    let start = binade(b, x);
    let whole = b.shr_u(start, 15);
    let whole = b.sub(whole, 127 << 8);
    b.add(whole, entry)
}
