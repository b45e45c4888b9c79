//! Strided tensors, and the two kinds of kernel that do most of the work on them.
//!
//! An [`Elementwise`] operation says what happens at one place of some tensors, and a [`Reduction`]
//! what each place adds to a result. This crate finds the loops. Sizes and strides are arguments,
//! so a new shape seldom needs a new kernel.

#![forbid(unsafe_code)]

mod activation;
mod basic;
mod elementwise;
mod loops;
mod reduction;
mod tensor;

pub use activation::{gelu, gelu_slope, relu, sigmoid};
pub use basic::{Blend, blend, copy, fill, kernels};
pub use elementwise::{Elementwise, Places};
pub use reduction::{Dot, Join, Reduction};
pub use tensor::{Axis, MAX_RANK, Temporary, Tensor};
