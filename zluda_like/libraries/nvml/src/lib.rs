//! NVML, and what `nvidia-smi` shares with it: both show the [`Census`] of the driver's devices.

#![allow(non_snake_case)]

mod absent;
mod census;
mod device;
mod driver;
mod edge;
mod memory;
mod session;
mod system;

pub use census::{CENSUS_OPTION, Census, Gpu};

/// Programs compare it with NVIDIA's releases. This is the first of those that run CUDA 13.
pub const DRIVER_VERSION: &str = "580.00.00";
