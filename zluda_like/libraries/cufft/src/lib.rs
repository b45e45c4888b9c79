//! cuFFT. The functions in `api` describe a `transform`, which is a few sets of lines, one for each
//! axis. Those run as `native` tiles where there is host code for them, and else as `generated`
//! kernels.

mod api;
mod generated;
mod native;
mod transform;

pub use generated::kernels;
