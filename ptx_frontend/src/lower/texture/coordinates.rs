//! From float coordinates to texels and levels, in the fixed point that NVIDIA's hardware uses.

use super::image::{Image, Level};
use crate::ir::numeric::approximate;
use crate::ir::{BinaryOp, Builder, Conversion, Type, UnaryOp, Value};
use crate::texture::{AddressMode, Field};

/// The bits of a coordinate's fraction that count. A texture has one fewer for each of
/// `COARSER_UP_TO` that its size does not exceed.
const FRACTION_BITS: u32 = 23;
const COARSER_UP_TO: [u32; 2] = [65536, 8192];

/// A place in a texture.
#[derive(Clone)]
pub struct Point {
    /// A float for each axis that is filtered.
    pub coordinates: Vec<Value>,
    /// In texels, for each of them.
    pub offsets: Option<Vec<Value>>,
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

fn floor_to_integer(b: &mut Builder, x: Value) -> Value {
    let whole = b.unary(UnaryOp::FFloor, x);
    b.convert(Conversion::FloatToSigned, whole, Type::B32)
}

fn clamp(b: &mut Builder, value: Value, low: impl crate::ir::Operand, high: Value) -> Value {
    let raised = b.max_s(value, low);
    b.min_s(raised, high)
}

/// The whole part, and the fraction as a number of 2^-32ths.
fn split(b: &mut Builder, x: Value, size: Value) -> (Value, Value) {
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
    let mut mask = b.constant(Type::B32, u64::MAX);
    for limit in COARSER_UP_TO {
        let (is_coarser, coarser) = (b.le_u(size, limit), b.shl(mask, 1));
        mask = b.select(is_coarser, coarser, mask);
    }
    let fraction = b.and(fraction, mask);
    (whole, b.shl(fraction, 32 - FRACTION_BITS))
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
        // Only normalised coordinates can repeat. The period is one or two times the size.
        let (can_repeat, copies) = (b.le_u(mode, AddressMode::Mirror as u32), b.add(mode, 1));
        let repeats = b.and(can_repeat, self.is_normalized);
        let period = b.mul(size, copies);
        let period = b.select(repeats, period, 0);

        let (whole, fraction) = split(b, self.coordinates[axis], size);
        let far = b.constant(Type::B32, 16);
        let far = b.select(self.is_normalized, far, 1 << 30);
        let (near, copy) = (b.neg(far), b.and(whole, mode));
        let whole = clamp(b, whole, near, far);
        let whole = b.select(repeats, copy, whole);
        let scale = b.select(self.is_normalized, size, 1);
        let (before, within) = (b.mul(whole, scale), b.binary(BinaryOp::MulHighU, fraction, scale));
        let (mut texel, fraction) = (b.add(before, within), b.mul(fraction, scale));

        // Filtering measures from the centres of texels, and rounds to 256ths.
        let halves = b.shr_u(fraction, 23);
        let halves = b.sub(halves, 255);
        let from_centre = b.shr_s(halves, 1);
        let from_centre = b.select(filters, from_centre, 0);
        let back = b.shr_s(from_centre, 8);
        texel = b.add(texel, back);
        if let Some(&offset) = self.offsets.as_ref().and_then(|offsets| offsets.get(axis)) {
            texel = b.add(texel, offset);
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

/// The face of a cube that a direction points at.
pub struct Face {
    is_z: Value,
    is_y: Value,
    is_negative: Value,
    /// The direction along the face's two axes, and toward the face.
    direction: [Value; 3],
}

impl Face {
    pub fn of(b: &mut Builder, direction: [Value; 3]) -> Face {
        let [x, y, z] = direction.map(|it| b.unary(UnaryOp::FAbs, it));
        let larger = b.binary(BinaryOp::FMax, x, y);
        let (is_z, is_y) = (b.fge(z, larger), b.fge(y, x));
        let mut face = Face { is_z, is_y, is_negative: is_z, direction };
        let major = face.choose(b, direction);
        face.is_negative = b.flt(major, 0.0);
        face.direction = face.turn(b, direction);
        face
    }

    fn choose(&self, b: &mut Builder, [x, y, z]: [Value; 3]) -> Value {
        let other = b.select(self.is_y, y, x);
        b.select(self.is_z, z, other)
    }

    /// A vector along the face's axes.
    fn turn(&self, b: &mut Builder, [x, y, z]: [Value; 3]) -> [Value; 3] {
        let [signed_x, signed_y, signed_z] = [x, y, z].map(|it| {
            let negated = b.unary(UnaryOp::FNeg, it);
            b.select(self.is_negative, negated, it)
        });
        let (down, back) = (b.unary(UnaryOp::FNeg, y), b.unary(UnaryOp::FNeg, signed_z));
        [[back, x, signed_x], [down, signed_z, down], [signed_x, signed_y, signed_z]]
            .map(|it| self.choose(b, it))
    }

    pub fn number(&self, b: &mut Builder) -> Value {
        let firsts = [0, 2, 4].map(|first| b.constant(Type::B32, first));
        let (first, side) = (self.choose(b, firsts), b.resize_u(self.is_negative, Type::B32));
        b.add(first, side)
    }

    pub fn coordinates(&self, b: &mut Builder) -> Vec<Value> {
        let on_face = |along| {
            let ratio = b.fdiv(along, self.direction[2]);
            b.fma(ratio, 0.5, 0.5)
        };
        self.direction[..2].iter().copied().map(on_face).collect()
    }

    /// How the coordinates change for a step of the direction. Hardware takes the difference
    /// between two points of the cube, not a derivative.
    pub fn slope(&self, b: &mut Builder, change: [Value; 3]) -> Vec<Value> {
        let change = self.turn(b, change);
        let moved = [0, 1, 2].map(|axis| b.fadd(self.direction[axis], change[axis]));
        let [x, y, z] = moved.map(|it| b.unary(UnaryOp::FAbs, it));
        let larger = b.binary(BinaryOp::FMax, x, y);
        let toward = b.binary(BinaryOp::FMax, larger, z);
        let on_face = |axis: usize| {
            let before = b.fdiv(self.direction[axis], self.direction[2]);
            let after = b.fdiv(moved[axis], toward);
            let difference = b.fsub(after, before);
            b.fmul(difference, 0.5)
        };
        (0..2).map(on_face).collect()
    }
}

/// The level of detail at which a step along either slope, or along a diagonal, is one texel.
pub fn level_of_slopes(
    b: &mut Builder,
    image: Image,
    point: &Point,
    slopes: &[Vec<Value>; 2],
) -> Value {
    let level = image.base_level(b);
    let mut steps: [Vec<Value>; 4] = Default::default();
    for (axis, (&across, &down)) in slopes[0].iter().zip(&slopes[1]).enumerate() {
        let size = level.size(b, axis);
        let size = b.select(point.is_normalized, size, 1);
        let size = b.convert(Conversion::UnsignedToFloat, size, Type::B32);
        let (across, down) = (b.fmul(across, size), b.fmul(down, size));
        let [rising, falling] =
            [b.fadd(across, down), b.fsub(across, down)].map(|it| b.fmul(it, 11.0 / 16.0));
        steps
            .iter_mut()
            .zip([across, down, rising, falling])
            .for_each(|(step, part)| step.push(part));
    }
    let lengths = steps.map(|step| rough_length(b, &step));
    let longest =
        lengths[1..].iter().fold(lengths[0], |most, &it| b.binary(BinaryOp::FMax, most, it));
    approximate::log2_flushing(b, longest)
}

/// Hardware's stand-in for a length: a weighted sum of the parts, in order of size.
fn rough_length(b: &mut Builder, vector: &[Value]) -> Value {
    let mut parts: Vec<_> = vector.iter().map(|&part| b.unary(UnaryOp::FAbs, part)).collect();
    for (first, second) in [(0, 1), (1, 2), (0, 1)].into_iter().filter(|pair| pair.1 < vector.len())
    {
        let pair =
            [BinaryOp::FMax, BinaryOp::FMin].map(|op| b.binary(op, parts[first], parts[second]));
        [parts[first], parts[second]] = pair;
    }
    parts[1..]
        .iter()
        .zip([11.0 / 32.0, 0.25])
        .fold(parts[0], |sum, (&part, share)| b.fma(part, share, sum))
}

/// The level to sample, in 256ths. The bias applies only to a level that was asked for.
pub fn choose_level(b: &mut Builder, image: Image, wanted: Option<Value>) -> Value {
    let mut level = image.get(b, Field::LowestLevel);
    if let Some(wanted) = wanted {
        let (scaled, bias) = (b.fmul(wanted, 256.0), image.get(b, Field::LevelBias));
        let (scaled, far) = (floor_to_integer(b, scaled), b.constant(Type::B32, 1 << 30));
        let scaled = clamp(b, scaled, -1 << 30, far);
        let (biased, highest) = (b.add(scaled, bias), image.get(b, Field::HighestLevel));
        level = clamp(b, biased, level, highest);
    }
    let (blends, raised) = (image.is(b, Field::BlendsLevels), b.add(level, 128));
    let nearest = b.and(raised, !255);
    b.select(blends, level, nearest)
}
