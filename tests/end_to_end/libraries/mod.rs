//! How our libraries take the place of NVIDIA's, on the files in `tests/replacing`. Their arithmetic
//! is tested in `tests/libraries`.

mod jax;
mod messages;
mod names;
mod nvml;
mod replacing;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use anywarp_tests::{Run, dist, library, repository};

fn source(name: &str) -> PathBuf {
    repository().join("tests/replacing").join(name)
}

/// A file that `build.sh` makes.
fn built(name: &str) -> PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("replacing");
        _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        let build = alone("sh").args([source("build.sh"), source(""), ours("libraries")]);
        build.current_dir(&folder).finish().assert_success();
        folder
    });
    FOLDER.join(name)
}

fn ours(name: &str) -> PathBuf {
    library().with_file_name(name)
}

/// With nothing of anywarp's.
fn alone(program: impl AsRef<Path>) -> Run {
    Run::command(Command::new(program.as_ref()))
}

/// Under `anywarp run`, and with the documented line.
fn both_ways(program: impl AsRef<Path>) -> [Run; 2] {
    let line = Run::anywarp(["preload"]).finish().assert_success().stdout.clone();
    [Run::program(program.as_ref()), alone(program).env("LD_PRELOAD", line.trim_end())]
}

#[track_caller]
fn assert_prints(run: Run, expected: &str) {
    let outcome = run.finish();
    assert_eq!(outcome.assert_success().assert_silent().stdout, expected, "{outcome}");
}
