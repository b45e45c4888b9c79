//! An anisotropic lookup is a row of taps along the footprint, about a texel apart. They come in
//! pairs around the point, and the outermost pair takes the weight that the others leave.

use super::coordinates::clamp;
use super::rough;
use crate::ir::numeric::{Float, approximate};
use crate::ir::{BinaryOp, Builder, Conversion, Type, UnaryOp, Value};

/// The long side of a footprint.
#[derive(Clone, Copy)]
pub struct Stretch {
    /// The logarithm of its length in texels, in 256ths.
    length: Value,
    /// A unit vector, in 64ths.
    direction: [Value; 2],
}

/// The taps in one level. Their weights are 1024ths of the level's.
pub struct Taps {
    pairs: Value,
    pub last: Value,
    inner_weight: Value,
    /// Half the way from one to the next, in 128ths of a texel.
    half_step: [Value; 2],
    /// Shares count 256ths, and are then shifted right by this.
    pub shift: Value,
}

fn round(b: &mut Builder, x: Value) -> Value {
    let whole = b.unary(UnaryOp::FRoundEven, x);
    b.convert(Conversion::FloatToSigned, whole, Type::B32)
}

/// Two to the power of minus `exponent`. Both count 256ths, and neither is above one.
fn inverse_power(b: &mut Builder, exponent: Value) -> Value {
    let exponent = b.convert(Conversion::SignedToFloat, exponent, Type::B32);
    let exponent = b.fma(exponent, -1.0 / 256.0, 8.0);
    let power = approximate::exp2_flushing(b, exponent);
    round(b, power)
}

impl Stretch {
    /// Hardware looks the direction up by the top four bits of the axis.
    pub fn new(b: &mut Builder, length: Value, axis: [Value; 2]) -> Stretch {
        let sizes = axis.map(|part| b.unary(UnaryOp::FAbs, part));
        let larger = b.max_u(sizes[0], sizes[1]);
        let start = rough::binade(b, larger);
        let eighths = sizes.map(|size| {
            let share = b.fdiv(size, start);
            b.fmul(share, 8.0)
        });
        let middles = eighths.map(|eighths| {
            let whole = b.unary(UnaryOp::FFloor, eighths);
            b.fadd(whole, 0.5)
        });
        let square = b.fmul(middles[0], middles[0]);
        let square = b.fma(middles[1], middles[1], square);
        let norm = b.unary(UnaryOp::FSqrt, square);
        let direction = [0, 1].map(|index| {
            let share = b.fdiv(middles[index], norm);
            let (share, counts) = (b.fmul(share, 64.0), b.fge(eighths[index], 0.25));
            let signed = Float::F32.copy_sign(b, axis[index], share);
            let rounded = round(b, signed);
            b.select(counts, rounded, 0)
        });
        Stretch { length, direction }
    }

    /// `fraction` is how far the lookup lies from the finer level toward the coarser. The finer
    /// spreads its taps to cover the footprint, and the coarser has fewer.
    pub fn taps(self, b: &mut Builder, is_finer: Value, fraction: Value) -> Taps {
        let to_coarser = b.neg(fraction);
        let to_coarser = b.add(to_coarser, 256);
        let shorter = b.sub(self.length, to_coarser);
        let shorter = b.max_s(shorter, 0);
        let length = b.select(is_finer, self.length, shorter);
        let spread = inverse_power(b, to_coarser);
        let spread = b.shr_u(spread, 1);
        let spread = b.select(is_finer, spread, 64);

        let (octaves, rest) = (b.shr_u(length, 8), b.and(length, 255));
        let inverse = inverse_power(b, rest);
        let weight = b.shl(inverse, 2);
        let weight = b.shr_u(weight, octaves);
        let inner_weight = b.min_u(weight, 512);
        let rounded_up = b.add(inner_weight, 511);
        let pairs = b.binary(BinaryOp::DivU, rounded_up, inner_weight);

        // A single pair draws together as the length falls from two texels to one.
        let (is_short, gap) = (b.eq(octaves, 0), b.neg(inverse));
        let gap = b.add(gap, 256);
        let gap = b.select(is_short, gap, 128);
        let half_step = self.direction.map(|part| {
            let part = b.mul(part, gap);
            let part = b.add(part, 64);
            let part = b.shr_s(part, 7);
            let part = b.mul(part, spread);
            b.shr_s(part, 6)
        });

        let (is_stretched, count) = (b.ne(length, 0), b.shl(pairs, 1));
        let last = b.sub(count, 1);
        let (is_light, two) = (b.le_u(inner_weight, 256), b.constant(Type::B32, 2));
        let shift = b.select(is_light, two, 1);
        let [last, shift] = [last, shift].map(|it| b.select(is_stretched, it, 0));
        Taps { pairs, last, inner_weight, half_step, shift }
    }
}

impl Taps {
    pub fn place(&self, b: &mut Builder, number: Value) -> [Value; 2] {
        let twice = b.shl(number, 1);
        let half_steps = b.sub(twice, self.last);
        self.half_step.map(|part| b.mul(part, half_steps))
    }

    /// A tap's part of the level's weight. Running totals are rounded, so nothing is lost.
    pub fn share(&self, b: &mut Builder, number: Value, weight: Value) -> Value {
        let ends = [number, b.add(number, 1)].map(|taps| {
            let from_middle = b.sub(taps, self.pairs);
            let total = b.mul(from_middle, self.inner_weight);
            let (total, all) = (b.add(total, 512), b.constant(Type::B32, 1024));
            let total = clamp(b, total, 0, all);
            let total = b.mul(total, weight);
            let total = b.shl(total, self.shift);
            let total = b.add(total, 512);
            b.shr_u(total, 10)
        });
        let (share, is_stretched) = (b.sub(ends[1], ends[0]), b.ne(self.last, 0));
        b.select(is_stretched, share, weight)
    }
}
