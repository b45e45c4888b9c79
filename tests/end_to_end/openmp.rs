//! GCC's OpenMP offload, whose runtime is a large program in PTX.

use std::process::Command;
use std::time::Duration;

use anywarp_tests::{Run, repository};

#[test]
fn target_regions_run_and_share_one_compilation() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("openmp");
    Run::command(Command::new("gcc-12"))
        .args(["-O2", "-no-pie", "-fopenmp", "-foffload=nvptx-none"])
        .args(["-foffload-options=nvptx-none=-misa=sm_80", "-o"])
        .args([&program, &repository().join("tests/producers/openmp.c")])
        .finish()
        .assert_success();
    let outcome = Run::program(program)
        .env("OMP_TARGET_OFFLOAD", "mandatory")
        .env("ANYWARP_LOG", "info")
        .time_limit(Duration::from_secs(600))
        .finish();
    let expected = "tasks 55\ndevice 1, sum 332833500, halves 249750, count 232\n";
    assert_eq!(outcome.assert_success().stdout, expected);
    assert_eq!(outcome.stderr.matches("compiling kernel").count(), 1, "{outcome}");
}
