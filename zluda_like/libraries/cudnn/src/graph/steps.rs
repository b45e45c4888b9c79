//! The operations of graphs.

use anywarp_base::{Result, Scalar, Stream, unsupported, valid};
use anywarp_tensor::{Join, MAX_RANK, Reduction, Temporary, Tensor, copy};

use super::{Pointwise, span};
use crate::convolution::{Convolution, Direction, Settings};
use crate::multiply::{REPLACE, multiply};
use crate::random;

#[derive(Clone)]
pub enum Operation {
    /// Its inputs are `x`, `w` and `y`, less the one that it writes.
    Convolution(Direction, Settings, [Scalar; 2]),
    Pointwise(Pointwise),
    /// Along a batch's axis, each of a factor's matrices may serve several neighbours.
    Product,
    /// An axis that shrinks, but not to 1, is joined in groups of neighbours.
    Reduction(Join),
    /// The same memory, with other sizes and strides.
    View,
    /// Ones with this probability, from a seed and an offset.
    Bernoulli(f64),
}

impl Operation {
    pub(super) fn check(&self, output: &Tensor, inputs: &[Tensor]) -> Result {
        let divides = |part: &Tensor, whole: &Tensor, axes: usize| {
            part.rank() == whole.rank()
                && (0..axes).all(|axis| whole.size(axis).is_multiple_of(part.size(axis)))
        };
        let is_real = inputs.iter().chain([output]).all(|it| !it.element.is_integer());
        match (self, inputs) {
            (Operation::Convolution(direction, settings, _), _) => {
                convolution(*direction, settings, *output, inputs).map(drop)
            }
            (Operation::Pointwise(pointwise), _) => pointwise.check(output, inputs),
            (Operation::Product | Operation::Reduction(_), _) if !is_real => {
                unsupported("a product or a reduction of integers in a graph")
            }
            (Operation::Product, [a, b]) => {
                let rows = output.rank().saturating_sub(2);
                valid(output.rank() >= 2 && divides(a, output, rows) && divides(b, output, rows))?;
                valid(
                    [a.size(rows), a.size(rows + 1), b.size(rows + 1)]
                        == [output.size(rows), b.size(rows), output.size(rows + 1)],
                )
            }
            (Operation::Reduction(_), [x]) => {
                valid(divides(output, x, x.rank()) && grouped(*output, *x).is_some())
            }
            (Operation::View, [x]) => valid(output.count() == x.count() && span(output) <= span(x)),
            (Operation::Bernoulli(probability), [_, _]) => valid((0.0..=1.0).contains(probability)),
            _ => unreachable!("each descriptor gives its operation's inputs"),
        }
    }

    pub(super) fn run(&self, stream: &Stream, output: Tensor, inputs: &[Tensor]) -> Result {
        match self {
            Operation::Convolution(direction, settings, scalars) => {
                convolution(*direction, settings, output, inputs)?.run(stream, *scalars)
            }
            Operation::Pointwise(pointwise) => pointwise.run(stream, output, inputs),
            Operation::Product => product(stream, output, [inputs[0], inputs[1]]),
            Operation::Reduction(join) => {
                let (output, x) = grouped(output, inputs[0]).expect("it was checked");
                join.reduce(stream, [x], output)
            }
            Operation::View => {
                let mut view = output.at(inputs[0].address);
                view.element = inputs[0].element;
                copy(stream, output, view)
            }
            Operation::Bernoulli(probability) => {
                random::draw(stream, output, *probability, [inputs[0].address, inputs[1].address])
            }
        }
    }
}

fn convolution(
    direction: Direction,
    settings: &Settings,
    output: Tensor,
    inputs: &[Tensor],
) -> Result<Convolution> {
    let mut tensors = [output, inputs[0], inputs[1]];
    tensors[..=direction.output()].rotate_left(1);
    Convolution::new(direction, settings, tensors)
}

/// Both, with an axis of its own for the members of each group.
fn grouped(mut output: Tensor, mut x: Tensor) -> Option<(Tensor, Tensor)> {
    for axis in (0..x.rank()).rev() {
        let (groups, each, stride) =
            (output.size(axis), x.size(axis) / output.size(axis), x.stride(axis));
        if groups > 1 && each > 1 {
            (x.rank() < MAX_RANK).then_some(())?;
            x = x.widened(axis).with_axis(axis, groups, stride * each as i64).with_axis(
                axis + 1,
                each,
                stride,
            );
            output = output.widened(axis + 1);
        }
    }
    Some((output, x))
}

/// As in NVIDIA's library, a wider factor is rounded to the other's type.
fn product(stream: &Stream, output: Tensor, factors: [Tensor; 2]) -> Result {
    let element = std::cmp::min_by_key(factors[0].element, factors[1].element, |it| it.bytes());
    if let Some(wider) = factors.iter().position(|it| it.element != element) {
        let (rounded, mut factors) = (Temporary::like(stream, element, &factors[wider])?, factors);
        copy(stream, *rounded, std::mem::replace(&mut factors[wider], *rounded))?;
        return product(stream, output, factors);
    }
    if ![element, element.sum()].contains(&output.element) {
        let sums = Temporary::like(stream, element.sum(), &output)?;
        return batches(stream, *sums, factors).and_then(|()| copy(stream, output, *sums));
    }
    batches(stream, output, factors)
}

fn batches(stream: &Stream, output: Tensor, factors: [Tensor; 2]) -> Result {
    let count = output.size(0);
    if output.rank() == 2
        || (output.rank() == 3 && factors.iter().all(|it| [1, count].contains(&it.size(0))))
    {
        return multiply(stream, output, factors, REPLACE);
    }
    (0..count).try_for_each(|index| {
        batches(
            stream,
            output.pick(0, index),
            factors.map(|it| it.pick(0, index / (count / it.size(0)))),
        )
    })
}
