//! The Intel back end, checked in the ways that need no Intel GPU: `spirv-val` (which the test driver
//! runs on every module), execution on the test driver, and Intel's driver and compiler over the mock.

mod device;
mod fast_paths;
mod hazards;

use anywarp_tests::{Program, Run, known_differences, unless_known_to_differ};
use libtest_mimic::{Arguments, Trial};

/// One of each family that differs to Intel's driver or compiler.
const CARDS: [&str; 5] = ["b580", "a770", "lnl", "mtl", "max1100"];

macro_rules! tests {
    ($(fn $name:ident() $body:block)*) => {
        pub const TESTS: &[(&str, fn())] = &[$((stringify!($name), $name)),*];
        $(fn $name() $body)*
    };
}
use tests;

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
        // A variant is the same source, built another way, and Intel's compiler is slow.
        for card in CARDS.into_iter().filter(|_| !name.contains("::")) {
            let program = program.clone();
            add(format!("mock::{card}::{name}"), Box::new(move || offer_to(card, &program)));
        }
        add(format!("programs::{name}"), Box::new(move || check_program(&program)));
    }
    for (area, tests) in
        [("device", device::TESTS), ("fast_paths", fast_paths::TESTS), ("hazards", hazards::TESTS)]
    {
        tests.iter().for_each(|(name, test)| add(format!("{area}::{name}"), Box::new(test)));
    }
    add("exceptions_are_few".into(), Box::new(exceptions_are_few));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check_program(program: &Program) {
    unless_known_to_differ(&format!("program {}", program.name), || {
        program.check(&Run::program(program.build()).on_test_gpu().finish());
    });
}

/// Intel's driver must take every call, and its compiler every kernel.
fn offer_to(card: &str, program: &Program) {
    let outcome = Run::program(program.build()).on_mock_gpu(card).finish();
    // The program may well complain of its results.
    assert!(!outcome.assert_success().stderr.contains("anywarp:"), "{outcome}");
}

fn exceptions_are_few() {
    let [seeds, programs] = ["seed ", "program "].map(|kind| known_differences(kind).count());
    assert!(20 * programs <= Program::all().len() && 20 * seeds <= 100);
}
