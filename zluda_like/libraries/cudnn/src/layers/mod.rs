//! The layers that need no matrix product.

pub mod activation;
pub mod batch_norm;
pub mod ctc;
pub mod sampler;

use anywarp_base::{Element, Recipe};

pub fn kernels(element: Element) -> Vec<Recipe> {
    let families = [activation::kernels, batch_norm::kernels, ctc::kernels, sampler::kernels];
    families.into_iter().flat_map(|family| family(element)).collect()
}
