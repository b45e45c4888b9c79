//! Each scenario also checks that its error is sticky, and that a reset mends the device.

use anywarp_tests::Run;

use super::{host, scenario};

#[track_caller]
fn check(name: &str, error: &str, message: &[&str]) {
    let outcome = scenario(name).finish();
    outcome.assert_success().assert_stderr_has(message);
    assert_eq!(outcome.stdout.trim(), error, "{outcome}");
    assert_eq!(outcome.stderr.matches(message[0]).count(), 1, "{outcome}");
}

#[test]
fn a_stray_access_names_kernel_block_and_address() {
    let error = "cudaErrorIllegalAddress";
    check("null_store", error, &["kernel store, block (5, 0, 0)", "address 0x10"]);
    check("wild_load", error, &["kernel load, block (0, 0, 0)", "address 0x123456789a"]);
    check("garbage_store", error, &["kernel store, block (5, 0, 0)", "0xdeadbeefdeadbe10"]);
    check("garbage_gather", error, &["kernel gather, block (0, 0, 0)", "0xdeadbeefdeadbe70"]);
    check("null_atomic", error, &["kernel count_at, block (0, 0, 0)", "address 0x0"]);
    check("far_store", error, &["kernel store, block (5, 0, 0)", "address 0x"]);
    check("far_shared_store", error, &["kernel store_shared, block (0, 0, 0)"]);
}

#[test]
fn a_stray_gather_of_avx2_names_its_address() {
    let outcome = scenario("garbage_gather").env("ANYWARP_CPU_TARGET", "avx2").finish();
    outcome.assert_success().assert_stderr_has(&["0xdeadbeefdeadbe70"]);
}

#[test]
fn each_failure_gets_one_message_however_many_blocks_fail() {
    let outcome = scenario("many_faults").env("ANYWARP_THREADS", "8").finish();
    assert_eq!(outcome.assert_success().stdout, "cudaErrorIllegalAddress\n".repeat(20));
    assert_eq!(outcome.stderr.lines().count(), 20, "{outcome}");
}

#[test]
fn a_stack_overflow_is_an_error() {
    check("stack_overflow", "cudaErrorIllegalAddress", &["kernel recurse,", "stack"]);
}

#[test]
fn a_trap_is_an_error_even_if_other_blocks_wait() {
    check("trap", "cudaErrorLaunchFailure", &["kernel trap_in, block (3, 0, 0)", "trap"]);
    check("stranded_blocks", "cudaErrorLaunchFailure", &["kernel strand, block (1, 0, 0)"]);
    check("stranded_stream", "cudaErrorLaunchFailure", &["kernel strand, block (0, 0, 0)"]);
}

#[test]
fn a_failed_assertion_is_an_error() {
    check("failed_assert", "cudaErrorAssert", &["Assertion `value == 42` failed", "require"]);
}

#[test]
fn a_fill_of_freed_memory_is_an_error() {
    let outcome = scenario("graph_fills_freed_memory").finish();
    outcome.assert_success().assert_stderr_has(&["8388608 bytes at 0x", "not allocated"]);
}

#[test]
fn integer_division_raises_no_signal() {
    scenario("division_by_zero").finish().assert_success().assert_silent();
}

#[test]
fn a_fault_of_the_host_reaches_its_own_handler() {
    scenario("host_fault").finish().assert_exit_code(42);
}

#[test]
fn a_late_crash_reporter_gets_only_the_hosts_faults() {
    scenario("late_crash_reporters").finish().assert_success();
    scenario("a_crash_reporter_during_a_kernel").finish().assert_success();
}

/// With the C library first, the host's calls of `sigaction` do not come through us.
#[test]
fn a_late_crash_reporter_that_goes_round_us_is_found_at_the_next_launch() {
    let preloads = format!("libc.so.6:{}", anywarp_tests::library().display());
    let run = Run::preloaded(host()).env("LD_PRELOAD", preloads).backend("cpu");
    run.arg("late_crash_reporters").finish().assert_success();
}
