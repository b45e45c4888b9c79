//! cuBLASLt. A [`problem`] is a product whose [`descriptors`] have been checked, and [`matmul`]
//! runs it as cuBLAS would, with an [`epilogue`] after it.

mod algorithms;
mod api;
mod attributes;
mod descriptors;
mod epilogue;
mod float8;
mod matmul;
mod operand;
mod problem;
mod transform;
mod types;

use anywarp_base::Recipe;

/// Every kind of kernel that this crate can generate, in each type.
pub fn kernels() -> Vec<Recipe> {
    epilogue::kernels().into_iter().chain(transform::kernels()).collect()
}
