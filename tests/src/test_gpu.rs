//! Runs on what stands in for an Intel GPU: the test driver, or Intel's driver over a mock.

use std::env;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use crate::{Run, repository};

type Environment = Vec<(String, String)>;

/// What a script changes, when `variable` tells it of the `library` that was built with the tests.
fn environment_of(script: &str, arguments: &[&str], variable: &str, library: &str) -> Environment {
    let mut script = Command::new(repository().join("scripts").join(script));
    let built = env::current_exe().unwrap().with_file_name("..").join(library);
    script.envs(built.canonicalize().map(|library| (variable, library)));
    let output = script.args(arguments).args(["env", "--null"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    (String::from_utf8_lossy(&output.stdout).split('\0'))
        .filter_map(|variable| variable.split_once('='))
        .filter(|(name, value)| env::var(name).as_deref() != Ok(value))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}

impl Run {
    pub fn on_test_gpu(self) -> Self {
        static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
            environment_of("with-test-gpu", &[], "TEST_GPU_DRIVER", "libze_test_gpu.so")
        });
        self.on_level_zero(&ENVIRONMENT)
    }

    /// No kernel computes anything there, so programs are told to ignore their results.
    pub fn on_mock_gpu(self, card: &str) -> Self {
        let environment =
            environment_of("with-mock-gpu", &[card], "MOCK_GPU_LIBRARY", "libmock_xe.so");
        self.on_level_zero(&environment).env("IGNORE_RESULTS", "1")
    }

    fn on_level_zero(self, environment: &Environment) -> Self {
        // Intel's compilers are slow on large kernels.
        let run = self.backend("level-zero").time_limit(Duration::from_secs(600));
        environment.iter().fold(run, |run, (name, value)| run.env(name, value))
    }
}
