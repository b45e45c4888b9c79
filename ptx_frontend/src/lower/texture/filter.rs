//! Gathers the texels around a point, and gives each its weight.

use super::anisotropy::Stretch;
use super::blend::{Channel, Corner, Total};
use super::coordinates::{Point, Span};
use super::image::{Image, Level};
use crate::ir::{Builder, Type, Value};
use crate::texture::Field;

const CHANNELS: [u32; 4] = [0, 1, 2, 3];

/// The texels around a point, in one level.
struct Footprint {
    image: Image,
    level: Level,
    spans: Vec<Span>,
    slice: Value,
}

impl Footprint {
    fn new(
        b: &mut Builder,
        image: Image,
        point: &Point,
        level: Value,
        filters: Value,
    ) -> Footprint {
        let level = image.level(b, level);
        let spans =
            (0..point.coordinates.len()).map(|axis| point.span(b, image, level, axis, filters));
        Footprint { image, level, spans: spans.collect(), slice: point.slice }
    }

    /// The channels of the texel that is the second along each axis for which `corner` is set.
    fn read(&self, b: &mut Builder, corner: [Value; 3]) -> [Value; 4] {
        let (zero, mut is_inside) = (b.constant(Type::B32, 0), b.constant(Type::B1, 1));
        let mut place = [zero, zero, self.slice];
        for (axis, (span, is_second)) in self.spans.iter().zip(corner).enumerate() {
            place[axis] = b.select(is_second, span.texels[1], span.texels[0]);
            let is_within = b.select(is_second, span.is_inside[1], span.is_inside[0]);
            is_inside = b.and(is_inside, is_within);
        }
        let texel = self.image.texel(b, self.level, place);
        CHANNELS.map(|channel| {
            let border = self.image.get_nth(b, Field::Border, channel as usize);
            self.image.channel(b, texel, channel, is_inside, border)
        })
    }

    /// A side's part of `weight`, in 256ths. The parts of the two sides add up to the whole.
    fn share(&self, b: &mut Builder, weight: Value, axis: usize, corner: [Value; 3]) -> Value {
        let Some(span) = self.spans.get(axis) else { return weight };
        let [half, less] = [128, 127].map(|it| b.constant(Type::B32, it));
        let rounding = [half, b.select(corner[0], half, less), less][axis];
        let second = b.mul(weight, span.weight);
        let second = b.add(second, rounding);
        let second = b.shr_u(second, 8);
        let first = b.sub(weight, second);
        b.select(corner[axis], second, first)
    }

    /// For each channel, the corners in the nearer or the farther plane. Hardware splits the weight
    /// along z, x and then y.
    fn quad(&self, b: &mut Builder, is_far: Value, weight: Value) -> [Vec<Corner>; 4] {
        let mut quads: [Vec<Corner>; 4] = Default::default();
        let in_plane = self.share(b, weight, 2, [is_far; 3]);
        for number in 0..1 << self.spans.len().min(2) {
            let [x, y] = [number & 1, number >> 1].map(|bit| b.constant(Type::B1, bit));
            let corner = [x, y, is_far];
            let mut counts = b.ne(in_plane, 0);
            for (span, is_second) in self.spans.iter().zip([x, y]) {
                let is_split = b.ne(span.weight, 0);
                let is_reached = b.select(is_second, is_split, 1);
                counts = b.and(counts, is_reached);
            }
            let weight = (0..2).fold(in_plane, |weight, axis| self.share(b, weight, axis, corner));
            for (quad, bits) in quads.iter_mut().zip(self.read(b, corner)) {
                quad.push(Corner { bits, weight, counts });
            }
        }
        quads
    }
}

/// Runs `body` for each number from zero to `last`.
fn count_to(b: &mut Builder, last: Value, body: impl FnOnce(&mut Builder, Value)) {
    let counter = b.variable(Type::B32);
    b.set(counter, 0);
    b.repeat_while(|b| {
        let number = b.get(counter);
        body(b, number);
        let next = b.add(number, 1);
        b.set(counter, next);
        b.lt_u(number, last)
    });
}

fn decode(b: &mut Builder, image: Image, texel: [Value; 4]) -> [Value; 4] {
    CHANNELS.map(|number| Channel { image, number }.decode(b, texel[number as usize]))
}

/// Samples at a level of detail, given in 256ths. A texture that blends nothing reads one texel.
pub fn sample(
    b: &mut Builder,
    image: Image,
    point: &Point,
    level: Value,
    stretch: Option<Stretch>,
) -> [Value; 4] {
    let nearest = |b: &mut Builder| {
        let (number, last) = (b.shr_u(level, 8), image.get(b, Field::LastLevel));
        let (number, no) = (b.min_u(number, last), b.constant(Type::B1, 0));
        let texel = Footprint::new(b, image, point, number, no).read(b, [no; 3]);
        decode(b, image, texel)
    };
    let blends = image.is(b, Field::Blends);
    b.either(blends, |b| blend(b, image, point, level, stretch), nearest)
}

/// Sums the quads of one or two levels: in each a quad for every tap, or for both planes.
fn blend(
    b: &mut Builder,
    image: Image,
    point: &Point,
    level: Value,
    stretch: Option<Stretch>,
) -> [Value; 4] {
    let (filters, last_step) = (image.is(b, Field::Filters), image.get(b, Field::BlendsLevels));
    let (finer, coarser_weight) = (b.shr_u(level, 8), b.and(level, 255));
    let finer_weight = b.neg(coarser_weight);
    let finer_weight = b.add(finer_weight, 256);
    let totals = CHANNELS.map(|number| Total::new(b, Channel { image, number }));

    count_to(b, last_step, |b, step| {
        let (level, last) = (b.add(finer, step), image.get(b, Field::LastLevel));
        let (level, is_finer) = (b.min_u(level, last), b.eq(step, 0));
        let weight = b.select(is_finer, finer_weight, coarser_weight);
        let (zero, no) = (b.constant(Type::B32, 0), b.constant(Type::B1, 0));
        let add = |b: &mut Builder, quads: [Vec<Corner>; 4], number, shift| {
            totals.iter().zip(quads).for_each(|(total, quad)| total.add(b, &quad, number, shift));
        };
        if let Some(stretch) = stretch {
            let taps = stretch.taps(b, is_finer, coarser_weight);
            return count_to(b, taps.last, |b, number| {
                let point = Point { tap: Some(taps.place(b, number)), ..point.clone() };
                let weight = taps.share(b, number, weight);
                let quads = Footprint::new(b, image, &point, level, filters).quad(b, no, weight);
                add(b, quads, number, taps.shift);
            });
        }
        let footprint = Footprint::new(b, image, point, level, filters);
        let last = if footprint.spans.len() == 3 { image.get(b, Field::Filters) } else { zero };
        count_to(b, last, |b, number| {
            let is_far = b.ne(number, 0);
            let quads = footprint.quad(b, is_far, weight);
            add(b, quads, number, zero);
        });
    });
    totals.map(|total| total.finish(b))
}

/// One channel of the four texels that filtering would blend, anticlockwise from the lower left.
pub fn gather(b: &mut Builder, image: Image, point: &Point, number: u32) -> Vec<Value> {
    let (zero, filters) = (b.constant(Type::B32, 0), b.constant(Type::B1, 1));
    let footprint = Footprint::new(b, image, point, zero, filters);
    let read = |corner: [u64; 3]| {
        let corner = corner.map(|is_second| b.constant(Type::B1, is_second));
        let bits = footprint.read(b, corner)[number as usize];
        // Each goes through the filter, which widens bytes and flushes subnormals.
        let (total, weight) =
            (Total::new(b, Channel { image, number }), b.constant(Type::B32, 256));
        total.add(b, &[Corner { bits, weight, counts: filters }], zero, zero);
        total.finish(b)
    };
    [[0, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 0]].map(read).to_vec()
}

/// The texel at whole coordinates. Outside the texture it is zero, whatever the sampler says.
pub fn fetch(b: &mut Builder, image: Image, level: Level, mut place: [Value; 3]) -> Vec<Value> {
    let (mut is_inside, zero) = (b.constant(Type::B1, 1), b.constant(Type::B32, 0));
    for (axis, coordinate) in place.iter_mut().enumerate() {
        let size = level.size(b, axis);
        let is_within = b.lt_u(*coordinate, size);
        *coordinate = b.select(is_within, *coordinate, 0);
        is_inside = b.and(is_inside, is_within);
    }
    let address = image.texel(b, level, place);
    let texel = CHANNELS.map(|channel| image.channel(b, address, channel, is_inside, zero));
    decode(b, image, texel).to_vec()
}
