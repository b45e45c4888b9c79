//! The CTC loss. It needs no workspace.

use anywarp_base::{Element, Items, Out, Result, Stream, unsupported, valid};
use anywarp_tensor::Tensor;

use super::edge::{Data, Descriptor, calls, choice, descriptors, element};
use super::tensors::Shape;
use crate::layers::ctc::{Ctc, Targets};

/// With the most labels that a sample on the device may have.
#[derive(Clone, Copy)]
pub struct Loss(Ctc, u64);

const USUAL_MOST_LABELS: i32 = 255;

impl Descriptor<Loss> {
    fn describe(self, code: i32, normalisation: i32, gradients: i32, most_labels: i32) -> Result {
        let [has_logits, skips_impossible] =
            [normalisation, gradients].map(|it| choice(&[false, true], it));
        valid(most_labels >= 0)?;
        if element(code)? != Element::F32 {
            return unsupported("a CTC loss that is not of singles");
        }
        self.set(Loss(
            Ctc { has_logits: has_logits?, skips_impossible: skips_impossible? },
            most_labels as u64,
        ))
    }
}

/// The probabilities, and their gradient if it is wanted.
fn tensors(
    shape: Shape,
    x: Data,
    (gradient_shape, gradient): (Shape, u64),
) -> Result<(Tensor, Option<Tensor>)> {
    let x = shape.at(x)?;
    valid(x.rank() == 3 && x.element == Element::F32)?;
    Ok((x, (gradient != 0).then(|| gradient_shape.like(Data(gradient), &x)).transpose()?))
}

descriptors! {
    Loss: cudnnCreateCTCLossDescriptor, cudnnDestroyCTCLossDescriptor;
}

calls! {
    cudnnSetCTCLossDescriptor(loss: Descriptor<Loss>, code: i32) {
        loss.describe(code, 0, 0, USUAL_MOST_LABELS)
    }

    cudnnSetCTCLossDescriptorEx(loss: Descriptor<Loss>, code: i32, normalisation: i32,
        gradients: i32) {
        loss.describe(code, normalisation, gradients, USUAL_MOST_LABELS)
    }

    cudnnSetCTCLossDescriptor_v8(loss: Descriptor<Loss>, code: i32, normalisation: i32,
        gradients: i32, most_labels: i32) {
        loss.describe(code, normalisation, gradients, most_labels)
    }

    cudnnSetCTCLossDescriptor_v9(loss: Descriptor<Loss>, code: i32, normalisation: i32,
        gradients: i32, most_labels: i32) {
        loss.describe(code, normalisation, gradients, most_labels)
    }

    cudnnGetCTCLossWorkspaceSize(_stream: Stream, shape: Shape, _gradient: Shape, _labels: usize,
        _label_counts: usize, _durations: usize, _algorithm: i32, loss: Descriptor<Loss>,
        bytes: Out<usize>) {
        loss.get().and(shape.get()).and_then(|_| bytes.set(0))
    }

    cudnnGetCTCLossWorkspaceSize_v8(_stream: Stream, _algorithm: i32, loss: Descriptor<Loss>,
        shape: Shape, _gradient: Shape, bytes: Out<usize>) {
        loss.get().and(shape.get()).and_then(|_| bytes.set(0))
    }

    cudnnCTCLoss(stream: Stream, shape: Shape, x: Data, labels: Items<i32>,
        label_counts: Items<i32>, durations: Items<i32>, costs: Data, gradient_shape: Shape,
        gradient: u64, _algorithm: i32, loss: Descriptor<Loss>, _workspace: u64, _bytes: usize) {
        let (x, gradient) = tensors(shape, x, (gradient_shape, gradient))?;
        let (Loss(ctc, _), samples) = (loss.get()?, x.size(1) as usize);
        let (counts, durations) = (label_counts.first(samples)?, durations.first(samples)?);
        let are_below = |all: &[i32], end: u64| all.iter().all(|&it| (it as u64) < end);
        valid(are_below(counts, 1 << 31) && are_below(durations, x.size(0) + 1))?;
        let labels = labels.first(counts.iter().map(|&it| it as usize).sum())?;
        valid(are_below(labels, x.size(2)))?;
        let all = [counts, durations, labels].concat().into_iter().flat_map(i32::to_ne_bytes);
        let arrays = stream.upload(&Vec::from_iter(all))?;
        let [label_counts, durations, labels] =
            [0, 4, 8].map(|it| arrays.address() + it * x.size(1));
        let most_labels = counts.iter().fold(0, |most, &it| most.max(it as u64));
        let targets = Targets { labels, label_counts, durations, most_labels };
        ctc.run(&stream, x, &targets, costs.0, gradient)
    }

    cudnnCTCLoss_v8(stream: Stream, _algorithm: i32, loss: Descriptor<Loss>, shape: Shape, x: Data,
        labels: u64, label_counts: Data, durations: Data, costs: Data, gradient_shape: Shape,
        gradient: u64, _bytes: usize, _workspace: u64) {
        let (x, gradient) = tensors(shape, x, (gradient_shape, gradient))?;
        let Loss(ctc, most_labels) = loss.get()?;
        let (label_counts, durations) = (label_counts.0, durations.0);
        let targets = Targets { labels, label_counts, durations, most_labels };
        ctc.run(&stream, x, &targets, costs.0, gradient)
    }
}
