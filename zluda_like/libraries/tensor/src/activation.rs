//! The activation functions that several libraries have.

use std::f64::consts::{FRAC_2_SQRT_PI, SQRT_2};

use anywarp_builder::Number;

const GELU_LINEAR: f64 = FRAC_2_SQRT_PI * SQRT_2;
const GELU_CUBIC: f64 = 0.044715 * GELU_LINEAR;

/// A NaN stays.
pub fn relu(x: Number) -> Number {
    x.lt(0.0).select(Number::zero(x.element()), x)
}

pub fn sigmoid(x: Number) -> Number {
    1.0 / ((-x).exp() + 1.0)
}

/// The approximation by `tanh`, written with the sigmoid so that nothing cancels below zero.
pub fn gelu(x: Number) -> Number {
    x * gelu_gate(x)
}

pub fn gelu_slope(x: Number) -> Number {
    let gate = gelu_gate(x);
    gate + x * gate * (1.0 - gate) * (x * x * (3.0 * GELU_CUBIC) + GELU_LINEAR)
}

fn gelu_gate(x: Number) -> Number {
    sigmoid(x * (x * x * GELU_CUBIC + GELU_LINEAR))
}
