//! Tests of the driver API: a C++ program for each area, which runs against any `libcuda.so.1`.

mod coverage;
mod refusals;
mod suite;

use std::collections::BTreeSet;

use anywarp_tests::known_differences;
use libtest_mimic::{Arguments, Trial};

use crate::suite::Area;

fn main() {
    let mut trials = Vec::new();
    let mut add = |name: String, test: Box<dyn FnOnce() + Send>| {
        trials.push(Trial::test(format!("api::{name}"), move || {
            test();
            Ok(())
        }));
    };
    for area in Area::all() {
        add(format!("cpu::{}", area.name), Box::new(|| passes_on_the_cpu(area)));
        add(format!("level_zero::{}", area.name), Box::new(|| passes_on_the_test_gpu(area)));
    }
    add("occupancy_of_each_capability".into(), Box::new(occupancy_of_each_capability));
    for (name, test) in coverage::TESTS.into_iter().chain(refusals::TESTS) {
        add(name.into(), Box::new(test));
    }
    add("blank_calls_differ_as_listed".into(), Box::new(blank_calls_differ_as_listed));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// The program only reports on the calls at which NVIDIA's driver crashes.
fn blank_calls_differ_as_listed() {
    const KIND: &str = "blank call ";
    let report = &Area::named("blank_calls").on_the_cpu().stdout;
    assert!(!report.contains("crashes: "), "{report}");
    let survived = report.lines().filter_map(|line| line.strip_prefix("  survives: "));
    let listed = known_differences(KIND).map(|name| &name[KIND.len()..]);
    assert_eq!(BTreeSet::from_iter(survived), BTreeSet::from_iter(listed));
}

fn passes_on_the_cpu(area: &Area) {
    let outcome = area.on_the_cpu();
    assert!(outcome.status.success(), "{}", outcome.stdout);
    assert!(!outcome.stdout.contains("skipped"), "{}", outcome.stdout);
}

fn occupancy_of_each_capability() {
    let old = [50, 52, 53, 60, 61, 62, 70, 72, 75];
    for capability in old.into_iter().chain([80, 87, 88, 89, 90, 100, 101, 103, 107, 110, 120, 121])
    {
        let run = Area::named("launches").run().arg("the_toolkits_calculator");
        let outcome = run.env("ANYWARP_COMPUTE_CAPABILITY", capability.to_string()).finish();
        assert!(
            outcome.status.success() && outcome.stdout.starts_with("ok"),
            "{capability}: {outcome}"
        );
    }
}

/// A case skips itself where the device says that it lacks a feature. There is one such feature.
fn passes_on_the_test_gpu(area: &Area) {
    let outcome = area.run().on_test_gpu().env("TEST_GPU_MODELS", "bmg,bmg").finish();
    outcome.assert_success();
    assert!(!outcome.stderr.contains("test GPU:"), "{outcome}");
    let mut skipped = outcome.stdout.lines().filter(|line| line.starts_with("skipped"));
    assert!(skipped.all(|line| line.contains("registered")), "{outcome}");
}
