//! The libraries, against what NVIDIA's answered to the same clients.

mod cublas;
mod cublas_lt;
mod cudnn;
mod recorded;
