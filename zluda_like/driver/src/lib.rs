//! `libcuda.so.1`: the CUDA driver API over any [`anywarp_device::Device`].
//!
//! A call comes in through [`dispatch`]. [`profile`] may record it, and [`forward`] may pass it on to
//! NVIDIA's driver. Otherwise [`edge`] turns its C arguments into checked Rust ones, and the function
//! of the same name in [`api`] applies CUDA's rules for them and acts on the objects in [`core`].

mod api;
mod core;
mod dispatch;
mod edge;
mod forward;
mod profile;
