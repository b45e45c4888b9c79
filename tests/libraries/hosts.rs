//! The scenarios of `hosts.cu`, a program that is linked as users link theirs.

use std::path::PathBuf;

use anywarp_tests::{Nvcc, Outcome, Run, library, repository, tool};

fn host() -> PathBuf {
    let (headers, ours) = (tool("cublas-headers"), library().with_file_name("libraries"));
    let flags = format!("-I{}/include -L{} -lcublas -lcublasLt", headers.display(), ours.display());
    Nvcc::cuda13().flags(&flags).build(repository().join("tests/libraries/hosts.cu"))
}

macro_rules! silent_scenarios {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            let run = || Run::program(host()).arg(stringify!($name));
            for run in [run().backend("cpu"), run().on_test_gpu()] {
                run.finish().assert_success().assert_silent();
            }
        }
    )*};
}

silent_scenarios! {
    a_thread_with_a_small_stack
    a_child_of_fork_is_refused
    destroying_a_handle_waits_for_the_device
    destroying_a_handle_spoils_no_capture
}

fn compare(scenario: &str) -> Outcome {
    let compare = Run::anywarp("compare -b cpu,level-zero --runs 1 --check-memory --".split(' '));
    compare.arg(host()).arg(scenario).on_test_gpu().finish()
}

#[test]
fn compare_takes_each_call_as_one_launch() {
    let outcome = compare("calls_that_agree");
    outcome.assert_success().assert_stdout_has(&["agrees after every launch (3 in all)"]);
    assert!(!outcome.stdout.contains("vary"), "{outcome}");
    compare("calls_that_differ")
        .assert_exit_code(1)
        .assert_stdout_has(&["at launch 3, of kernel cublasSgemv_v2: in allocation 4 (16 bytes)"]);
}
