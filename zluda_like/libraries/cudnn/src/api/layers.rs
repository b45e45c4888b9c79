//! Activations and spatial transformers.

use anywarp_base::{Element, Error, Items, Result, Scalar, Stream, unsupported, valid};
use anywarp_tensor::{Elementwise, Tensor};

use super::edge::{
    Data, Descriptor, Factor, calls, choice, descriptors, real_element, scalars, size,
};
use super::tensors::Shape;
use crate::layers::activation::{Activation, Gradient};
use crate::layers::sampler;

#[derive(Clone, Copy)]
pub struct Activating {
    pub function: Activation,
    coefficient: f64,
    swish_beta: f64,
}

impl Activating {
    pub fn coefficient(&self) -> Scalar {
        Scalar::Value(
            if self.function == Activation::Swish { self.swish_beta } else { self.coefficient },
            0.0,
        )
    }
}

impl Descriptor<Activating> {
    fn or_default(self) -> Activating {
        self.get().unwrap_or(Activating {
            function: Activation::Sigmoid,
            coefficient: 0.0,
            swish_beta: 1.0,
        })
    }

    /// Only a convolution takes the identity.
    fn alone(self) -> Result<Activating> {
        self.get().ok().filter(|it| it.function != Activation::Identity).ok_or(Error::InvalidValue)
    }
}

/// The type and shape of its output.
#[derive(Clone, Copy)]
pub struct Transformer(Element, [u64; 4]);

impl Descriptor<Transformer> {
    fn grid(self, data: Data) -> Result<Tensor> {
        self.get().map(|Transformer(element, shape)| sampler::grid(data.0, element, shape))
    }

    /// The grid that leads from `x` to `y`. PyTorch describes the transformer by `x`'s size.
    fn grid_between(self, data: Data, x: &Tensor, y: &Tensor) -> Result<Tensor> {
        valid(
            x.rank() == 4
                && x.shape()[..2] == y.shape()[..2]
                && [x.element, y.element] == [self.get()?.0; 2],
        )?;
        Ok(sampler::grid(data.0, y.element, y.shape().try_into().map_err(|_| Error::InvalidValue)?))
    }
}

descriptors! {
    Activating: cudnnCreateActivationDescriptor, cudnnDestroyActivationDescriptor;
    Transformer: cudnnCreateSpatialTransformerDescriptor, cudnnDestroySpatialTransformerDescriptor;
}

calls! {
    // A NaN always stays, which the other choice allows too.
    cudnnSetActivationDescriptor(activating: Descriptor<Activating>, mode: i32, _nans: i32,
        coefficient: f64) {
        let function = choice(&Activation::ALL, mode)?;
        activating.set(Activating { function, coefficient, ..activating.or_default() })
    }

    cudnnSetActivationDescriptorSwishBeta(activating: Descriptor<Activating>, swish_beta: f64) {
        activating.set(Activating { swish_beta, ..activating.or_default() })
    }

    cudnnActivationForward(stream: Stream, activating: Descriptor<Activating>, alpha: Factor,
        x_shape: Shape, x: Data, beta: Factor, y_shape: Shape, y: Data) {
        let (x, it) = (x_shape.at(x)?, activating.alone()?);
        let arguments = (it.coefficient(), scalars([alpha, beta], &x)?);
        it.function.run(&stream, arguments, [y_shape.like(y, &x)?, x])
    }

    cudnnActivationBackward(stream: Stream, activating: Descriptor<Activating>, alpha: Factor,
        y_shape: Shape, y: Data, dy_shape: Shape, dy: Data, x_shape: Shape, x: Data, beta: Factor,
        dx_shape: Shape, dx: Data) {
        let (x, it) = (x_shape.at(x)?, activating.alone()?);
        let tensors = [dx_shape.like(dx, &x)?, dy_shape.like(dy, &x)?, x, y_shape.like(y, &x)?];
        Gradient(it.function).run(&stream, (it.coefficient(), scalars([alpha, beta], &x)?), tensors)
    }

    cudnnSetSpatialTransformerNdDescriptor(transformer: Descriptor<Transformer>, sampling: i32,
        code: i32, rank: i32, sizes: Items<i32>) {
        valid(sampling == 0)?;
        let &[n, c, h, w] = sizes.first(size(rank)? as usize)? else {
            return unsupported("a spatial transformer that is not of images");
        };
        transformer.set(Transformer(real_element(code)?, [size(n)?, size(c)?, size(h)?, size(w)?]))
    }

    cudnnSpatialTfGridGeneratorForward(stream: Stream, transformer: Descriptor<Transformer>,
        theta: Data, grid: Data) {
        sampler::generate(&stream, theta.0, transformer.grid(grid)?)
    }

    cudnnSpatialTfGridGeneratorBackward(stream: Stream, transformer: Descriptor<Transformer>,
        dgrid: Data, dtheta: Data) {
        sampler::differentiate_grid(&stream, dtheta.0, transformer.grid(dgrid)?)
    }

    cudnnSpatialTfSamplerForward(stream: Stream, transformer: Descriptor<Transformer>,
        alpha: Factor, x_shape: Shape, x: Data, grid: Data, beta: Factor, y_shape: Shape, y: Data) {
        let (x, y) = (x_shape.at(x)?, y_shape.at(y)?);
        let grid = transformer.grid_between(grid, &x, &y)?;
        sampler::sample(&stream, y, x, grid, scalars([alpha, beta], &y)?)
    }

    cudnnSpatialTfSamplerBackward(stream: Stream, transformer: Descriptor<Transformer>,
        alpha: Factor, x_shape: Shape, x: Data, beta: Factor, dx_shape: Shape, dx: Data,
        grid_alpha: Factor, dy_shape: Shape, dy: Data, grid: Data, grid_beta: Factor, dgrid: Data) {
        let (x, dy) = (x_shape.at(x)?, dy_shape.at(dy)?);
        let grid = transformer.grid_between(grid, &x, &dy)?;
        let dx = (dx_shape.like(dx, &x)?, scalars([alpha, beta], &x)?);
        let dgrid = (grid.at(dgrid.0), scalars([grid_alpha, grid_beta], &x)?);
        sampler::differentiate(&stream, [x, grid, dy], dx, dgrid)
    }
}
