//! Names the library, so that the fronts know the copy that is preloaded.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libanywarp_preload.so");
    println!("cargo::rerun-if-changed=build.rs");
}
