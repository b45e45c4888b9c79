//! The tests that `tests/known_differences.txt` lists, which must fail.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// The names that start with `kind`, such as `"seed "`.
pub fn known_differences(kind: &str) -> impl Iterator<Item = &'static str> {
    let lines = include_str!("../known_differences.txt").lines();
    let names =
        lines.filter(|it| !it.starts_with(['#', ' '])).filter_map(|it| it.strip_suffix(':'));
    names.filter(move |name| name.starts_with(kind))
}

/// Runs a test, which fails by panicking. One that is listed must fail.
pub fn unless_known_to_differ(name: &str, test: impl FnOnce()) {
    if !known_differences(name).any(|listed| listed == name) {
        return test();
    }
    let has_failed = catch_unwind(AssertUnwindSafe(test)).is_err();
    assert!(has_failed, "{name} passes: take it out of tests/known_differences.txt");
}
