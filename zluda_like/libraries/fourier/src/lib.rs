//! Fourier transforms as host code, in tiles that any thread may run.
//!
//! Each lane of a register has a line of its own, so that no butterfly shuffles. A group of
//! [`Lines`] is moved into the thread's buffer, transformed there, and moved out. Lines that are
//! too long or too few for that are cut up by [`steps`].
#![expect(unsafe_op_in_unsafe_fn, reason = "the inner loops all rest on `Step::run`'s contract")]
#![expect(clippy::needless_range_loop, reason = "a closure would lack the processor's features")]

mod butterflies;
mod convolution;
mod lanes;
mod lines;
mod moves;
mod steps;
mod tables;
mod tangle;
mod tiles;

pub use convolution::padded_length;
pub use lines::{AXES, Kind, Lines, Side};
pub use steps::{Step, can_run, scratch_bytes, steps};
pub use tables::{radices, root};
