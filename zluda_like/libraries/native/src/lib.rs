//! The libraries' routines as host code, in tiles that any thread may run.
//!
//! From the bottom: `simd` hides the width of a register, `kernels` holds the inner loops, each
//! written once for all types, and `product` cuts a [`Product`] into calls of them.

mod description;
mod isa;
mod kernels;
mod product;
mod scratch;
pub mod simd;

pub use description::{Batch, Element, Matrix, Product, Scalar};
pub use isa::Isa;
pub use kernels::Sum;
pub use product::Tiles;
