//! The tarball and the wheel, made from the tree under test. `scripts/check-packages` also hides the
//! checkout and LLVM from them, and installs from a git URL.

use std::time::Duration;

use anywarp_tests::dist;

use super::*;

const INSTALL: &str = "mkdir tarball; tar -xzf out/*.tar.gz -C tarball --strip-components 1
    python3 -m venv wheel; wheel/bin/pip install --quiet --no-index out/*.whl";

#[test]
fn both_packages_run_a_program_from_a_path_with_spaces() {
    let desk = Desk::new();
    let package = desk.other(repository().join("scripts/package")).arg(dist()).arg("out");
    package.time_limit(Duration::from_secs(600)).finish().assert_success();
    let install = desk.other("sh").args(["-ec", INSTALL]);
    install.time_limit(Duration::from_secs(600)).finish().assert_success();

    for prefix in ["tarball", "wheel"] {
        let anywarp = desk.other(desk.path(prefix).join("bin/anywarp"));
        let outcome = anywarp.args(["run", "./subject"]).env("LD_DEBUG", "libs").finish();
        assert_eq!(outcome.assert_success().stdout, "24\n");
        let loaded = outcome.stderr.lines().filter(|line| line.contains("calling init:"));
        let loaded = Vec::from_iter(loaded).join("\n");
        assert!(loaded.contains(&format!("{prefix}/lib/anywarp/libcuda.so.1")), "{loaded}");
        assert!(!loaded.contains("LLVM") && !loaded.contains(dist().to_str().unwrap()), "{loaded}");

        let script =
            "cc \"$0\" -lcublas && ./a.out && nvidia-smi -L && ls \"$PYTHONPATH\"/jax_plugins";
        let anywarp = desk.other(desk.path(prefix).join("bin/anywarp")).env_remove("PYTHONPATH");
        let libraries = anywarp.args(["run", "sh", "-c", script]);
        let outcome = libraries.arg(repository().join("tests/replacing/linked.c")).finish();
        outcome.assert_success().assert_stdout_has(&["13GPU 0: anywarp CPU", "anywarp.py"]);
    }
}
