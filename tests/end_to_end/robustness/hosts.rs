use std::fs;
use std::process::Command;

use anywarp_tests::{Nvcc, Run, library};
use tempfile::TempDir;

use super::{after, assert_right, host, run_ptx, run_ptx_after, scenario, source, two_kernels};

macro_rules! silent_scenarios {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            scenario(stringify!($name)).finish().assert_success().assert_silent();
        }
    )*};
}

silent_scenarios! {
    threads_on_one_context
    threads_on_their_own_contexts
    threads_launch_and_wait_side_by_side
    a_thread_with_a_small_stack
    fork_before_init
    fork_after_init
    exit_with_work_in_flight
    floating_point_modes
    rounding_mode_and_constants
    ignored_sigchld
    the_compiler_is_no_child
    a_daemon_reuses_every_descriptor
    closed_standard_streams
    pipe_reaches_its_end
    a_million_launches
    cycles_of_memory
    cycles_of_other_objects
    cycles_of_objects_in_use
    cycles_of_threads
}

/// The cap keeps the test from claiming the machine's memory.
#[test]
fn running_out_of_memory_is_an_error_code() {
    let run = after("ulimit -v 4000000", host()).arg("out_of_memory");
    run.env("LD_PRELOAD", library()).finish().assert_success().assert_silent();
}

#[test]
fn running_out_of_descriptors_is_an_error_that_names_the_limit() {
    let outcome = run_ptx_after("ulimit -n 6", &two_kernels()).finish();
    outcome.assert_exit_code(1).assert_stderr_has(&["Too many open files", "ulimit -n"]);
}

#[test]
fn static_destructors_can_use_cuda() {
    scenario("static_destructors").finish().assert_success().assert_stdout_has(&["7"]);
}

/// A scenario that runs on a copy of the library, and puts its own compiler beside that.
fn with_own_compiler(name: &str, folder: &TempDir) -> Run {
    const COMPILER: &str = "anywarp-cpu-compiler";
    fs::copy(library(), folder.path().join("libcuda.so.1")).unwrap();
    Run::command(Command::new(host()))
        .arg(name)
        .backend("cpu")
        .env("LD_LIBRARY_PATH", folder.path())
        .env("COMPILER_PATH", folder.path().join(COMPILER))
        .env("REAL_COMPILER", library().with_file_name(COMPILER))
}

#[test]
fn a_compile_holds_up_no_other_threads_launches() {
    let folder = TempDir::new().unwrap();
    with_own_compiler("launch_during_a_compile", &folder).finish().assert_success().assert_silent();
}

#[test]
fn a_loaded_kernel_launches_without_a_compiler() {
    let folder = TempDir::new().unwrap();
    with_own_compiler("loaded_kernels", &folder).finish().assert_success().assert_silent();
}

#[test]
fn a_failing_compiler_fails_one_launch_and_the_next_compile_works() {
    let folder = TempDir::new().unwrap();
    let run = with_own_compiler("failing_compilers", &folder);
    let outcome = run.env("ANYWARP_COMPILE_TIMEOUT", "5").finish();
    let causes = ["No such file", "SIGSEGV", "SIGKILL", "no answer in 5 s"];
    assert_eq!(outcome.assert_success().assert_stderr_has(&causes).stderr.lines().count(), 4);
}

#[test]
fn the_library_can_be_closed_and_opened_again() {
    let outcome = run_ptx(&two_kernels()).arg("3").finish();
    assert_eq!(assert_right(&outcome).assert_silent().stdout.lines().count(), 3);
}

#[test]
fn a_host_built_with_address_sanitizer_runs_and_survives_faults() {
    let nvcc = Nvcc::cuda13().flags("-Xcompiler -fsanitize=address");
    let run = |name| Run::program(nvcc.build(source("sanitized.cu"))).arg(name).backend("cpu");
    run("plain").finish().assert_success().assert_silent();
    run("null_store").finish().assert_success().assert_stdout_has(&["cudaErrorIllegalAddress"]);
}

/// It starts no thread, opens no file, takes no signal and reserves no memory.
#[test]
fn a_preloaded_shell_that_never_uses_cuda_is_left_alone() {
    let script = "grep -E '^(Threads|SigCgt|SigIgn)' /proc/$$/status; ls /proc/$$/fd; \
                  test ! -e \"$ANYWARP_CACHE_DIR\" && ulimit -v 100000 && exec sh -c true";
    let shell = || Run::command(Command::new("sh")).args(["-c", script]);
    let (alone, preloaded) = (shell().finish(), shell().env("LD_PRELOAD", library()).finish());
    assert_eq!(preloaded.assert_success().assert_silent().stdout, alone.stdout);
}
