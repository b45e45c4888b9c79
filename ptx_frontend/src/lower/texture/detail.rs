//! The level of detail, in 256ths: from gradients, and under the sampler's bias and limits.

use super::anisotropy::Stretch;
use super::coordinates::{Point, clamp};
use super::image::Image;
use super::rough;
use crate::ir::numeric::Float;
use crate::ir::{BinaryOp, Builder, Conversion, Type, UnaryOp, Value};
use crate::texture::Field;

/// Hardware's stand-in for a length is a weighted sum of the parts, in order of size.
const LENGTH: [f64; 3] = [1.0, 11.0 / 32.0, 0.25];
/// What it takes for the root of one half.
const DIAGONAL: f64 = 11.0 / 16.0;

/// The way to the next pixel along x, and along y, as [`in_texels`] gives it.
pub struct Slopes {
    pub steps: [Vec<Value>; 2],
    /// Whether a step goes to another face of a cube. Then only their own lengths count.
    pub leaves_face: Value,
}

impl Slopes {
    /// The level at which the longest step or diagonal is one texel. If the texture is anisotropic
    /// it is the level for the footprint's width, and the stretch makes up the length.
    pub fn measure(&self, b: &mut Builder, image: Image) -> (Value, Option<Stretch>) {
        let [across, down] = &self.steps;
        let [rising, falling] = [rough::add, rough::subtract].map(|combine| {
            let part = |(&x, &y)| {
                let (part, stays) = (combine(b, x, y), b.not(self.leaves_face));
                b.select(stays, part, 0)
            };
            across.iter().zip(down).map(part).collect::<Vec<_>>()
        });
        let steps = [(across, 1.0), (&rising, DIAGONAL), (down, 1.0), (&falling, DIAGONAL)];
        let lengths = steps.map(|(step, factor)| length(b, step, factor));
        let longest = lengths[1..].iter().fold(lengths[0], |most, &it| b.max_u(most, it));
        let level = rough::logarithm(b, longest);
        if across.len() == 3 {
            return (level, None);
        }

        let zero = b.constant(Type::B32, 0);
        let [across, rising, down, falling] =
            steps.map(|(step, _)| [step[0], step.get(1).copied().unwrap_or(zero)]);
        let ratio = self.ratio(b, image, level, [across, down]);
        // The falling diagonal points the way of the longer step.
        let is_forward = b.gt_u(lengths[0], lengths[2]);
        let falling = falling.map(|part| {
            let negated = b.unary(UnaryOp::FNeg, part);
            b.select(is_forward, part, negated)
        });
        let is_longest = lengths.map(|length| b.eq(length, longest));
        let axis = [0, 1].map(|axis| {
            let [rising, falling] = [rising, falling].map(|it| shorten(b, it[axis]));
            let parts = [across[axis], rising, down[axis]].into_iter().zip(is_longest);
            parts.rfold(falling, |other, (part, is_longest)| b.select(is_longest, part, other))
        });
        // No footprint is narrower than a texel of the finest level.
        let covered = clamp(b, level, 0, ratio);
        (b.sub(level, ratio), Some(Stretch::new(b, covered, axis)))
    }

    /// The logarithm of the footprint's length over its width, which is its area over its length.
    fn ratio(
        &self,
        b: &mut Builder,
        image: Image,
        length: Value,
        [u, v]: [[Value; 2]; 2],
    ) -> Value {
        let products = [rough::multiply(b, u[0], v[1]), rough::multiply(b, u[1], v[0])];
        let area = rough::subtract(b, products[0], products[1]);
        let (area, square) = (rough::logarithm(b, area), b.shl(length, 1));
        let (most, stays) = (image.get(b, Field::Anisotropy), b.not(self.leaves_face));
        let (ratio, most) = (b.sub(square, area), b.select(stays, most, 0));
        clamp(b, ratio, 0, most)
    }
}

pub fn in_texels(b: &mut Builder, image: Image, point: &Point, step: &[Value]) -> Vec<Value> {
    let level = image.base_level(b);
    let scale = |(axis, &part)| {
        let size = level.size(b, axis);
        let size = b.select(point.is_normalized, size, 1);
        let size = b.convert(Conversion::UnsignedToFloat, size, Type::B32);
        let part = rough::from_single(b, part);
        rough::multiply(b, part, size)
    };
    step.iter().enumerate().map(scale).collect()
}

/// A part of a diagonal, on the scale of the steps.
fn shorten(b: &mut Builder, part: Value) -> Value {
    let size = b.unary(UnaryOp::FAbs, part);
    let shortened = rough::scale(b, size, DIAGONAL);
    Float::F32.copy_sign(b, part, shortened)
}

fn length(b: &mut Builder, vector: &[Value], factor: f64) -> Value {
    let mut parts: Vec<_> = vector.iter().map(|&part| b.unary(UnaryOp::FAbs, part)).collect();
    for (first, second) in [(0, 1), (1, 2), (0, 1)].into_iter().filter(|pair| pair.1 < vector.len())
    {
        let pair =
            [BinaryOp::MaxU, BinaryOp::MinU].map(|op| b.binary(op, parts[first], parts[second]));
        [parts[first], parts[second]] = pair;
    }
    let zero = b.constant(Type::B32, 0);
    parts.into_iter().zip(LENGTH).rfold(zero, |sum, (part, share)| {
        let term = rough::scale(b, part, share * factor);
        let sum = b.fadd(sum, term);
        rough::cut(b, sum)
    })
}

pub fn to_fixed_point(b: &mut Builder, level: Value) -> Value {
    let (scaled, far) = (b.fmul(level, 256.0), b.constant(Type::B32, 1 << 30));
    let whole = b.convert(Conversion::FloatToSigned, scaled, Type::B32);
    clamp(b, whole, -1 << 30, far)
}

/// The level to sample. The bias applies only to a level that was asked for.
pub fn choose_level(b: &mut Builder, image: Image, wanted: Option<Value>) -> Value {
    let mut level = image.get(b, Field::LowestLevel);
    if let Some(wanted) = wanted {
        let bias = image.get(b, Field::LevelBias);
        let biased = b.add(wanted, bias);
        let (sharpened, highest) = (sharpen(b, image, biased), image.get(b, Field::HighestLevel));
        level = clamp(b, sharpened, level, highest);
    }
    let (blends, raised) = (image.is(b, Field::BlendsLevels), b.add(level, 128));
    let nearest = b.and(raised, !255);
    b.select(blends, level, nearest)
}

/// Narrows the range in which two levels are blended.
fn sharpen(b: &mut Builder, image: Image, level: Value) -> Value {
    let (whole, fraction) = (b.and(level, !255), b.and(level, 255));
    let slope = image.get(b, Field::BlendSlope);
    let quarters = b.mul(fraction, slope);
    let fraction = b.shr_u(quarters, 2);
    let fraction = b.min_u(fraction, 256);
    b.add(whole, fraction)
}
