//! Makes plane rotations. That is a few scalars' work, so it is host code wherever they lie.

use anywarp_base::{Element, Extent, Result, Routine, valid};
use num_complex::Complex;

use crate::call::Call;
use crate::parameters::{Parameter, Pointer};

type Number = Complex<f64>;

/// Changes some scalars, of which `inputs` are first read. It writes those that it sets.
fn change<const N: usize>(
    call: &Call,
    (name, inputs): (&'static str, usize),
    places: [(Pointer, Element); N],
    rule: fn([Number; N]) -> [Option<Number>; N],
) -> Result {
    valid(places.iter().all(|(pointer, _)| !pointer.is_null()))?;
    let apply = move |places: [(Pointer, Element); N]| {
        let mut numbers = [Number::ZERO; N];
        for (number, (pointer, element)) in numbers.iter_mut().zip(places).take(inputs) {
            *number = pointer.number(element)?;
        }
        let mut changes = places.into_iter().zip(rule(numbers));
        changes.try_for_each(|((to, element), new)| {
            new.map_or(Ok(()), |it| to.set_number(element, it))
        })
    };
    if !call.has_device_scalars() {
        return apply(places);
    }
    let extents = places.map(|(it, element)| Extent::vector(it.address(), element, 1, 1).written());
    call.stream.on_host(Routine { name, tiles: 1, nanoseconds: 100 }, extents, move |_, extents| {
        // SAFETY: the host reaches these extents.
        let reached = |it: Extent| unsafe { Pointer::decode(it.matrix.address as i64) };
        let places = extents.map(|it| (reached(it).expect("any word is a pointer"), it.element));
        apply(places).expect("none is null");
    })
}

pub fn rotg(call: &Call, e: Element, [a, b, c, s]: [Pointer; 4]) -> Result {
    let rule = if e.is_complex() { complex_rotation } else { real_rotation };
    change(call, ("rotg", 2), [(a, e), (b, e), (c, e.real()), (s, e)], rule)
}

fn real_rotation([a, b, ..]: [Number; 4]) -> [Option<Number>; 4] {
    let (a, b) = (a.re, b.re);
    let length = a.hypot(b).copysign(if a.abs() > b.abs() { a } else { b });
    let (cosine, sine) = if length == 0.0 { (1.0, 0.0) } else { (a / length, b / length) };
    // The one number from which both can be had again.
    let code = match () {
        () if a.abs() > b.abs() || length == 0.0 => sine,
        () if cosine == 0.0 => 1.0,
        () => cosine.recip(),
    };
    [length, code, cosine, sine].map(|it| Some(it.into()))
}

fn complex_rotation([a, b, ..]: [Number; 4]) -> [Option<Number>; 4] {
    if a == Number::ZERO {
        return [Some(b), None, Some(Number::ZERO), Some(Number::ONE)];
    }
    let (phase, length) = (a / a.norm(), a.norm().hypot(b.norm()));
    [
        Some(phase * length),
        None,
        Some((a.norm() / length).into()),
        Some(phase * (b.conj() / length)),
    ]
}

pub fn rotmg(call: &Call, e: Element, inputs: [Pointer; 4], parameters: Pointer) -> Result {
    let place = |index: usize| match inputs.get(index) {
        Some(&input) => (input, e),
        None => (parameters.item(index - inputs.len(), e.bytes()), e),
    };
    change(call, ("rotmg", 4), std::array::from_fn(place), modified_rotation)
}

/// From `d1`, `d2`, `x1` and `y1` to those, the flag, and the matrix by columns.
fn modified_rotation([d1, d2, x, y, ..]: [Number; 9]) -> [Option<Number>; 9] {
    const GAMMA: f64 = 4096.0;
    let [d1, d2, x, y] = [d1.re, d2.re, x.re, y.re];
    let (first, second) = (d1 * x * x, d2 * y * y);
    let (mut flag, mut h, mut d, mut x) = match () {
        () if d1 < 0.0 => (-1.0, [0.0; 4], [0.0; 2], 0.0),
        () if d2 * y == 0.0 => return std::array::from_fn(|i| (i == 4).then_some((-2.0).into())),
        () if first.abs() > second.abs() => {
            let (below, above) = (-y / x, d2 * y / (d1 * x));
            let growth = 1.0 - above * below;
            (0.0, [1.0, below, above, 1.0], [d1 / growth, d2 / growth], x * growth)
        }
        () if second < 0.0 => (-1.0, [0.0; 4], [0.0; 2], 0.0),
        () => {
            let (top, bottom) = (d1 * x / (d2 * y), x / y);
            let growth = 1.0 + top * bottom;
            (1.0, [top, -1.0, 1.0, bottom], [d2 / growth, d1 / growth], y * growth)
        }
    };
    // Each weight is kept near 1 by scaling its row of the matrix.
    for (row, weight) in d.iter_mut().enumerate() {
        while weight.is_finite() && *weight != 0.0 && weight.abs().log2().abs() >= 24.0 {
            let scale = if weight.abs() > 1.0 { GAMMA } else { GAMMA.recip() };
            (flag, *weight) = (-1.0, *weight / (scale * scale));
            (h[row], h[row + 2]) = (h[row] * scale, h[row + 2] * scale);
            x *= if row == 0 { scale } else { 1.0 };
        }
    }
    let (on, off) = (flag != 0.0, flag <= 0.0);
    let values = [d[0], d[1], x, 0.0, flag, h[0], h[1], h[2], h[3]];
    let is_set = [true, true, true, false, true, on, off, off, on];
    std::array::from_fn(|index| is_set[index].then_some(values[index].into()))
}
