//! cuDNN: convolutions, batch normalisation, recurrent networks, graphs such as attention's, and
//! the smaller layers that PyTorch calls.
//!
//! `api` has the C functions and their descriptors. The other modules see only checked
//! [tensors](anywarp_tensor::Tensor), and work by matrix products and generated kernels.

mod api;
mod convolution;
mod graph;
mod layers;
mod multiply;
mod random;
mod recurrent;

use anywarp_base::{Element, Recipe};

/// Every kind of kernel that this crate can generate, in each type.
pub fn kernels() -> Vec<Recipe> {
    let families = [
        anywarp_tensor::kernels,
        convolution::kernels,
        graph::kernels,
        layers::kernels,
        random::kernels,
        recurrent::kernels,
    ];
    let types = [Element::F16, Element::Bf16, Element::F32, Element::F64];
    families.into_iter().flat_map(|family| types.map(family)).flatten().collect()
}
