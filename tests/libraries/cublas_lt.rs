//! cuBLASLt.

use crate::recorded::{Answers, client};

#[test]
fn every_case_gets_nvidias_answer() {
    Answers::of("cublas_lt").assert_all(client("cublas_lt").finish().assert_silent());
}

#[test]
fn cases_that_the_hardware_declines_are_as_computed() {
    let outcome = client("cublas_lt").arg("computed").finish();
    outcome.assert_success().assert_stdout_has(&["tiled 4: as computed"]);
    outcome.assert_stderr_has(&["vectors of scalars in cublasLtMatrixTransform"]);
}

#[test]
fn each_kernel_gets_it_on_the_test_driver() {
    let cases = "(RELU_AUX_BIAS|DRELU_BGRAD|DGELU|BGRADB) odd|GELU_AUX_BIAS bf16 bf16|saturated\
                 |i8 i8 32I f32 pointer|captured mode 1 RELU|Transform (orders 2 1|complex CN)";
    Answers::of("cublas_lt").assert_some(&client("cublas_lt").arg(cases).on_test_gpu().finish());
}
