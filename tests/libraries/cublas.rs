//! cuBLAS. The client in `cublas` makes its calls from the declarations in NVIDIA's headers.

use std::collections::BTreeSet;
use std::process::Command;

use anywarp_tests::{Run, library};

use crate::recorded::{Answers, client};

fn some(functions: &str, cases: &str) -> Run {
    client("cublas").args(["--functions", functions, "--cases", cases])
}

#[test]
fn every_case_gets_nvidias_answer() {
    let outcome = client("cublas").finish();
    Answers::of("cublas").assert_all(&outcome);
    outcome.assert_silent();
}

/// The forms of a routine differ only in how they are called, and bad arguments reach no device.
#[test]
fn each_routine_gets_it_on_the_test_driver() {
    let cases =
        "^(ordinary [0-3]$|captured with|large [01]|long|[34] 4|b?f16 .* ordinary [01]|bytes)";
    let outcome = some("^(?!.*(_64|3m))", cases).on_test_gpu().finish();
    Answers::of("cublas").assert_some(outcome.assert_silent());
}

#[test]
fn bits_do_not_depend_on_the_number_of_threads() {
    let [alone, together] = ["1", "5"].map(|threads| {
        let run = some("cublas[SI].*(_v2|r[fs]Batched|lsBatched)$", "^(many|large$|long$)");
        run.env("ANYWARP_THREADS", threads).finish()
    });
    alone.assert_success().assert_stdout_has(&["cublasSgemm_v2 many fractions", "bits="]);
    assert_eq!(alone.stdout, together.stdout);
}

#[test]
fn the_older_soname_computes_and_gives_its_own_version() {
    let older = |functions| some(functions, "").args(["--library", "libcublas.so.12"]).finish();
    Answers::of("cublas").assert_some(&older("Sgemm_v2|GetVersion"));
    older("GetProperty|Cudart").assert_stdout_has(&["Property: 12 ", "CudartVersion: 12\n"]);
}

#[test]
fn every_function_that_we_define_has_a_case() {
    let mut symbols = Command::new("nm");
    symbols.args(["-D", "--defined-only", "--format=just-symbols"]);
    symbols.arg(library().with_file_name("libanywarp_libraries.so"));
    let symbols = Run::command(symbols).finish().stdout;
    let ours = symbols.lines().filter(|it| it.starts_with("cublas") && !it.starts_with("cublasLt"));
    let defined = BTreeSet::from_iter(ours.map(|name| name.trim_end_matches("_so12")));
    let answers = Answers::of("cublas");
    let tested = BTreeSet::from_iter(answers.labels().filter_map(|label| label.split(' ').next()));
    assert_eq!(Vec::from_iter(defined.symmetric_difference(&tested)), [&""; 0]);
}
