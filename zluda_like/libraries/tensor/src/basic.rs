//! Filling, copying, and blending a result into what was there.

use anywarp_base::{Element, Inside, Recipe, Result, Scalar, ScalarInside, Stream};
use anywarp_builder::{Number, Pointer};

use crate::{Dot, Elementwise, Join, Places, Reduction, Tensor};

/// `alpha` and `beta`, inside a kernel.
#[derive(Clone, Copy)]
pub struct Blend {
    alpha: Number,
    beta: Number,
}

impl Blend {
    pub fn new(scalars: [ScalarInside; 2], element: Element) -> Blend {
        let [alpha, beta] = scalars.map(|it| it.get(element));
        Blend { alpha, beta }
    }

    /// Stores `alpha value + beta old`. What was there is not read if `beta` is 0.
    pub fn store(self, place: Pointer, value: Number) {
        place.store(value * self.alpha + place.load_if(!self.beta.is_zero()) * self.beta);
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Blending;

impl Elementwise<2> for Blending {
    const NAME: &str = "blend";
    type Arguments = [Scalar; 2];

    fn build(self, scalars: Inside<[Scalar; 2]>, places: Places<2>) {
        let blend = Blend::new(scalars, places.elements[0]);
        places.each(|[to, from]| blend.store(to, from.load()));
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Copying;

impl Elementwise<2> for Copying {
    const NAME: &str = "copy";
    type Arguments = [u32; 0];

    fn build(self, []: Inside<[u32; 0]>, places: Places<2>) {
        places.each(|[to, from]| to.store(from.load()));
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Filling;

impl Elementwise<1> for Filling {
    const NAME: &str = "fill";
    type Arguments = Scalar;

    fn build(self, value: ScalarInside, places: Places<1>) {
        let value = value.get(places.elements[0]);
        places.each(|[to]| to.store(value));
    }
}

/// `to = alpha from + beta to`
pub fn blend(stream: &Stream, to: Tensor, from: Tensor, scalars: [Scalar; 2]) -> Result {
    match scalars {
        [Scalar::ONE, Scalar::ZERO] => copy(stream, to, from),
        _ => Blending.run(stream, scalars, [to, from]),
    }
}

/// It converts the elements.
pub fn copy(stream: &Stream, to: Tensor, from: Tensor) -> Result {
    Copying.run(stream, [], [to, from])
}

pub fn fill(stream: &Stream, to: Tensor, value: f64) -> Result {
    Filling.run(stream, Scalar::Value(value, 0.0), [to])
}

/// This crate's own kernels, for one type.
pub fn kernels(element: Element) -> Vec<Recipe> {
    let pair = [element, element.sum()];
    let mut all = vec![Blending.recipe(pair), Copying.recipe(pair), Filling.recipe([element])];
    all.extend([Join::Add, Join::Max].iter().flat_map(|it| it.recipes([element], element.sum())));
    all.extend(Dot.recipes([element; 2], element.sum()));
    all
}
