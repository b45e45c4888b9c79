//! Keeps the library's calls to its own functions at home.

fn main() {
    // The fronts export the same names, and come first in every search.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
