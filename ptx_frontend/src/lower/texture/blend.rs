//! From one channel of some texels to a result.
//!
//! Hardware blends in integers. The floats of a quad, the four texels around a point in a plane,
//! are cut to the precision of their largest. Their weighted sums meet in a total whose exponent
//! rises in steps of four, and which is rounded once.

use super::image::Image;
use crate::ir::numeric::Float;
use crate::ir::{BinaryOp, Builder, Conversion, Type, UnaryOp, Value, Variable};
use crate::texture::{Field, SIGNED_BYTE_WIDENING};

/// How many bits a quad keeps below the last of its largest single.
const GUARD_BITS: u32 = 4;
/// A total has the eight fractional bits of a weight, and these.
const SPARE_BITS: u32 = 3;

#[derive(Clone, Copy)]
pub struct Channel {
    pub image: Image,
    pub number: u32,
}

#[derive(Clone, Copy)]
pub struct Corner {
    /// What [`Image::channel`] gave.
    pub bits: Value,
    /// In 256ths.
    pub weight: Value,
    /// Whether it had weight before that was rounded. An infinity spreads if so.
    pub counts: Value,
}

fn exponent_of(b: &mut Builder, single: Value) -> Value {
    let high = b.shr_u(single, 23);
    b.and(high, 255)
}

fn weighted_sum(b: &mut Builder, terms: Vec<Value>, quad: &[Corner]) -> Value {
    let zero = b.constant(Type::B64, 0);
    terms.into_iter().zip(quad).fold(zero, |sum, (term, corner)| {
        let weight = b.resize_u(corner.weight, Type::B64);
        let product = b.mul(term, weight);
        b.add(sum, product)
    })
}

impl Channel {
    fn is_float(self, b: &mut Builder) -> Value {
        let floats = self.image.get(b, Field::FloatChannels);
        b.gt_u(floats, self.number)
    }

    /// The result for a texel that is not filtered.
    pub fn decode(self, b: &mut Builder, bits: Value) -> Value {
        let is_float = self.is_float(b);
        let float = |b: &mut Builder| [self.single(b, bits)[0]];
        b.either(is_float, float, |b| [self.to_unit(b, bits, Field::Full)])[0]
    }

    /// The channel as a single, and the exponent that it brings to its quad.
    fn single(self, b: &mut Builder, bits: Value) -> [Value; 2] {
        let is_float = self.image.is(b, Field::IsFloat);
        let float = |b: &mut Builder| {
            let (bytes, half) =
                (self.image.get(b, Field::ChannelBytes), b.resize_u(bits, Type::B16));
            let (is_half, widened) = (b.eq(bytes, 2), Float::F16.widen(b, half));
            let single = b.select(is_half, widened, bits);
            [single, exponent_of(b, single)]
        };
        let srgb = |b: &mut Builder| {
            let entry = self.image.srgb_entry(b, bits);
            [b.and(entry, !255), b.and(entry, 255)]
        };
        b.either(is_float, float, srgb)
    }

    fn widen(self, b: &mut Builder, integer: Value) -> Value {
        let (signed, unsigned) = (b.resize_s(integer, Type::B64), b.resize_u(integer, Type::B64));
        let is_signed = self.image.is(b, Field::IsSigned);
        b.select(is_signed, signed, unsigned)
    }

    /// The weighted sum, its exponent, and what [`Total::special`] gains.
    fn sum_floats(self, b: &mut Builder, quad: &[Corner]) -> [Value; 3] {
        let singles: Vec<_> = quad.iter().map(|corner| self.single(b, corner.bits)).collect();
        let mut highest = self.image.get(b, Field::LowestExponent);
        let mut special = b.constant(Type::B32, Float::F32.sign());
        for (&[single, exponent], corner) in singles.iter().zip(quad) {
            let has_weight = b.ne(corner.weight, 0);
            let exponent = b.select(has_weight, exponent, 0);
            highest = b.max_u(highest, exponent);
            let (size, sign) = (b.unary(UnaryOp::FAbs, single), b.and(single, Float::F32.sign()));
            let (is_finite, is_zero) =
                (b.flt(size, f64::INFINITY), b.lt_u(size, Float::F32.smallest_normal()));
            let sign = b.select(is_zero, sign, 0);
            let term = b.select(is_finite, sign, single);
            let term = b.select(corner.counts, term, -0.0);
            special = b.fadd(special, term);
        }
        let dropped = self.image.get(b, Field::DroppedBits);
        let scale = b.add(highest, dropped);
        let align = |&[single, _]: &[Value; 2]| {
            let (exponent, fraction) = (exponent_of(b, single), b.and(single, (1 << 23) - 1));
            let (is_normal, mantissa) = (b.ne(exponent, 0), b.or(fraction, 1 << 23));
            let mantissa = b.select(is_normal, mantissa, 0);
            let (mantissa, gap) = (b.shl(mantissa, GUARD_BITS), b.sub(scale, exponent));
            let size = b.shr_u(mantissa, gap);
            let (is_negative, negated) = (b.lt_s(single, 0), b.neg(size));
            let term = b.select(is_negative, negated, size);
            b.resize_s(term, Type::B64)
        };
        let terms = singles.iter().map(align).collect();
        [weighted_sum(b, terms, quad), highest, special]
    }

    fn sum_integers(self, b: &mut Builder, quad: &[Corner]) -> [Value; 3] {
        let terms = quad.iter().map(|corner| self.widen(b, corner.bits)).collect();
        let [exponent, special] = [SPARE_BITS, 0].map(|it| b.constant(Type::B32, it.into()));
        [weighted_sum(b, terms, quad), exponent, special]
    }

    /// `mean` counts 1024ths.
    fn finish_integer(self, b: &mut Builder, mean: Value) -> Value {
        let [widening, rounding] =
            [Field::Widening, Field::Rounding].map(|it| self.image.get(b, it));
        let is_signed_byte = b.eq(widening, SIGNED_BYTE_WIDENING);
        let [widening, rounding] = [widening, rounding].map(|it| b.resize_u(it, Type::B64));
        let (widened, coarse) = (b.mul(mean, widening), b.shr_s(mean, 14));
        let shortfall = b.shl(coarse, 7);
        let shortfall = b.select(is_signed_byte, shortfall, 0);
        let widened = b.add(widened, shortfall);
        let raised = b.add(widened, rounding);
        let integer = b.shr_s(raised, 10);
        let integer = b.resize_u(integer, Type::B32);
        self.to_unit(b, integer, Field::WidenedFull)
    }

    fn to_unit(self, b: &mut Builder, integer: Value, full: Field) -> Value {
        let (is_unit, full) = (self.image.is(b, full), self.image.get(b, full));
        let number = b.convert(Conversion::SignedToFloat, integer, Type::B32);
        let unit = b.fdiv(number, full);
        let unit = b.binary(BinaryOp::FMax, unit, -1.0);
        b.select(is_unit, unit, integer)
    }

    /// Rounds ties away from zero: to a single, or else to a half. Gives no subnormal single.
    fn finish_float(self, b: &mut Builder, [total, exponent, special]: [Value; 3]) -> Value {
        let dropped = self.image.get(b, Field::DroppedBits);
        let (is_negative, negated) = (b.lt_s(total, 0), b.neg(total));
        let size = b.select(is_negative, negated, total);
        // The power of two that the total counts.
        let unit = b.add(exponent, dropped);
        let unit = b.sub(unit, 127 + 23 + GUARD_BITS + 8 + SPARE_BITS);

        let zeros = b.unary(UnaryOp::LeadingZeros, size);
        let zeros = b.resize_u(zeros, Type::B32);
        let excess = b.neg(zeros);
        let (for_single, for_half) = (b.add(excess, 64 - 24), b.add(excess, 64 - 11));
        let for_subnormal = b.neg(unit);
        let for_subnormal = b.sub(for_subnormal, 24);
        let (is_single, for_half) = (b.eq(dropped, 0), b.max_s(for_half, for_subnormal));
        let excess = b.select(is_single, for_single, for_half);
        let excess = b.max_s(excess, 0);
        let (twice, count) = (b.shl(size, 1), b.resize_u(excess, Type::B64));
        let twice = b.shr_u(twice, count);
        let twice = b.resize_u(twice, Type::B32);
        let raised = b.add(twice, 1);
        let rounded = b.shr_u(raised, 1);

        let number = b.convert(Conversion::SignedToFloat, rounded, Type::B32);
        let (power, own) = (b.add(unit, excess), exponent_of(b, number));
        let (scaling, power) = (b.shl(power, 23), b.add(power, own));
        let (scaled, is_normal, is_some) = (b.add(number, scaling), b.gt_s(power, 0), b.ne(own, 0));
        let is_normal = b.and(is_normal, is_some);
        let size = b.select(is_normal, scaled, 0);
        let negated = b.unary(UnaryOp::FNeg, size);
        let signed = b.select(is_negative, negated, size);
        let (is_finite, is_some) = (b.feq(special, 0.0), b.ne(total, 0));
        let is_ordinary = b.and(is_finite, is_some);
        b.select(is_ordinary, signed, special)
    }
}

/// The running sum of quads. Hardware takes them in groups, and brings the total and each quad of a
/// group to one exponent apart, each rounded down.
#[derive(Clone, Copy)]
pub struct Total {
    channel: Channel,
    earlier: Variable,
    /// The sum of this group's quads but for their last four bits, and the sum of those bits. Where
    /// groups are larger than two, the exponent can rise by one step only.
    group: [Variable; 2],
    exponent: Variable,
    /// The sum of the infinities and NaNs, and of zeros for the other texels: negative for those that are.
    special: Variable,
}

impl Total {
    pub fn new(b: &mut Builder, channel: Channel) -> Total {
        let [earlier, high, low] = [Type::B64; 3].map(|ty| b.variable(ty));
        let [exponent, special] = [Type::B32; 2].map(|ty| b.variable(ty));
        [earlier, high, low, exponent].into_iter().for_each(|it| b.set(it, 0));
        b.set(special, -0.0);
        Total { channel, earlier, group: [high, low], exponent, special }
    }

    /// Adds a level's quad of this number, shifted right by `shift`.
    pub fn add(self, b: &mut Builder, quad: &[Corner], number: Value, shift: Value) {
        let Channel { image, .. } = self.channel;
        let is_float = self.channel.is_float(b);
        let [sum, exponent, special] = b.either(
            is_float,
            |b| self.channel.sum_floats(b, quad),
            |b| self.channel.sum_integers(b, quad),
        );
        let so_far = b.get(self.special);
        let special = b.fadd(so_far, special);
        b.set(self.special, special);

        let (is_srgb, three) = (image.is(b, Field::SrgbTable), b.constant(Type::B32, 3));
        let last_in_group = b.select(is_srgb, three, 1);
        let place = b.and(number, last_in_group);
        let (continues, all) = (b.ne(place, 0), self.sum(b));
        let [earlier, high, low] = [self.earlier, self.group[0], self.group[1]].map(|it| b.get(it));
        let earlier = b.select(continues, earlier, all);
        let [high, low] = [high, low].map(|it| b.select(continues, it, 0));

        let (before, stepped) = (b.get(self.exponent), b.or(exponent, SPARE_BITS));
        let after = b.max_u(before, stepped);
        let (rise, gap) = (b.sub(after, before), b.sub(after, exponent));
        let (stays, gap) = (b.eq(rise, 0), b.add(gap, shift));
        let [rise, gap] = [rise, gap].map(|it| b.resize_u(it, Type::B64));
        let [earlier, high] = [earlier, high].map(|it| b.shr_s(it, rise));
        let (low, sum) = (b.select(stays, low, 0), b.shl(sum, SPARE_BITS));
        let sum = b.shr_s(sum, gap);
        for (part, (so_far, mask)) in self.group.into_iter().zip([(high, !15), (low, 15)]) {
            let term = b.and(sum, mask);
            let sum = b.add(so_far, term);
            b.set(part, sum);
        }
        b.set(self.earlier, earlier);
        b.set(self.exponent, after);
    }

    fn sum(self, b: &mut Builder) -> Value {
        let earlier = b.get(self.earlier);
        self.group.into_iter().fold(earlier, |sum, part| {
            let part = b.get(part);
            b.add(sum, part)
        })
    }

    pub fn finish(self, b: &mut Builder) -> Value {
        let (is_float, total) = (self.channel.is_float(b), self.sum(b));
        let parts = [total, b.get(self.exponent), b.get(self.special)];
        let integer = |b: &mut Builder| {
            let mean = b.shr_s(total, SPARE_BITS - 2);
            [self.channel.finish_integer(b, mean)]
        };
        b.either(is_float, |b| [self.channel.finish_float(b, parts)], integer)[0]
    }
}
