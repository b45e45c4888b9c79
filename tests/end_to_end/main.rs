//! Tests that use the built product as a user does.

mod commands;
mod libraries;
mod openmp;
mod python;
mod robustness;
mod run;
mod waiting;
