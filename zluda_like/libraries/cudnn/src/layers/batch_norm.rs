//! Batch normalisation. The variance is summed about the mean, so that a large mean costs no
//! digits.

use anywarp_base::{Element, Inside, Recipe, Result, Scalar, Stream};
use anywarp_builder::{Number, Pointer};
use anywarp_tensor::{Blend, Elementwise, Join, Places, Reduction, Temporary, Tensor, blend, copy};

pub struct BatchNorm<'s> {
    pub stream: &'s Stream,
    pub x: Tensor,
    /// It has size 1 along the axes of the statistics. All else that each channel has is like it.
    pub scale: Tensor,
    pub epsilon: f64,
}

/// The averages over many batches, and the weight of the new one.
pub struct Running {
    pub mean_and_variance: [u64; 2],
    pub weight: f64,
}

fn real(value: f64) -> Scalar {
    Scalar::Value(value, 0.0)
}

impl BatchNorm<'_> {
    pub fn infer(
        &self,
        y: Tensor,
        bias: u64,
        [mean, variance]: [u64; 2],
        scalars: [Scalar; 2],
    ) -> Result {
        let (inverse, variance) = (self.temporary()?, self.scale.at(variance));
        Invert.run(self.stream, [Scalar::ONE, real(self.epsilon)], [*inverse, variance])?;
        self.normalise(y, bias, [self.scale.at(mean), *inverse], scalars)
    }

    /// It saves the mean, and the inverse of the deviation.
    pub fn train(
        &self,
        y: Tensor,
        bias: u64,
        running: Option<Running>,
        saved: Option<[u64; 2]>,
        scalars: [Scalar; 2],
    ) -> Result {
        let measured = self.measure(running)?;
        for (to, from) in saved.into_iter().flatten().zip(&measured) {
            copy(self.stream, self.scale.at(to), **from)?;
        }
        self.normalise(y, bias, measured.each_ref().map(|it| **it), scalars)
    }

    /// Each gradient comes with its `alpha` and `beta`.
    pub fn differentiate(
        &self,
        dy: Tensor,
        saved: Option<[u64; 2]>,
        (dx, data_scalars): (Tensor, [Scalar; 2]),
        ([dscale, dbias], scalars): ([u64; 2], [Scalar; 2]),
    ) -> Result {
        let BatchNorm { stream, x, scale, .. } = *self;
        let measured;
        let [mean, inverse] = match saved {
            Some(saved) => saved.map(|it| scale.at(it)),
            None => {
                measured = self.measure(None)?;
                measured.each_ref().map(|it| **it)
            }
        };
        let [plain, weighted] = [self.temporary()?, self.temporary()?];
        Join::Add.reduce(stream, [dy], *plain)?;
        ScaleGradient.reduce(stream, [x, dy, mean, inverse], *weighted)?;
        let tensors = [dx, dy, x, mean, inverse, scale, *plain, *weighted];
        DataGradient.run(stream, (real(self.count().recip()), data_scalars), tensors)?;
        blend(stream, scale.at(dscale), *weighted, scalars)?;
        blend(stream, scale.at(dbias), *plain, scalars)
    }

    /// Of the elements behind each statistic.
    fn count(&self) -> f64 {
        (self.x.count() / self.scale.count()) as f64
    }

    fn temporary(&self) -> Result<Temporary<'_>> {
        Temporary::like(self.stream, self.scale.element, &self.scale)
    }

    /// The mean, and the inverse of the deviation.
    fn measure(&self, running: Option<Running>) -> Result<[Temporary<'_>; 2]> {
        let (stream, count, [mean, spread]) =
            (self.stream, self.count(), [self.temporary()?, self.temporary()?]);
        Join::Add.reduce(stream, [self.x], *mean)?;
        blend(stream, *mean, *mean, [real(count.recip()), Scalar::ZERO])?;
        Squares.reduce(stream, [self.x, *mean], *spread)?;
        if let Some(Running { mean_and_variance, weight }) = running {
            let [old_mean, old_variance] = mean_and_variance.map(|it| self.scale.at(it));
            blend(stream, old_mean, *mean, [weight, 1.0 - weight].map(real))?;
            blend(
                stream,
                old_variance,
                *spread,
                [weight / (count - 1.0).max(1.0), 1.0 - weight].map(real),
            )?;
        }
        Invert.run(stream, [count.recip(), self.epsilon].map(real), [*spread; 2])?;
        Ok([mean, spread])
    }

    fn normalise(
        &self,
        y: Tensor,
        bias: u64,
        [mean, inverse]: [Tensor; 2],
        scalars: [Scalar; 2],
    ) -> Result {
        Normalise.run(
            self.stream,
            scalars,
            [y, self.x, mean, inverse, self.scale, self.scale.at(bias)],
        )
    }
}

fn standardised([x, mean, inverse]: [Pointer; 3]) -> Number {
    (x.load() - mean.load()) * inverse.load()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Squares;

impl Reduction<2> for Squares {
    const NAME: &str = "squares";

    fn term(self, [x, mean]: [Pointer; 2]) -> Number {
        (x.load() - mean.load()).norm_squared()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ScaleGradient;

impl Reduction<4> for ScaleGradient {
    const NAME: &str = "batch_norm_scale_gradient";

    fn term(self, [x, dy, mean, inverse]: [Pointer; 4]) -> Number {
        dy.load() * standardised([x, mean, inverse])
    }
}

/// `1 / sqrt(factor spread + epsilon)`
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Invert;

impl Elementwise<2> for Invert {
    const NAME: &str = "inverse_deviation";
    type Arguments = [Scalar; 2];

    fn build(self, scalars: Inside<[Scalar; 2]>, places: Places<2>) {
        let [factor, epsilon] = scalars.map(|it| it.get(places.elements[0]));
        places.each(|[inverse, spread]| {
            inverse.store(1.0 / (spread.load() * factor + epsilon).sqrt())
        });
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Normalise;

impl Elementwise<6> for Normalise {
    const NAME: &str = "batch_norm";
    type Arguments = [Scalar; 2];

    fn build(self, scalars: Inside<[Scalar; 2]>, places: Places<6>) {
        let blend = Blend::new(scalars, places.elements[0]);
        places.each(|[y, x, mean, inverse, scale, bias]| {
            blend.store(y, standardised([x, mean, inverse]).mul_add(scale.load(), bias.load()));
        });
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct DataGradient;

impl Elementwise<8> for DataGradient {
    const NAME: &str = "batch_norm_gradient";
    /// With each element's share of a statistic.
    type Arguments = (Scalar, [Scalar; 2]);

    fn build(self, (share, scalars): Inside<Self::Arguments>, places: Places<8>) {
        let (share, blend) =
            (share.get(places.elements[0]), Blend::new(scalars, places.elements[0]));
        places.each(|[dx, dy, x, mean, inverse, scale, plain, weighted]| {
            let common =
                standardised([x, mean, inverse]).mul_add(weighted.load(), plain.load()) * share;
            blend.store(dx, (dy.load() - common) * (scale.load() * inverse.load()));
        });
    }
}

pub fn kernels(data: Element) -> Vec<Recipe> {
    let sum = data.sum();
    let mut all = vec![
        Invert.recipe([sum; 2]),
        Normalise.recipe([data, data, sum, sum, sum, sum]),
        DataGradient.recipe([data, data, data, sum, sum, sum, sum, sum]),
    ];
    all.extend(Squares.recipes([data, sum], sum));
    all.extend(ScaleGradient.recipes([data, data, sum, sum], sum));
    all
}
