//! A client of the libraries' base, which runs one check and panics if that fails. It works on
//! whichever driver it finds, NVIDIA's too.

#[macro_use]
mod support;
mod numbers;
mod products;
mod routines;
mod speed;
mod streams;
mod work;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

macro_rules! checks {
    ($($check:path),* $(,)?) => { &[$((stringify!($check), $check)),*] };
}

const CHECKS: &[(&str, fn())] = checks![
    numbers::arithmetic,
    products::some,
    products::all,
    routines::bad_extents,
    routines::odd_extents,
    routines::bad_pointer_in_a_list,
    routines::graph_of_freed_memory,
    routines::panics,
    routines::threads_of_tiles,
    speed::compare,
    streams::order,
    streams::graphs,
    streams::beside_a_capture,
    streams::threads,
    streams::reset,
    streams::devices,
    streams::listed_matrices,
    streams::scratch_is_reused,
];

fn main() -> ExitCode {
    match &Vec::from_iter(env::args().skip(1))[..] {
        [write, folder, filters @ ..] if write == "write" => {
            write_kernels(Path::new(folder), filters)
        }
        [name] if let Some((_, check)) = CHECKS.iter().find(|it| it.0 == name) => check(),
        _ => {
            let names = Vec::from_iter(CHECKS.iter().map(|it| it.0)).join("\n  ");
            eprintln!("Usage: write FOLDER [PART_OF_A_NAME...], or one of:\n  {names}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

/// Writes the libraries' kernels as PTX, each to a file of its name.
fn write_kernels(folder: &Path, filters: &[String]) {
    let libraries = [anywarp_base::kernels, anywarp_product::kernels];
    let mut names = BTreeSet::new();
    for recipe in libraries.into_iter().flat_map(|kernels| kernels()) {
        assert!(names.insert(recipe.name.clone()), "two kernels are named {}", recipe.name);
        if filters.is_empty() || filters.iter().any(|part| recipe.name.contains(part)) {
            fs::write(folder.join(format!("{}.ptx", recipe.name)), recipe.write().0).unwrap();
        }
    }
}
