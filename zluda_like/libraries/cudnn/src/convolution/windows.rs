//! The kernels between images and columns. Unfolding copies each window into its column, and
//! folding gathers for each pixel all that the columns hold for it, so no two threads write one
//! place.

use anywarp_base::{
    Element, Generated, Inside, Recipe, Result, Scalar, Stream, arguments, unsupported,
};
use anywarp_builder::{
    Axis, Bool, Int, Number, Pointer, Var, WARP_SIZE, block_index, exit_if, for_range, thread, when,
};
use anywarp_tensor::Blend;

use super::columns::Matrices;
use super::geometry::{CHANNEL, Convolution, IMAGE, MAX_SLIDES, SPACE, pixels_in_image};
use crate::multiply::REPLACE;

const WARPS: u32 = 4;
/// How many channels a thread takes, to share the work of finding each tap.
const CHANNELS: usize = 8;
const MOST_BLOCKS_ALONG_Y: u64 = 65535;

arguments! {
    struct Dimension as DimensionInside {
        inputs: u32,
        outputs: u32,
        taps: u32,
        first: i32,
        stride: u32,
        step: i32,
        /// That of `x`, in elements.
        pitch: i64,
    }
}

arguments! {
    struct Arguments as ArgumentsInside {
        x: u64,
        image_stride: i64,
        channel_stride: i64,
        columns: u64,
        /// The stride of the columns' matrix that is not 1.
        leading: i64,
        /// Of `y` for unfolding, and of `x` for folding.
        pixels: u32,
        taps: u32,
        /// In a group if channels are last, and else in all.
        channels: u32,
        dimensions: [Dimension; MAX_SLIDES],
        scalars: [Scalar; 2],
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Windows {
    folds: bool,
    element: Element,
    rank: usize,
    /// Then a warp takes one pixel, and its lanes the channels. Otherwise each lane takes a pixel.
    has_channels_last: bool,
    /// Whether folding has to divide.
    is_strided: bool,
}

impl Convolution {
    pub(super) fn unfold(&self, stream: &Stream, columns: &Matrices) -> Result {
        self.launch(stream, columns, false, REPLACE)
    }

    /// The columns have the sum of `x`'s type.
    pub(super) fn fold(&self, stream: &Stream, columns: &Matrices, scalars: [Scalar; 2]) -> Result {
        self.launch(stream, columns, true, scalars)
    }

    fn launch(
        &self,
        stream: &Stream,
        columns: &Matrices,
        folds: bool,
        scalars: [Scalar; 2],
    ) -> Result {
        let Convolution { x, w, y, reaches, .. } = self;
        let has_channels_last = self.has_channels_last();
        let is_strided = folds && reaches.iter().any(|it| it.stride != 1);
        let key = Windows {
            folds,
            element: x.element,
            rank: x.rank() - SPACE,
            has_channels_last,
            is_strided,
        };
        let [inputs, outputs] = [x, y].map(|it| it.size(IMAGE) * pixels_in_image(it));
        let pixels = if folds { inputs } else { outputs };
        let (groups, channels) =
            if has_channels_last { (self.groups(), w.size(CHANNEL)) } else { (1, x.size(CHANNEL)) };
        let (lanes_for_pixels, lanes_for_channels) = key.lanes();
        let chunks = groups * channels.div_ceil(CHANNELS as u64 * u64::from(lanes_for_channels));
        if pixels.max(outputs).max(self.taps() * channels) >= 1 << 30
            || chunks > MOST_BLOCKS_ALONG_Y
        {
            return unsupported("a convolution with so many pixels in a row, or so many channels");
        }
        let dimensions = std::array::from_fn(|index| {
            let (axis, reach) = (SPACE + index, reaches[index]);
            let [inputs, outputs, taps] = [x, y, w].map(|it| it.size(axis) as u32);
            let (first, stride, step) =
                (reach.first as i32, reach.stride as u32, reach.step as i32);
            Dimension { inputs, outputs, taps, first, stride, step, pitch: x.stride(axis) }
        });
        let arguments = Arguments {
            x: x.address,
            image_stride: x.stride(IMAGE),
            channel_stride: x.stride(CHANNEL),
            columns: columns.matrices.address,
            leading: columns.matrices.axes()[1 + usize::from(has_channels_last)].stride,
            pixels: pixels as u32,
            taps: self.taps() as u32,
            channels: channels as u32,
            dimensions,
            scalars,
        };
        stream.launch(
            &key,
            [(pixels as u32).div_ceil(WARPS * lanes_for_pixels), chunks as u32, 1],
            &arguments,
        )
    }
}

/// One of the channels of a thread.
struct Channel {
    exists: Bool,
    /// Its first pixel in the first image, and its first tap in the first column.
    image: Pointer,
    column: Pointer,
}

impl Generated for Windows {
    type Arguments = Arguments;

    fn name(&self) -> String {
        format!("{}_{}", if self.folds { "fold" } else { "unfold" }, self.element)
    }

    fn block(&self) -> [u32; 3] {
        [WARP_SIZE, WARPS, 1]
    }

    fn build(&self, it: Inside<Arguments>) {
        let warp = block_index(Axis::X) * WARPS + thread(Axis::Y);
        let pixel = if self.has_channels_last { warp } else { warp * WARP_SIZE + thread(Axis::X) };
        exit_if(pixel.ge(it.pixels));
        let dimensions = &it.dimensions[..self.rank];
        let (mut image, mut place) = (pixel, Vec::new());
        for dimension in dimensions.iter().rev() {
            let index;
            (image, index) =
                image.split(if self.folds { dimension.inputs } else { dimension.outputs });
            place.insert(0, index);
        }
        let channels = self.channels(&it);
        let in_columns = |tap: Int, pixel: Int| match self.has_channels_last {
            true => it.leading * pixel + tap * it.channels,
            false => it.leading * tap + pixel,
        };
        let in_image = |place: &[Int]| {
            dimensions
                .iter()
                .zip(place)
                .fold(it.image_stride * image, |sum, (it, &index)| sum + it.pitch * index)
        };

        if !self.folds {
            return self.for_taps(dimensions, &place, &mut |tap, inputs, is_inside| {
                let (from, to) = (in_image(inputs), in_columns(tap, pixel));
                for channel in &channels {
                    when(channel.exists, || {
                        channel.column.at(to).store(channel.image.at(from).load_if(is_inside))
                    });
                }
            });
        }
        let sums = [(); CHANNELS].map(|()| Var::new(Number::zero(self.element.sum())));
        self.for_taps(dimensions, &place, &mut |tap, outputs, is_inside| {
            let pixel = dimensions
                .iter()
                .zip(outputs)
                .fold(image, |flat, (it, &index)| flat * it.outputs + index);
            let from = in_columns(tap, pixel);
            for (channel, sum) in channels.iter().zip(sums) {
                sum.update(|sum| sum + channel.column.at(from).load_if(channel.exists & is_inside));
            }
        });
        let (blend, to) = (Blend::new(it.scalars, self.element), in_image(&place));
        for (channel, sum) in channels.iter().zip(sums) {
            when(channel.exists, || blend.store(channel.image.at(to), sum.get()));
        }
    }
}

type Visit<'a> = &'a mut dyn FnMut(Int, &[Int], Bool);

impl Windows {
    /// How many lanes take different pixels, and how many different channels.
    fn lanes(&self) -> (u32, u32) {
        if self.has_channels_last { (1, WARP_SIZE) } else { (WARP_SIZE, 1) }
    }

    fn channels(&self, it: &ArgumentsInside) -> [Channel; CHANNELS] {
        let (x, lanes) = (it.x.pointer(self.element), self.lanes().1);
        let columns =
            it.columns.pointer(if self.folds { self.element.sum() } else { self.element });
        let (group, chunk) =
            block_index(Axis::Y).split(it.channels.div_ceil(CHANNELS as u32 * lanes));
        std::array::from_fn(|index| {
            let channel = (chunk * CHANNELS + index) * lanes;
            if self.has_channels_last {
                let (channel, before) = (channel + thread(Axis::X), group.wide() * it.channels);
                let column = columns.at(before * it.taps).at(channel);
                Channel { exists: channel.lt(it.channels), image: x.at(before).at(channel), column }
            } else {
                let column = columns.at(it.leading * (channel * it.taps));
                Channel {
                    exists: channel.lt(it.channels),
                    image: x.at(it.channel_stride * channel),
                    column,
                }
            }
        })
    }

    /// Visits each tap with its number, the place that it joins to this one, and whether that
    /// exists.
    fn for_taps(&self, dimensions: &[DimensionInside], place: &[Int], visit: Visit) {
        let Some((it, outer)) = dimensions.split_last() else {
            return visit(Int::new(0), &[], true.into());
        };
        let here = place[outer.len()];
        self.for_taps(outer, place, &mut |number, others, is_inside| {
            for_range(0, it.taps, 1, |tap| {
                let offset = it.first + tap * it.step;
                let (other, exists) = if self.folds {
                    let distance = here - offset;
                    let (output, rest) = if self.is_strided {
                        distance.max(0).split(it.stride)
                    } else {
                        (distance, Int::new(0))
                    };
                    (output, distance.ge(0) & rest.eq(0) & output.lt(it.outputs))
                } else {
                    let input = here * it.stride + offset;
                    (input, input.is_within(it.inputs))
                };
                visit(number * it.taps + tap, &[others, &[other]].concat(), is_inside & exists);
            });
        });
    }
}

pub fn kernels(element: Element) -> Vec<Recipe> {
    let mut all = Vec::new();
    for (folds, is_strided) in [(false, false), (true, false), (true, true)] {
        for (rank, has_channels_last) in
            (1..=MAX_SLIDES).flat_map(|rank| [(rank, false), (rank, true)])
        {
            all.push(Recipe::new(Windows { folds, element, rank, has_channels_last, is_strided }));
        }
    }
    all
}
