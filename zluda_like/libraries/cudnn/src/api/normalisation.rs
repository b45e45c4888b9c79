//! Batch normalisation. It needs no workspace or reserve.

use anywarp_base::{Out, Result, Stream, unsupported, valid};
use anywarp_tensor::Tensor;

use super::edge::{Data, Factor, calls, choice, scalars};
use super::tensors::Shape;
use crate::layers::batch_norm::{BatchNorm, Running};

/// That of the scales for such an input.
fn derive(x: &Tensor, mode: i32) -> Result<Tensor> {
    let kept = choice(&[x.rank(), 2, 2], mode)?;
    let shape = Vec::from_iter(
        (0..x.rank()).map(|axis| if (1..kept).contains(&axis) { x.size(axis) } else { 1 }),
    );
    Ok(Tensor::dense(0, x.element.sum(), &shape))
}

fn layer(
    stream: &Stream,
    mode: i32,
    x: Tensor,
    (shape, scale): (Shape, Data),
    epsilon: f64,
) -> Result<BatchNorm<'_>> {
    valid(epsilon >= 0.0)?;
    Ok(BatchNorm { stream, x, scale: shape.like(scale, &derive(&x, mode)?)?, epsilon })
}

/// Both or neither.
fn pair(addresses: [u64; 2]) -> Result<Option<[u64; 2]>> {
    valid((addresses[0] == 0) == (addresses[1] == 0))
        .map(|()| (addresses[0] != 0).then_some(addresses))
}

fn alone(operations: i32) -> Result {
    if choice(&[true, false, false], operations)? {
        Ok(())
    } else {
        unsupported("batch normalisation fused with an activation")
    }
}

calls! {
    cudnnDeriveBNTensorDescriptor(derived: Shape, x: Shape, mode: i32) {
        derived.set(derive(&x.get()?, mode)?)
    }

    cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(_stream: Stream, _mode: i32,
        operations: i32, _x: Shape, _z: Shape, _y: Shape, _scale: Shape, _activation: usize,
        bytes: Out<usize>) {
        alone(operations).and_then(|()| bytes.set(0))
    }

    cudnnGetBatchNormalizationBackwardExWorkspaceSize(_stream: Stream, _mode: i32, operations: i32,
        _x: Shape, _y: Shape, _dy: Shape, _dz: Shape, _dx: Shape, _scale: Shape, _activation: usize,
        bytes: Out<usize>) {
        alone(operations).and_then(|()| bytes.set(0))
    }

    cudnnGetBatchNormalizationTrainingExReserveSpaceSize(_stream: Stream, _mode: i32,
        operations: i32, _activation: usize, _x: Shape, bytes: Out<usize>) {
        alone(operations).and_then(|()| bytes.set(0))
    }

    cudnnBatchNormalizationForwardInference(stream: Stream, mode: i32, alpha: Factor, beta: Factor,
        x_shape: Shape, x: Data, y_shape: Shape, y: Data, shape: Shape, scale: Data, bias: Data,
        mean: Data, variance: Data, epsilon: f64) {
        let it = layer(&stream, mode, x_shape.at(x)?, (shape, scale), epsilon)?;
        let y = y_shape.like(y, &it.x)?;
        it.infer(y, bias.0, [mean.0, variance.0], scalars([alpha, beta], &it.x)?)
    }

    cudnnBatchNormalizationForwardTraining(stream: Stream, mode: i32, alpha: Factor, beta: Factor,
        x_shape: Shape, x: Data, y_shape: Shape, y: Data, shape: Shape, scale: Data, bias: Data,
        weight: f64, mean: u64, variance: u64, epsilon: f64, saved_mean: u64, saved_inverse: u64) {
        let it = layer(&stream, mode, x_shape.at(x)?, (shape, scale), epsilon)?;
        let statistics = [[mean, variance], [saved_mean, saved_inverse]];
        train(it, (y_shape, y), bias, weight, statistics, [alpha, beta])
    }

    cudnnBatchNormalizationForwardTrainingEx(stream: Stream, mode: i32, operations: i32,
        alpha: Factor, beta: Factor, x_shape: Shape, x: Data, _z_shape: Shape, _z: u64,
        y_shape: Shape, y: Data, shape: Shape, scale: Data, bias: Data, weight: f64, mean: u64,
        variance: u64, epsilon: f64, saved_mean: u64, saved_inverse: u64, _activation: usize,
        _workspace: u64, _workspace_bytes: usize, _reserve: u64, _reserve_bytes: usize) {
        alone(operations)?;
        let it = layer(&stream, mode, x_shape.at(x)?, (shape, scale), epsilon)?;
        let statistics = [[mean, variance], [saved_mean, saved_inverse]];
        train(it, (y_shape, y), bias, weight, statistics, [alpha, beta])
    }

    cudnnBatchNormalizationBackward(stream: Stream, mode: i32, data_alpha: Factor,
        data_beta: Factor, alpha: Factor, beta: Factor, x_shape: Shape, x: Data, dy_shape: Shape,
        dy: Data, dx_shape: Shape, dx: Data, shape: Shape, scale: Data, dscale: Data, dbias: Data,
        epsilon: f64, saved_mean: u64, saved_inverse: u64) {
        let it = layer(&stream, mode, x_shape.at(x)?, (shape, scale), epsilon)?;
        let data = [(dy_shape, dy), (dx_shape, dx)];
        let factors = [[data_alpha, data_beta], [alpha, beta]];
        differentiate(it, data, [dscale, dbias], [saved_mean, saved_inverse], factors)
    }

    cudnnBatchNormalizationBackwardEx(stream: Stream, mode: i32, operations: i32,
        data_alpha: Factor, data_beta: Factor, alpha: Factor, beta: Factor, x_shape: Shape, x: Data,
        _y_shape: Shape, _y: u64, dy_shape: Shape, dy: Data, _dz_shape: Shape, _dz: u64,
        dx_shape: Shape, dx: Data, shape: Shape, scale: Data, _bias: u64, dscale: Data, dbias: Data,
        epsilon: f64, saved_mean: u64, saved_inverse: u64, _activation: usize, _workspace: u64,
        _workspace_bytes: usize, _reserve: u64, _reserve_bytes: usize) {
        alone(operations)?;
        let it = layer(&stream, mode, x_shape.at(x)?, (shape, scale), epsilon)?;
        let data = [(dy_shape, dy), (dx_shape, dx)];
        let factors = [[data_alpha, data_beta], [alpha, beta]];
        differentiate(it, data, [dscale, dbias], [saved_mean, saved_inverse], factors)
    }
}

fn train(
    it: BatchNorm,
    (shape, y): (Shape, Data),
    bias: Data,
    weight: f64,
    [running, saved]: [[u64; 2]; 2],
    factors: [Factor; 2],
) -> Result {
    let running = pair(running)?.map(|mean_and_variance| Running { mean_and_variance, weight });
    it.train(shape.like(y, &it.x)?, bias.0, running, pair(saved)?, scalars(factors, &it.x)?)
}

fn differentiate(
    it: BatchNorm,
    data: [(Shape, Data); 2],
    parameters: [Data; 2],
    saved: [u64; 2],
    factors: [[Factor; 2]; 2],
) -> Result {
    let [dy, dx] = data.map(|(shape, data)| shape.like(data, &it.x));
    let [for_data, for_parameters] = factors.map(|factors| scalars(factors, &it.x));
    it.differentiate(
        dy?,
        pair(saved)?,
        (dx?, for_data?),
        (parameters.map(|it| it.0), for_parameters?),
    )
}
