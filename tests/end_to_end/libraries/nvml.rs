//! NVML and `nvidia-smi`, against CUDA's answers and against NVIDIA's, recorded on an H200.

use super::*;

fn recorded(name: &str) -> String {
    fs::read_to_string(source(name)).unwrap()
}

#[test]
fn statuses_are_nvidias() {
    for run in both_ways("python3") {
        assert_prints(run.arg(source("nvml_statuses.py")), &recorded("nvml_statuses.txt"));
    }
}

#[test]
fn formats_are_nvidias() {
    let fields = repository().join("zluda_like/libraries/nvml/src/smi/fields.txt");
    let run = Run::program("sh").args([source("smi_formats.sh"), fields]);
    assert_prints(run, &recorded("smi_formats.txt"));
}

fn comparison() -> Run {
    Run::program("python3").arg(source("nvml_values.py"))
}

#[test]
fn values_are_cudas_on_the_cpu() {
    assert_prints(comparison().backend("cpu").env("ANYWARP_CPU_DEVICES", "2"), "agreed\n");
}

#[test]
fn values_are_cudas_on_level_zero() {
    assert_prints(comparison().on_test_gpu().env("TEST_GPU_MODELS", "bmg,dg2"), "agreed\n");
}

#[test]
fn a_driver_that_does_not_start_says_why() {
    let broken = |run: Run| run.env("ANYWARP_CPU_DEVICES", "none").finish();
    broken(Run::program("nvidia-smi")).assert_exit_code(9).assert_stderr_has(&["CPU_DEVICES"]);
    let script = "import ctypes; exit(ctypes.CDLL('libnvidia-ml.so').nvmlInit_v2())";
    let nvml = broken(Run::program("python3").args(["-c", script]));
    nvml.assert_exit_code(9).assert_stderr_has(&["CPU_DEVICES"]);
}

#[test]
fn a_loop_goes_on_until_its_reader_leaves() {
    let script = "nvidia-smi --query-gpu=index --format=csv -lms 1 | head -4";
    assert_prints(Run::program("sh").args(["-c", script]), "index\n0\n0\n0\n");
}
