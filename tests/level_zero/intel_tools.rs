//! Intel's own compiler and driver, neither of which executes anything here.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anywarp_spirv::{BUILD_OPTIONS, EMULATE_F64};
use anywarp_tests::{Run, library, tool};

/// Has `ocloc` compile each module in the folder for each family of GPUs.
pub fn compile_all(modules: &Path) {
    let output = tempfile::tempdir().unwrap();
    for module in fs::read_dir(modules).unwrap() {
        let mut ocloc = Command::new(tool("intel-gpu").join("bin/ocloc"));
        ocloc.args(["compile", "-spirv_input", "-device", "dg2-g10,bmg-g21,lnl-m,pvc"]);
        ocloc.args(["-options", BUILD_OPTIONS, "-device_options", "dg2-g10", EMULATE_F64]);
        ocloc.arg("-file").arg(module.unwrap().path()).current_dir(&output);
        Run::command(ocloc).finish().assert_success();
    }
}

/// Runs a program on Intel's driver with a simulated device, which takes or refuses each call as
/// for a real one and leaves memory as it was.
pub fn run_without_hardware(executable: &Path) {
    let tools = tool("intel-gpu");
    let preloads = [library(), library().with_file_name("libanywarp_preload.so")];
    let preloads = env::join_paths(preloads).unwrap();
    for (product, topology) in [("dg2", "8x4x16"), ("bmg", "5x4x8")] {
        let mut command = Command::new(tools.join("bin/start"));
        command.arg("--preload").arg(&preloads).arg(executable).envs([
            ("ProductFamilyOverride", product),
            ("HardwareInfoOverride", topology),
            ("NEOReadDebugKeys", "1"),
            ("SetCommandStreamReceiver", "5"),
            ("UseAubStream", "0"),
            ("UseExternalAllocatorForSshAndDsh", "0"),
            ("NEO_CACHE_PERSISTENT", "0"),
            ("ZE_ENABLE_VALIDATION_LAYER", "1"),
            ("ZE_ENABLE_PARAMETER_VALIDATION", "1"),
            ("IGNORE_RESULTS", "1"),
        ]);
        command.env("ZE_ENABLE_ALT_DRIVERS", tools.join("lib/libze_intel_gpu.so.1"));
        let outcome = Run::command(command).backend("level-zero").finish();
        // The program may well complain of its results.
        assert!(!outcome.assert_success().stderr.contains("anywarp:"), "{outcome}");
    }
}
