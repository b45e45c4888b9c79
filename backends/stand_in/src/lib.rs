//! An NVIDIA GPU in the place of an Intel one. It runs the IR that the SPIR-V writer would get,
//! written as PTX, so that our barriers, locks and addresses meet real parallelism.
//!
//! It is for `scripts/pack-nvidia-checks` alone: only a build of the driver with the feature `stand-in`
//! has it. It shows nothing about Intel's compiler, driver or hardware.

mod gpu;
mod kernel;
mod paging;
mod queue;

use std::sync::Arc;

use anywarp_device::{Device, Result};

pub fn devices() -> Result<Vec<Arc<dyn Device>>> {
    Ok(vec![Arc::new(gpu::Gpu::open()?)])
}
