//! Unpacks Joe and Kuo's numbers, so that no program waits for that.

use std::path::Path;
use std::{env, fs};

use sobol::params::JoeKuoD6;

/// From the second dimension on: the polynomial's degree, its inner coefficients, and as many
/// initial numbers as the degree.
fn main() {
    let dimensions = JoeKuoD6::extended().dim_params.into_iter();
    let words = dimensions.flat_map(|it| [it.m.len() as u32, it.a].into_iter().chain(it.m));
    let file = Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("joe_kuo");
    fs::write(file, Vec::from_iter(words.flat_map(u32::to_le_bytes))).expect("it is ours to write");
    println!("cargo::rerun-if-changed=build.rs");
}
