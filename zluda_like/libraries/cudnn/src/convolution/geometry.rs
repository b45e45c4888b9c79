//! The shapes of a convolution, checked, and its tiles.

use std::ops::Range;

use anywarp_base::{Result, unsupported, valid};
use anywarp_tensor::Tensor;

/// The axes of a tensor. A filter has its outputs in place of the images.
pub const IMAGE: usize = 0;
pub const CHANNEL: usize = 1;
pub const SPACE: usize = 2;
pub const MAX_SLIDES: usize = 3;

/// About the most scratch that a tile takes, unless one row needs more.
const TILE_BYTES: u64 = 12 << 20;

/// The gradients of `x` and of `w`, and the convolution itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Data,
    Filter,
    Forward,
}

impl Direction {
    /// Which of `x`, `w` and `y` it writes.
    pub fn output(self) -> usize {
        self as usize
    }
}

/// How the window moves along one axis.
#[derive(Clone, Copy, Debug)]
pub struct Slide {
    /// Before and after.
    pub padding: [i64; 2],
    pub stride: i64,
    pub dilation: i64,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub slides: Vec<Slide>,
    /// As in mathematics, and unlike a cross-correlation.
    pub flips: bool,
}

/// Tap `t` of output `o` lies at `first + o stride + t step`.
#[derive(Clone, Copy)]
pub struct Reach {
    pub first: i64,
    pub stride: i64,
    pub step: i64,
}

#[derive(Clone, Copy)]
pub struct Convolution {
    pub direction: Direction,
    pub x: Tensor,
    pub w: Tensor,
    pub y: Tensor,
    pub(super) reaches: [Reach; MAX_SLIDES],
}

impl Slide {
    const STILL: Slide = Slide { padding: [0; 2], stride: 1, dilation: 1 };

    pub fn is_valid(&self) -> bool {
        let within = |least: i64, value| (least..=i32::MAX.into()).contains(&value);
        self.padding.iter().all(|&it| within(0, it))
            && within(1, self.stride)
            && within(1, self.dilation)
    }
}

impl Settings {
    /// The shape of `y`. The number of groups follows from the channels.
    pub fn output(&self, x: &Tensor, w: &Tensor) -> Result<Vec<u64>> {
        valid(x.rank() == self.slides.len() + SPACE && w.rank() == x.rank())?;
        valid(x.size(CHANNEL).is_multiple_of(w.size(CHANNEL)))?;
        valid(w.size(IMAGE).is_multiple_of(x.size(CHANNEL) / w.size(CHANNEL)))?;
        let space = (SPACE..).zip(&self.slides).map(|(axis, slide)| {
            let padded = x.size(axis).saturating_add((slide.padding[0] + slide.padding[1]) as u64);
            if padded >= 1 << 30 {
                return unsupported("a convolution along an axis of 2^30 elements");
            }
            let window = (w.size(axis) - 1).saturating_mul(slide.dilation as u64);
            valid(window < padded).map(|()| (padded - window - 1) / slide.stride as u64 + 1)
        });
        [Ok(x.size(IMAGE)), Ok(w.size(IMAGE))].into_iter().chain(space).collect()
    }
}

impl Convolution {
    pub fn new(
        direction: Direction,
        settings: &Settings,
        [x, w, y]: [Tensor; 3],
    ) -> Result<Convolution> {
        valid(settings.output(&x, &w)? == y.shape())?;
        let (a, b, output) = match direction {
            Direction::Forward => (x.element, w.element, y.element),
            Direction::Data => (y.element, w.element, x.element),
            Direction::Filter => (x.element, y.element, w.element),
        };
        if a.is_integer() || a != b || ![a, a.sum()].contains(&output) {
            return unsupported(format_args!("a convolution of {a} and {b} into {output}"));
        }
        if settings.slides.len() > MAX_SLIDES {
            return unsupported("a convolution in more than three dimensions");
        }
        // Axes along which nothing happens go, so that tiles are cut along a real one.
        let (mut tensors, mut slides) = ([x, w, y], settings.slides.clone());
        for axis in (SPACE..x.rank()).rev() {
            let is_idle = tensors.iter().all(|it| it.size(axis) == 1);
            if is_idle && slides[axis - SPACE].padding == [0; 2] && slides.len() > 1 {
                tensors = tensors.map(|it| it.pick(axis, 0));
                slides.remove(axis - SPACE);
            }
        }
        let [x, w, y] = tensors;
        let reaches = std::array::from_fn(|index| {
            let Slide { padding, stride, dilation } = *slides.get(index).unwrap_or(&Slide::STILL);
            let last = (w.size(SPACE + index) as i64 - 1) * dilation;
            let (first, step) = if settings.flips { (last, -dilation) } else { (0, dilation) };
            Reach { first: first - padding[0], stride, step }
        });
        Ok(Convolution { direction, x, w, y, reaches })
    }

    pub(super) fn groups(&self) -> u64 {
        self.x.size(CHANNEL) / self.w.size(CHANNEL)
    }

    pub(super) fn taps(&self) -> u64 {
        pixels_in_image(&self.w)
    }

    /// Whether the columns are the input's own pixels.
    pub(super) fn is_pointwise(&self) -> bool {
        let is_still = |reach: &Reach| reach.first == 0 && reach.stride == 1;
        self.taps() == 1
            && self.reaches.iter().all(is_still)
            && self.x.shape()[SPACE..] == self.y.shape()[SPACE..]
    }

    /// Convolutions that each have a part of `y`.
    pub(super) fn output_tiles(&self) -> impl Iterator<Item = Convolution> {
        self.cuts(self.y.size(SPACE)).map(|(images, rows)| {
            let inputs = if self.is_pointwise() { rows.clone() } else { 0..self.x.size(SPACE) };
            self.part(images, inputs, rows)
        })
    }

    /// Convolutions that each have a part of `x`, and all of `y` that depends on it.
    pub(super) fn input_tiles(&self) -> impl Iterator<Item = Convolution> {
        let Reach { first, stride, step } = self.reaches[0];
        let last = first + (self.w.size(SPACE) as i64 - 1) * step;
        // The first output whose tap at this offset is not before this row.
        let reaching = move |row: u64, offset: i64| {
            ((row as i64 - offset).max(0) as u64).div_ceil(stride as u64).min(self.y.size(SPACE))
        };
        self.cuts(self.x.size(SPACE)).map(move |(images, rows)| {
            let outputs =
                reaching(rows.start, first.max(last))..reaching(rows.end, first.min(last));
            self.part(images, rows, outputs)
        })
    }

    /// Ranges of images, and of the rows of a tensor that has this many.
    fn cuts(&self, rows: u64) -> impl Iterator<Item = (Range<u64>, Range<u64>)> {
        let channels =
            self.x.size(CHANNEL).saturating_mul(self.taps()).saturating_add(self.y.size(CHANNEL));
        let bytes =
            channels.saturating_mul(pixels_in_image(&self.y) * self.y.element.sum().bytes() as u64);
        let rows_each = (TILE_BYTES * rows / bytes).max(1);
        let images = evenly(self.x.size(IMAGE), (TILE_BYTES / bytes).max(1));
        images
            .flat_map(move |images| evenly(rows, rows_each).map(move |rows| (images.clone(), rows)))
    }

    fn part(&self, images: Range<u64>, inputs: Range<u64>, outputs: Range<u64>) -> Convolution {
        let mut reaches = self.reaches;
        reaches[0].first += outputs.start as i64 * reaches[0].stride - inputs.start as i64;
        let x = self.x.part(IMAGE, images.clone()).part(SPACE, inputs);
        Convolution { x, y: self.y.part(IMAGE, images).part(SPACE, outputs), reaches, ..*self }
    }
}

pub fn pixels_in_image(tensor: &Tensor) -> u64 {
    tensor.axes()[SPACE..].iter().map(|axis| axis.size).product()
}

/// Ranges of about one length, none of which is longer than `most`.
fn evenly(count: u64, most: u64) -> impl Iterator<Item = Range<u64>> {
    let each = count.div_ceil(count.div_ceil(most));
    (0..count).step_by(each as usize).map(move |start| start..count.min(start + each))
}
