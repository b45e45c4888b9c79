//! The C functions.

#[macro_use]
mod table;

mod extensions;
mod gemm;
pub mod handles;
mod legacy;
mod level1;
mod level2;
mod level3;
pub mod status;
mod transfers;
