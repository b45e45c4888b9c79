//! The functions for convolutions that are older than graphs. Every algorithm that a program names
//! is our one.

use anywarp_base::{Items, Out, Result, Scalar, Stream, edge, valid};
use anywarp_tensor::{Elementwise, Join, Reduction, Temporary, Tensor, blend};

use super::edge::{
    Data, Descriptor, Factor, Status, calls, choice, descriptors, element, scalars, size,
};
use super::layers::Activating;
use super::tensors::{Filter, Shape};
use crate::convolution::{Convolution, Direction, Settings, Slide};
use crate::multiply::{ADD, REPLACE};

/// How many algorithms each direction names, in the order of [`Direction`].
const ALGORITHMS: [i32; 3] = [6, 7, 8];
/// NVIDIA's library lists two of them twice, and programs size their arrays by its count.
const FURTHER_RESULTS: i32 = 2;
/// In each direction it is deterministic, and the one that PyTorch takes unasked.
const OUR_ALGORITHM: i32 = 1;

#[derive(Clone)]
pub struct Described {
    settings: Settings,
    groups: u64,
    math_type: i32,
}

type How = Descriptor<Described>;
type Window = Descriptor<Filter>;

/// `cudnnConvolutionFwdAlgoPerf_t` and its like.
#[derive(Default)]
#[repr(C)]
pub struct Performance {
    algorithm: i32,
    status: i32,
    milliseconds: f32,
    workspace_bytes: usize,
    is_deterministic: i32,
    math_type: i32,
    _reserved: [i32; 3],
}

impl How {
    /// Its parts are set in any order.
    fn update(self, change: impl FnOnce(&mut Described)) -> Result {
        let settings = Settings { slides: Vec::new(), flips: false };
        let mut described = self.get().unwrap_or(Described { settings, groups: 1, math_type: 0 });
        change(&mut described);
        self.set(described)
    }

    fn set_slides(self, [padding, stride, dilation]: [&[i32]; 3], mode: i32, code: i32) -> Result {
        let slide = |axis: usize| Slide {
            padding: [padding[axis].into(); 2],
            stride: stride[axis].into(),
            dilation: dilation[axis].into(),
        };
        let settings = Settings {
            slides: (0..padding.len()).map(slide).collect(),
            flips: choice(&[true, false], mode)?,
        };
        valid(settings.slides.iter().all(Slide::is_valid))?;
        element(code)?;
        self.update(|it| it.settings = settings)
    }

    fn output(self, x: Shape, w: Window) -> Result<Vec<u64>> {
        let (Described { settings, groups, .. }, x, Filter(w, _)) =
            (self.get()?, x.get()?, w.get()?);
        valid(x.size(1) == w.size(1) * groups)?;
        settings.output(&x, &w)
    }

    fn convolution(
        self,
        direction: Direction,
        (x, w, y): (Shape, Window, Shape),
        addresses: [u64; 3],
    ) -> Result<Convolution> {
        self.output(x, w)?;
        let tensors =
            [x.get()?.at(addresses[0]), w.get()?.0.at(addresses[1]), y.get()?.at(addresses[2])];
        Convolution::new(direction, &self.get()?.settings, tensors)
    }

    fn run(
        self,
        stream: &Stream,
        (direction, algorithm): (Direction, i32),
        shapes: (Shape, Window, Shape),
        data: [Data; 3],
        factors: [Factor; 2],
    ) -> Result {
        let convolution = self.convolution(direction, shapes, data.map(|it| it.0))?;
        valid((0..ALGORITHMS[direction.output()]).contains(&algorithm))?;
        convolution.run(stream, scalars(factors, &convolution.y)?)
    }

    /// What a search finds: with one algorithm there is nothing to time. Its own status says
    /// whether the tensors go together.
    fn performance(
        self,
        direction: Direction,
        shapes: (Shape, Window, Shape),
    ) -> Result<Performance> {
        let Status(status) =
            edge::Status::of(self.convolution(direction, shapes, [0; 3]).map(drop));
        let (algorithm, math_type) = (OUR_ALGORITHM, self.get()?.math_type);
        Ok(Performance {
            algorithm,
            status,
            is_deterministic: 1,
            math_type,
            ..Performance::default()
        })
    }
}

impl Performance {
    fn give(self, wanted: i32, count: Out<i32>, results: Items<Performance>) -> Result {
        size(wanted)?;
        results.fill([self]).and_then(|()| count.set(1))
    }
}

descriptors! {
    Described: cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor;
}

/// The queries of one direction. They name its two inputs, and then its output.
macro_rules! queries {
    ($($direction:ident($a:ident: $a_type:ty, $b:ident: $b_type:ty, $c:ident: $c_type:ty)
        $shapes:tt: $most:ident $guess:ident $find:ident $find_with:ident $workspace:ident;)*) => {
        calls! {$(
            $most(_stream: Stream, count: Out<i32>) {
                count.set(ALGORITHMS[Direction::$direction.output()] + FURTHER_RESULTS)
            }

            $guess(_stream: Stream, $a: $a_type, $b: $b_type, how: How, $c: $c_type, wanted: i32,
                count: Out<i32>, results: Items<Performance>) {
                count.set(0)?;
                how.convolution(Direction::$direction, $shapes, [0; 3])?;
                how.performance(Direction::$direction, $shapes)?.give(wanted, count, results)
            }

            $find(_stream: Stream, $a: $a_type, $b: $b_type, how: How, $c: $c_type, wanted: i32,
                count: Out<i32>, results: Items<Performance>) {
                how.performance(Direction::$direction, $shapes)?.give(wanted, count, results)
            }

            $find_with(_stream: Stream, $a: $a_type, _a: Data, $b: $b_type, _b: Data, how: How,
                $c: $c_type, _c: Data, wanted: i32, count: Out<i32>, results: Items<Performance>,
                _workspace: u64, _bytes: usize) {
                how.performance(Direction::$direction, $shapes)?.give(wanted, count, results)
            }

            $workspace(_stream: Stream, $a: $a_type, $b: $b_type, how: How, $c: $c_type,
                _algorithm: i32, bytes: Out<usize>) {
                how.convolution(Direction::$direction, $shapes, [0; 3]).and_then(|_| bytes.set(0))
            }
        )*}
    };
}

queries! {
    Forward(x: Shape, w: Window, y: Shape) (x, w, y):
        cudnnGetConvolutionForwardAlgorithmMaxCount cudnnGetConvolutionForwardAlgorithm_v7
        cudnnFindConvolutionForwardAlgorithm cudnnFindConvolutionForwardAlgorithmEx
        cudnnGetConvolutionForwardWorkspaceSize;
    Data(w: Window, y: Shape, x: Shape) (x, w, y):
        cudnnGetConvolutionBackwardDataAlgorithmMaxCount cudnnGetConvolutionBackwardDataAlgorithm_v7
        cudnnFindConvolutionBackwardDataAlgorithm cudnnFindConvolutionBackwardDataAlgorithmEx
        cudnnGetConvolutionBackwardDataWorkspaceSize;
    Filter(x: Shape, y: Shape, w: Window) (x, w, y):
        cudnnGetConvolutionBackwardFilterAlgorithmMaxCount
        cudnnGetConvolutionBackwardFilterAlgorithm_v7 cudnnFindConvolutionBackwardFilterAlgorithm
        cudnnFindConvolutionBackwardFilterAlgorithmEx
        cudnnGetConvolutionBackwardFilterWorkspaceSize;
}

calls! {
    cudnnSetConvolutionNdDescriptor(how: How, rank: i32, padding: Items<i32>, stride: Items<i32>,
        dilation: Items<i32>, mode: i32, code: i32) {
        let rank = size(rank)? as usize;
        let arrays = [padding.first(rank)?, stride.first(rank)?, dilation.first(rank)?];
        how.set_slides(arrays, mode, code)
    }

    cudnnSetConvolution2dDescriptor(how: How, pad_h: i32, pad_w: i32, stride_h: i32, stride_w: i32,
        dilation_h: i32, dilation_w: i32, mode: i32, code: i32) {
        let arrays = [&[pad_h, pad_w][..], &[stride_h, stride_w], &[dilation_h, dilation_w]];
        how.set_slides(arrays, mode, code)
    }

    cudnnSetConvolutionGroupCount(how: How, groups: i32) {
        let groups = size(groups)?;
        how.update(|it| it.groups = groups)
    }

    cudnnSetConvolutionMathType(how: How, math_type: i32) {
        valid((0..4).contains(&math_type))?;
        how.update(|it| it.math_type = math_type)
    }

    cudnnGetConvolutionNdForwardOutputDim(how: How, x: Shape, w: Window, rank: i32,
        sizes: Items<i32>) {
        let shape = how.output(x, w)?;
        valid(shape.len() == rank as usize)?;
        sizes.fill(shape.into_iter().map(|it| it as i32))
    }

    cudnnGetConvolution2dForwardOutputDim(how: How, x: Shape, w: Window, n: Out<i32>, c: Out<i32>,
        height: Out<i32>, width: Out<i32>) {
        let shape = how.output(x, w)?;
        valid(shape.len() == 4)?;
        [n, c, height, width].iter().zip(shape).try_for_each(|(out, size)| out.set(size as i32))
    }

    cudnnConvolutionForward(stream: Stream, alpha: Factor, x_shape: Shape, x: Data, window: Window,
        w: Data, how: How, algorithm: i32, _workspace: u64, _bytes: usize, beta: Factor,
        y_shape: Shape, y: Data) {
        let shapes = (x_shape, window, y_shape);
        how.run(&stream, (Direction::Forward, algorithm), shapes, [x, w, y], [alpha, beta])
    }

    cudnnConvolutionBackwardData(stream: Stream, alpha: Factor, window: Window, w: Data,
        y_shape: Shape, dy: Data, how: How, algorithm: i32, _workspace: u64, _bytes: usize,
        beta: Factor, x_shape: Shape, dx: Data) {
        let shapes = (x_shape, window, y_shape);
        how.run(&stream, (Direction::Data, algorithm), shapes, [dx, w, dy], [alpha, beta])
    }

    cudnnConvolutionBackwardFilter(stream: Stream, alpha: Factor, x_shape: Shape, x: Data,
        y_shape: Shape, dy: Data, how: How, algorithm: i32, _workspace: u64, _bytes: usize,
        beta: Factor, window: Window, dw: Data) {
        let shapes = (x_shape, window, y_shape);
        how.run(&stream, (Direction::Filter, algorithm), shapes, [x, dw, dy], [alpha, beta])
    }

    cudnnConvolutionBackwardBias(stream: Stream, alpha: Factor, y_shape: Shape, dy: Data,
        beta: Factor, bias_shape: Shape, dbias: Data) {
        let (dy, dbias) = (y_shape.at(dy)?, bias_shape.at(dbias)?);
        valid(is_bias_of(&dbias, &dy))?;
        let scalars = scalars([alpha, beta], &dy)?;
        let sums = Temporary::like(&stream, dbias.element.sum(), &dbias)?;
        Join::Add.reduce(&stream, [dy], *sums)?;
        blend(&stream, dbias, *sums, scalars)
    }

    cudnnConvolutionBiasActivationForward(stream: Stream, alpha: Factor, x_shape: Shape, x: Data,
        window: Window, w: Data, how: How, _algorithm: i32, _workspace: u64, _bytes: usize,
        z_factor: Factor, z_shape: Shape, z: Data, bias_shape: Shape, bias: Data,
        activating: Descriptor<Activating>, y_shape: Shape, y: Data) {
        let (y, bias, activating) = (y_shape.at(y)?, bias_shape.at(bias)?, activating.get()?);
        let (z, [alpha, z_factor]) = (z_shape.like(z, &y)?, scalars([alpha, z_factor], &y)?);
        valid(is_bias_of(&bias, &y))?;
        how.output(x_shape, window)?;
        let sums = Temporary::like(&stream, y.element.sum(), &y)?;
        let tensors = [x_shape.at(x)?, window.get()?.0.at(w.0), *sums];
        let convolution = Convolution::new(Direction::Forward, &how.get()?.settings, tensors)?;
        convolution.run(&stream, [alpha, Scalar::ZERO])?;
        // PyTorch gives the unwritten `y` as `z`.
        if z_factor != Scalar::ZERO {
            blend(&stream, *sums, z, [z_factor, Scalar::ONE])?;
        }
        blend(&stream, *sums, bias, ADD)?;
        activating.function.run(&stream, (activating.coefficient(), REPLACE), [y, *sums])
    }
}

fn is_bias_of(bias: &Tensor, y: &Tensor) -> bool {
    bias.size(1) == y.size(1) && bias.count() == y.size(1)
}
