//! cuDNN.

use crate::recorded::{Answers, client};

#[test]
fn every_case_gets_nvidias_answer() {
    Answers::of("cudnn").assert_all(client("cudnn").finish().assert_silent());
}

#[test]
fn cases_without_an_answer_from_the_hardware_are_as_computed() {
    let outcome = client("cudnn").arg("computed").finish();
    outcome.assert_success().assert_stdout_has(&["recurrent dropout: as computed"]);
    outcome.assert_stderr_has(&["attribute 904 of a descriptor"]);
}

#[test]
fn each_layer_gets_it_on_the_test_driver() {
    let cases = "^(convolution .* (first strided|last f16)|attention|batch norm .4, 3.* first\
                 |sampling f32|CTC|recurrent (GRU|projected))$";
    Answers::of("cudnn").assert_some(&client("cudnn").arg(cases).on_test_gpu().finish());
}
