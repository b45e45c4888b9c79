//! The Intel back end, checked in the four ways that need no Intel GPU: `spirv-val` (which the test
//! driver runs on every module), execution on the test driver, Intel's compiler, and Intel's driver.

mod device;
mod intel_tools;

use anywarp_tests::{Program, Run, known_differences, unless_known_to_differ};
use libtest_mimic::{Arguments, Trial};

fn main() {
    let mut trials = Vec::new();
    let mut add = |name: String, test: Box<dyn FnOnce() + Send>| {
        trials.push(Trial::test(format!("level_zero::{name}"), move || {
            test();
            Ok(())
        }));
    };
    for program in Program::all() {
        let name = program.name.clone();
        add(format!("programs::{name}"), Box::new(move || check_program(&program)));
    }
    for (name, test) in device::TESTS {
        add(format!("device::{name}"), Box::new(test));
    }
    add("exceptions_are_few".into(), Box::new(exceptions_are_few));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check_program(program: &Program) {
    let (executable, modules) = (program.build(), tempfile::tempdir().unwrap());
    unless_known_to_differ(&format!("program {}", program.name), || {
        let run = Run::program(&executable).on_test_gpu().env("TEST_GPU_SAVE", modules.path());
        program.check(&run.finish());
    });
    // A variant is the same source, built another way, and Intel's compiler is slow.
    if !program.name.contains("::") {
        intel_tools::compile_all(modules.path());
        unless_known_to_differ(&format!("program {} without hardware", program.name), || {
            intel_tools::run_without_hardware(&executable);
        });
    }
}

fn exceptions_are_few() {
    let [seeds, programs] = ["seed ", "program "].map(|kind| known_differences(kind).count());
    assert!(20 * programs <= Program::all().len() && 20 * seeds <= 100);
}
