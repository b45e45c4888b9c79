//! Descriptors of tensors and filters, and operations on whole tensors.

use anywarp_base::{Error, Items, OptionalOut, Out, Result, Scalar, Stream, unsupported, valid};
use anywarp_tensor::{MAX_RANK, Tensor, blend, fill};

use super::edge::{
    Data, Descriptor, Factor, calls, code_of, descriptors, element, real, scalars, size,
};
use crate::graph::span;

pub type Shape = Descriptor<Tensor>;

/// With its `cudnnTensorFormat_t`.
#[derive(Clone, Copy)]
pub struct Filter(pub Tensor, pub i32);

impl Shape {
    /// A tensor of real numbers.
    pub fn at(self, data: Data) -> Result<Tensor> {
        let tensor = self.get()?;
        real(tensor.element).map(|_| tensor.at(data.0))
    }

    /// One that has the model's shape and type.
    pub fn like(self, data: Data, model: &Tensor) -> Result<Tensor> {
        let tensor = self.at(data)?;
        valid(tensor.shape() == model.shape() && tensor.element == model.element).map(|()| tensor)
    }
}

fn strided(code: i32, sizes: &[i32], strides: &[i32]) -> Result<Tensor> {
    valid(sizes.len() >= 2 && sizes.iter().chain(strides).all(|&it| it > 0))?;
    if sizes.len() > MAX_RANK {
        return Err(Error::NotSupported);
    }
    Ok(Tensor::new(
        0,
        element(code)?,
        sizes.iter().zip(strides).map(|(&size, &stride)| (size as u64, stride.into())),
    ))
}

fn formatted(code: i32, format: i32, sizes: &[i32]) -> Result<Tensor> {
    let tensor = strided(code, sizes, sizes)?;
    let dense = Tensor::dense(0, tensor.element, &tensor.shape());
    match format {
        0 => Ok(dense),
        1 => Ok(dense.with_axis(1, dense.size(1), 0).packed(dense.element)),
        2 => unsupported("a tensor with vectors of channels"),
        _ => Err(Error::InvalidValue),
    }
}

fn first(items: &Items<i32>, count: i32) -> Result<&[i32]> {
    items.first(size(count)? as usize)
}

fn sizes_of(tensor: &Tensor) -> impl Iterator<Item = i32> {
    tensor.axes().iter().map(|it| it.size as i32)
}

fn strides_of(tensor: &Tensor) -> impl Iterator<Item = i32> {
    tensor.axes().iter().map(|it| it.stride as i32)
}

fn give<const N: usize>(outs: [Out<i32>; N], values: impl Iterator<Item = i32>) -> Result {
    let values = Vec::from_iter(values);
    valid(values.len() == N)?;
    outs.iter().zip(values).try_for_each(|(out, value)| out.set(value))
}

descriptors! {
    Tensor: cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor;
    Filter: cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor;
}

calls! {
    cudnnSetTensorNdDescriptor(shape: Shape, code: i32, rank: i32, sizes: Items<i32>,
        strides: Items<i32>) {
        shape.set(strided(code, first(&sizes, rank)?, first(&strides, rank)?)?)
    }

    cudnnSetTensorNdDescriptorEx(shape: Shape, format: i32, code: i32, rank: i32,
        sizes: Items<i32>) {
        shape.set(formatted(code, format, first(&sizes, rank)?)?)
    }

    cudnnSetTensor4dDescriptor(shape: Shape, format: i32, code: i32, n: i32, c: i32, h: i32,
        w: i32) {
        shape.set(formatted(code, format, &[n, c, h, w])?)
    }

    cudnnSetTensor4dDescriptorEx(shape: Shape, code: i32, n: i32, c: i32, h: i32, w: i32,
        n_stride: i32, c_stride: i32, h_stride: i32, w_stride: i32) {
        shape.set(strided(code, &[n, c, h, w], &[n_stride, c_stride, h_stride, w_stride])?)
    }

    cudnnGetTensorNdDescriptor(shape: Shape, room: i32, code: Option<Out<i32>>, rank: Out<i32>,
        sizes: Items<i32>, strides: Items<i32>) {
        valid(!shape.is_null() && room >= 0)?;
        let Ok(tensor) = shape.get() else { return rank.set(0) };
        code.offer(code_of(tensor.element));
        sizes.fill(sizes_of(&tensor).take(room as usize))?;
        strides.fill(strides_of(&tensor).take(room as usize))?;
        rank.set(tensor.rank() as i32)
    }

    cudnnGetTensor4dDescriptor(shape: Shape, code: Out<i32>, n: Out<i32>, c: Out<i32>, h: Out<i32>,
        w: Out<i32>, n_stride: Out<i32>, c_stride: Out<i32>, h_stride: Out<i32>,
        w_stride: Out<i32>) {
        let tensor = shape.get()?;
        let values = sizes_of(&tensor).chain(strides_of(&tensor)).chain([code_of(tensor.element)]);
        give([n, c, h, w, n_stride, c_stride, h_stride, w_stride, code], values)
    }

    cudnnGetTensorSizeInBytes(shape: Shape, out: Out<u64>) {
        let tensor = shape.get()?;
        out.set(span(&tensor).saturating_mul(tensor.element.bytes() as u64))
    }

    cudnnSetFilterNdDescriptor(filter: Descriptor<Filter>, code: i32, format: i32, rank: i32,
        sizes: Items<i32>) {
        filter.set(Filter(formatted(code, format, first(&sizes, rank)?)?, format))
    }

    cudnnSetFilter4dDescriptor(filter: Descriptor<Filter>, code: i32, format: i32, k: i32, c: i32,
        h: i32, w: i32) {
        filter.set(Filter(formatted(code, format, &[k, c, h, w])?, format))
    }

    cudnnGetFilterNdDescriptor(filter: Descriptor<Filter>, room: i32, code: Out<i32>,
        format: Out<i32>, rank: Out<i32>, sizes: Items<i32>) {
        let Filter(tensor, its_format) = filter.get()?;
        sizes.fill(sizes_of(&tensor).take(size(room)? as usize))?;
        let values = [code_of(tensor.element), its_format, tensor.rank() as i32];
        give([code, format, rank], values.into_iter())
    }

    cudnnTransformTensor(stream: Stream, alpha: Factor, x_shape: Shape, x: Data, beta: Factor,
        y_shape: Shape, y: Data) {
        let (x, y) = (x_shape.at(x)?, y_shape.at(y)?);
        valid(x.shape() == y.shape())?;
        blend(&stream, y, x, scalars([alpha, beta], &y)?)
    }

    cudnnAddTensor(stream: Stream, alpha: Factor, a_shape: Shape, a: Data, beta: Factor,
        c_shape: Shape, c: Data) {
        let (a, c) = (a_shape.at(a)?, c_shape.at(c)?);
        valid(a.spreads_over(&c) && a.element == c.element)?;
        blend(&stream, c, a, scalars([alpha, beta], &c)?)
    }

    cudnnScaleTensor(stream: Stream, shape: Shape, y: Data, alpha: Factor) {
        let y = shape.at(y)?;
        blend(&stream, y, y, [alpha.read(y.element.sum())?, Scalar::ZERO])
    }

    cudnnSetTensor(stream: Stream, shape: Shape, y: Data, value: Factor) {
        let y = shape.get()?.at(y.0);
        let Scalar::Value(value, _) = value.read(y.element.sum())? else {
            unreachable!("it was read")
        };
        fill(&stream, y, value)
    }
}
