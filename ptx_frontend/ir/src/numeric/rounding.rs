//! Directed rounding. Each operation is done to nearest, the sign of its error is found exactly,
//! and the result moves one place if it lies on the wrong side.
//!
//! A fused residual that underflows still keeps its sign, and one that is exactly zero is +0. So
//! the sign bit of a residual is a test that holds down to the smallest subnormal.

use super::Float;
use crate::{Builder, Conversion, Operand, Rounding, Type, UnaryOp, Value};

/// A result rounded to nearest, and how it compares with the exact one.
pub struct Inexact {
    pub nearest: Value,
    pub too_high: Value,
    pub too_low: Value,
}

impl Inexact {
    pub fn round(&self, b: &mut Builder, mode: Rounding) -> Value {
        let is_negative = b.lt_s(self.nearest, 0);
        let (larger, smaller) = (b.add(self.nearest, 1), b.sub(self.nearest, 1));
        let (moves, neighbour) = match mode {
            Rounding::Nearest => return self.nearest,
            Rounding::Zero => (b.select(is_negative, self.too_low, self.too_high), smaller),
            Rounding::Down => (self.too_high, b.select(is_negative, larger, smaller)),
            Rounding::Up => (self.too_low, b.select(is_negative, smaller, larger)),
        };
        b.select(moves, neighbour, self.nearest)
    }

    /// The odd neighbour of an inexact result. Rounding that to a format at least two bits
    /// narrower gives what rounding the exact result would.
    pub fn round_to_odd(&self, b: &mut Builder) -> Value {
        let truncated = self.round(b, Rounding::Zero);
        let (is_inexact, odd) = (b.or(self.too_high, self.too_low), b.or(truncated, 1));
        b.select(is_inexact, odd, truncated)
    }
}

impl Rounding {
    /// Rounds a float to a whole number.
    pub fn to_whole(self, b: &mut Builder, x: Value) -> Value {
        let op = match self {
            Rounding::Nearest => UnaryOp::FRoundEven,
            Rounding::Zero => UnaryOp::FTrunc,
            Rounding::Down => UnaryOp::FFloor,
            Rounding::Up => UnaryOp::FCeil,
        };
        b.unary(op, x)
    }

    pub fn add(self, b: &mut Builder, x: Value, y: Value) -> Value {
        match self {
            Rounding::Nearest => b.fadd(x, y),
            Rounding::Zero | Rounding::Up => sum(b, x, y).round(b, self),
            // By symmetry, which also makes an exact zero negative, as it must be.
            Rounding::Down => {
                let (x, y) = (negate(b, x), negate(b, y));
                let opposite = Rounding::Up.add(b, x, y);
                negate(b, opposite)
            }
        }
    }

    pub fn subtract(self, b: &mut Builder, x: Value, y: Value) -> Value {
        if self == Rounding::Nearest {
            return b.fsub(x, y);
        }
        let y = negate(b, y);
        self.add(b, x, y)
    }

    pub fn multiply(self, b: &mut Builder, x: Value, y: Value) -> Value {
        let nearest = b.fmul(x, y);
        if self == Rounding::Nearest {
            return nearest;
        }
        let [too_high, too_low] = compare_product(b, x, y, nearest);
        Inexact { nearest, too_high, too_low }.round(b, self)
    }

    pub fn divide(self, b: &mut Builder, x: Value, y: Value) -> Value {
        let nearest = b.fdiv(x, y);
        if self == Rounding::Nearest {
            return nearest;
        }
        let sign = b.and(y, Float::of(b, y).sign());
        let (x, y) = (b.xor(x, sign), b.xor(y, sign));
        let [too_low, too_high] = compare_product(b, nearest, y, x);
        Inexact { nearest, too_high, too_low }.round(b, self)
    }

    pub fn square_root(self, b: &mut Builder, x: Value) -> Value {
        let nearest = b.unary(UnaryOp::FSqrt, x);
        if self == Rounding::Nearest {
            return nearest;
        }
        let square = b.unary(UnaryOp::FAbs, x);
        let [too_low, too_high] = compare_product(b, nearest, nearest, square);
        Inexact { nearest, too_high, too_low }.round(b, self)
    }

    pub fn fma(self, b: &mut Builder, [x, y, z]: [Value; 3]) -> Value {
        if self == Rounding::Nearest {
            return b.fma(x, y, z);
        }
        // `expf` rounds by adding a large constant, and then `nearest - z` is exact. That case
        // skips the long way.
        let nearest = b.fma(x, y, z);
        let taken = b.fsub(z, nearest);
        let (minus_x, added) = (negate(b, x), b.fsub(nearest, z));
        let [too_high, too_low] =
            [b.fma(x, y, taken), b.fma(minus_x, y, added)].map(|error| is_negative(b, error));
        let rounded = Inexact { nearest, too_high, too_low }.round(b, self);
        let result = b.variable(b.ty(x));
        b.set(result, rounded);
        let twice = b.fadd(added, added);
        let (twice, size) = (b.unary(UnaryOp::FAbs, twice), b.unary(UnaryOp::FAbs, z));
        let z_dominates = b.flt(twice, size);
        let is_general = b.not(z_dominates);
        b.when(is_general, |b| {
            let rounded = if self == Rounding::Down {
                let (x, z) = (negate(b, x), negate(b, z));
                let opposite = fused(b, [x, y, z]).round(b, Rounding::Up);
                negate(b, opposite)
            } else {
                fused(b, [x, y, z]).round(b, self)
            };
            b.set(result, rounded);
        });
        b.get(result)
    }
}

fn negate(b: &mut Builder, x: Value) -> Value {
    b.unary(UnaryOp::FNeg, x)
}

fn is_negative(b: &mut Builder, x: Value) -> Value {
    Float::of(b, x).is_negative(b, x)
}

/// Whether the exact `x * y` is below `z`, and whether it is above. -0 is below +0.
fn compare_product(b: &mut Builder, x: Value, y: Value, z: Value) -> [Value; 2] {
    let (minus_x, minus_z) = (negate(b, x), negate(b, z));
    [b.fma(x, y, minus_z), b.fma(minus_x, y, z)].map(|residual| is_negative(b, residual))
}

/// Taking the larger term from a rounded sum is exact, and taking the smaller never contradicts it.
pub(super) fn sum(b: &mut Builder, x: Value, y: Value) -> Inexact {
    let nearest = b.fadd(x, y);
    let (as_x, as_y) = (b.fsub(nearest, y), b.fsub(nearest, x));
    let [high_x, high_y, low_x, low_y] =
        [b.fgt(as_x, x), b.fgt(as_y, y), b.flt(as_x, x), b.flt(as_y, y)];
    Inexact { nearest, too_high: b.or(high_x, high_y), too_low: b.or(low_x, low_y) }
}

/// The error of `x * y + z` is `x * y + (z - nearest)`. That difference is split into a rounded
/// part and its excess, after a scaling that keeps both clear of the ends of the range.
fn fused(b: &mut Builder, [x, y, z]: [Value; 3]) -> Inexact {
    let nearest = b.fma(x, y, z);
    let ty = b.ty(x);
    let (tiny, boost) = if ty == Type::B64 { (-900, 64) } else { (-64, 32) };
    let (size, z_size) = (b.unary(UnaryOp::FAbs, nearest), b.unary(UnaryOp::FAbs, z));
    let largest = b.max_u(size, z_size);
    let (is_tiny, is_huge) = (b.flt(largest, 2f64.powi(tiny)), b.fgt(z_size, 2f64.powi(64)));
    let (up, down) = (2f64.powi(boost).into_value(b, ty), 0.5.into_value(b, ty));
    let scale = b.select(is_tiny, up, 1.0);
    let scale = b.select(is_huge, down, scale);
    let minus_nearest = negate(b, nearest);
    let [x, z, minus_nearest] = [x, z, minus_nearest].map(|value| b.fmul(value, scale));

    let z_is_larger = b.fgt(z_size, size);
    let larger = b.select(z_is_larger, z, minus_nearest);
    let smaller = b.select(z_is_larger, minus_nearest, z);
    let difference = b.fadd(larger, smaller);
    let as_smaller = b.fsub(difference, larger);
    let excess = b.fsub(as_smaller, smaller);
    let is_finite = b.flt(size, f64::INFINITY);
    let excess = b.select(is_finite, excess, 0);

    // A zero excess must be +0 both ways, so that subtracting it keeps the sign of a zero.
    let zero = b.constant(ty, 0);
    let opposite = (negate(b, x), negate(b, difference), b.fsub(zero, excess));
    let [too_high, too_low] = [(x, difference, excess), opposite].map(|(x, difference, excess)| {
        let residual = b.fma(x, y, difference);
        let error = b.fsub(residual, excess);
        is_negative(b, error)
    });
    // A zero product leaves no error, whatever the sign of the residual.
    let [x_is_zero, y_is_zero] = [x, y].map(|factor| b.feq(factor, 0.0));
    let is_exact = b.or(x_is_zero, y_is_zero);
    let may_err = b.not(is_exact);
    Inexact { nearest, too_high: b.and(too_high, may_err), too_low: b.and(too_low, may_err) }
}

/// Converts a `b32` or `b64` integer to a float of type `to`.
pub fn from_integer(b: &mut Builder, integer: Value, signed: bool, to: Type) -> Inexact {
    let ty = b.ty(integer);
    let (there, back) = match signed {
        true => (Conversion::SignedToFloat, Conversion::FloatToSigned),
        false => (Conversion::UnsignedToFloat, Conversion::FloatToUnsigned),
    };
    let nearest = b.convert(there, integer, to);
    let back = b.convert(back, nearest, ty);
    let (above, too_low) = match signed {
        true => (b.gt_s(back, integer), b.lt_s(back, integer)),
        false => (b.gt_u(back, integer), b.lt_u(back, integer)),
    };
    let saturated = b.fge(nearest, 2f64.powi(ty.bits() as i32 - i32::from(signed)));
    Inexact { nearest, too_high: b.or(above, saturated), too_low }
}
