//! Runs one matrix product: as host code on the CPU, and as generated kernels on a GPU.

mod direct;
mod generated;
mod native;
mod operands;
mod split;
mod tiled;

use anywarp_base::{Result, Stream, cpu};
pub use anywarp_native::Product;

pub use generated::kernels;

/// How singles are multiplied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Singles {
    Exact,
    /// They may first be rounded to 11 bits, where that is quicker.
    Tf32,
}

/// Gives the product to the stream. Its types are [known](Product::has_known_types).
#[inline]
pub fn multiply(stream: &Stream, product: &Product, singles: Singles) -> Result {
    match cpu() {
        _ if product.m == 0 || product.n == 0 || product.batches == 0 => Ok(()),
        Some(cpu) => native::launch(stream, product, cpu),
        None => generated::launch(stream, product, singles),
    }
}
