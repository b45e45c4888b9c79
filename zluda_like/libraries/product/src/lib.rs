//! Runs one matrix product: as host code on the CPU, and as generated kernels on a GPU.

mod operands;
mod plain;

use anywarp_base::{Recipe, Result, Stream};
pub use anywarp_native::Product;

/// How singles are multiplied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Singles {
    Exact,
    /// They may first be rounded to 11 bits, where that is quicker.
    Tf32,
}

/// Gives the product to the stream. Its types are [known](Product::has_known_types).
pub fn multiply(stream: &Stream, product: &Product, _singles: Singles) -> Result {
    plain::launch(stream, product)
}

/// Every kernel that this crate can generate.
pub fn kernels() -> Vec<Recipe> {
    operands::Types::all().map(|types| Recipe::new(plain::Plain(types))).collect()
}
