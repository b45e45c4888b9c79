//! From float coordinates to texels, in the fixed point that NVIDIA's hardware uses.

use super::image::{Image, Level};
use crate::ir::{BinaryOp, Builder, Conversion, Operand, Type, UnaryOp, Value};
use crate::texture::{AddressMode, Field, LevelField};

/// The most bits of a coordinate's fraction that count.
const FRACTION_BITS: u32 = 23;

/// A place in a texture.
#[derive(Clone)]
pub struct Point {
    /// A float for each axis that is filtered.
    pub coordinates: Vec<Value>,
    /// In texels, for each of them.
    pub offsets: Option<Vec<Value>>,
    /// For each of them, how far a tap of an anisotropic lookup lies from the point, in 128ths of
    /// a texel.
    pub tap: Option<[Value; 2]>,
    /// The slice, where it is not a coordinate.
    pub slice: Value,
    pub is_normalized: Value,
}

/// The two texels along an axis that a point lies between.
pub struct Span {
    /// Always within the texture.
    pub texels: [Value; 2],
    /// Otherwise the border stands in for the texel.
    pub is_inside: [Value; 2],
    /// The second texel's share, in 256ths.
    pub weight: Value,
}

pub fn clamp(b: &mut Builder, value: Value, low: impl Operand, high: Value) -> Value {
    let raised = b.max_s(value, low);
    b.min_s(raised, high)
}

/// The whole part, and the fraction as a number of 2^-32ths.
fn split(b: &mut Builder, x: Value, level: Level) -> (Value, Value) {
    let unit = f64::from(1 << FRACTION_BITS);
    // Past this every number is even, and would not be once it had saturated.
    let (x, far) = (b.unary(UnaryOp::FFlush, x), f64::from(1 << 30));
    let is_far = b.fgt(x, far);
    let is_near = b.not(is_far);
    let x = b.select(is_near, x, far);
    let (whole, scaled) = (b.unary(UnaryOp::FFloor, x), b.fmul(x, unit));
    let scaled = b.unary(UnaryOp::FFloor, scaled);
    let fraction = b.fma(whole, -unit, scaled);
    let [whole, fraction] =
        [whole, fraction].map(|it| b.convert(Conversion::FloatToSigned, it, Type::B32));
    let fraction = b.shl(fraction, 32 - FRACTION_BITS);
    let mask = level.get_nth(b, LevelField::FractionMask, 0);
    (whole, b.and(fraction, mask))
}

impl Point {
    /// Unless it `filters`, the first texel is the one that holds the point, and has all the weight.
    pub fn span(
        &self,
        b: &mut Builder,
        image: Image,
        level: Level,
        axis: usize,
        filters: Value,
    ) -> Span {
        let (size, mode) = (level.size(b, axis), image.get_nth(b, Field::AddressModes, axis));
        // The period is one or two times the size.
        let (repeats, copies) = (b.le_u(mode, AddressMode::Mirror as u32), b.add(mode, 1));
        let period = b.mul(size, copies);
        let period = b.select(repeats, period, 0);

        let (whole, fraction) = split(b, self.coordinates[axis], level);
        let far = b.constant(Type::B32, 16);
        let far = b.select(self.is_normalized, far, 1 << 30);
        let (near, copy) = (b.neg(far), b.and(whole, mode));
        let whole = clamp(b, whole, near, far);
        let whole = b.select(repeats, copy, whole);
        let scale = b.select(self.is_normalized, size, 1);
        let (before, within) = (b.mul(whole, scale), b.binary(BinaryOp::MulHighU, fraction, scale));
        let (mut texel, fraction) = (b.add(before, within), b.mul(fraction, scale));

        let mut halves = b.shr_u(fraction, 23);
        if let Some(tap) = self.tap {
            let distance = b.shl(tap[axis], 2);
            let moved = b.add(halves, distance);
            let carry = b.shr_s(moved, 9);
            (texel, halves) = (b.add(texel, carry), b.and(moved, 511));
        }
        // Filtering measures from the centres of texels, and rounds to 256ths.
        let halves = b.sub(halves, 255);
        let from_centre = b.shr_s(halves, 1);
        let from_centre = b.select(filters, from_centre, 0);
        let back = b.shr_s(from_centre, 8);
        texel = b.add(texel, back);
        if let Some(&offset) = self.offsets.as_ref().and_then(|offsets| offsets.get(axis)) {
            texel = b.add(texel, offset);
        }
        if self.offsets.is_some() || self.tap.is_some() {
            let remainder = b.binary(BinaryOp::RemS, texel, period);
            texel = b.select(repeats, remainder, texel);
        }

        let has_no_border = b.ne(mode, AddressMode::Border as u32);
        let ends = [texel, b.add(texel, 1)];
        let is_inside = ends.map(|texel| {
            let is_within = b.lt_u(texel, size);
            b.or(is_within, has_no_border)
        });
        let texels = ends.map(|texel| fold(b, texel, size, period, repeats));
        // Where clamping makes the two texels one, it is not split, and so no share is rounded.
        let (differ, has_border) = (b.ne(texels[0], texels[1]), b.not(has_no_border));
        let is_unclamped = b.or(repeats, has_border);
        let (is_split, weight) = (b.or(differ, is_unclamped), b.and(from_centre, 255));
        Span { texels, is_inside, weight: b.select(is_split, weight, 0) }
    }
}

/// Brings a texel that is less than a period outside the texture into it.
fn fold(b: &mut Builder, texel: Value, size: Value, period: Value, repeats: Value) -> Value {
    // Compared without sign, the smallest of the three is the one in the first period.
    let (above, below) = (b.add(texel, period), b.sub(texel, period));
    let texel = b.min_u(texel, above);
    let texel = b.min_u(texel, below);
    let reflected = b.not(texel);
    let reflected = b.add(reflected, period);
    let is_beyond = b.ge_s(texel, size);
    let reflects = b.and(is_beyond, repeats);
    let (texel, last) = (b.select(reflects, reflected, texel), b.sub(size, 1));
    clamp(b, texel, 0, last)
}
