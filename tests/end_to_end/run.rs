//! `anywarp run`, and preloading without it.

use std::os::unix::process::ExitStatusExt;

use anywarp_tests::{Program, Run, tool};

fn shell(script: &str) -> Run {
    Run::program("sh").args(["-c", script])
}

#[test]
fn preloading_alone_runs_a_program() {
    let program = Program::named("vector_add");
    program.check(&Run::preloaded(program.build()).finish());
}

#[test]
fn streams_and_exit_status_pass_through() {
    let outcome = shell("cat; echo complaint >&2; exit 42").input("greeting").finish();
    outcome.assert_exit_code(42);
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("greeting", "complaint\n"));
}

#[test]
fn a_fatal_signal_passes_through() {
    let outcome = shell("kill -TERM $$").finish();
    assert_eq!(outcome.status.signal(), Some(libc::SIGTERM), "{outcome}");
}

#[test]
fn options_after_the_program_are_the_programs() {
    let outcome = Run::anywarp(["run", "echo", "--backend", "-h"]).finish();
    assert_eq!(outcome.assert_success().stdout, "--backend -h\n");
}

#[test]
fn the_users_own_libraries_and_sanitizer_options_stay() {
    let outcome = shell("echo $LD_PRELOAD $LD_LIBRARY_PATH $ASAN_OPTIONS")
        .env("LD_PRELOAD", "libm.so.6")
        .env("LD_LIBRARY_PATH", "/opt/mine")
        .env("ASAN_OPTIONS", "detect_leaks=0")
        .finish();
    outcome.assert_stdout_has(&[
        "libm.so.6:",
        "libcuda.so.1",
        "lib/anywarp:/opt/mine",
        "verify_asan_link_order=0:detect_leaks=0",
    ]);
}

#[test]
fn nvcc_keeps_ptx_in_a_cubin_and_the_users_flags() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.cu"), "__global__ void plain() {}").unwrap();
    let nvcc = |flags| {
        let run = Run::program(tool("cuda13").join("bin/nvcc")).current_dir(&folder);
        let run = run.args(["--cubin", "-Werror", "all-warnings", "-arch=sm_80", "in.cu"]);
        run.backend("cpu")
            .env("NVCC_APPEND_FLAGS", flags)
            .finish()
            .assert_success()
            .assert_silent();
    };
    nvcc("-o mine.cubin");
    let inspect = Run::anywarp(["inspect", "-b", "cpu", "mine.cubin"]).current_dir(&folder);
    inspect.finish().assert_stdout_has(&["1 of 1 kernel will run"]);
    nvcc("-G");
}

#[test]
fn a_missing_program_is_named() {
    let outcome = Run::program("./no such program").finish();
    outcome.assert_exit_code(127).assert_stderr_has(&["./no such program", "No such file"]);
    assert_eq!(outcome.stderr.lines().count(), 1, "{outcome}");
}
