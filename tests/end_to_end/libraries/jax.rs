//! The plugin for JAX, on a stand-in. `scripts/applications jax` runs the real one.

use super::*;

const LINES: &str = "--xla_gpu_generate_line_info=true";
const NO_TUNING: &str = "--xla_gpu_autotune_level=0";

fn start(plugin: &str) -> Run {
    let run = Run::program("python3").arg("-B").arg(source("jax_start.py")).arg(plugin);
    run.env_remove("XLA_FLAGS")
}

#[test]
fn it_shows_the_device_and_changes_defaults() {
    let expected = format!("True\n{LINES} {NO_TUNING}\n{{'preallocate': False}}\n");
    assert_prints(start("xla_cuda13"), &expected);
}

#[test]
fn the_users_own_settings_stay() {
    let own =
        |flags| start("xla_cuda12").env("XLA_FLAGS", flags).env("XLA_CLIENT_MEM_FRACTION", ".1");
    let tuning = "--xla_gpu_autotune_level=2";
    assert_prints(own(tuning), &format!("True\n{tuning} {LINES}\nNone\n"));
    assert_prints(own("flags.txt"), "True\nflags.txt\nNone\n");
}

#[test]
fn its_check_of_nvidias_libraries_is_off_unless_the_user_says() {
    const SKIP: &str = "JAX_SKIP_CUDA_CONSTRAINTS_CHECK";
    assert_prints(Run::program("printenv").arg(SKIP).env_remove(SKIP), "1\n");
    assert_prints(Run::program("printenv").arg(SKIP).env(SKIP, ""), "\n");
}

#[test]
fn jax_without_cuda_is_left_alone() {
    assert_prints(start("xla_rocm"), "False\nNone\nNone\n");
}
