//! The libraries' routines as host code, in tiles that any thread may run.

mod description;

pub use description::{Batch, Element, Matrix, Product, Scalar};
