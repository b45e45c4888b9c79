//! Runs on the Level Zero test driver.

use std::env;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use crate::{Run, repository};

/// What `scripts/with-test-gpu` changes.
static ENVIRONMENT: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let mut script = Command::new(repository().join("scripts/with-test-gpu"));
    let built = env::current_exe().unwrap().with_file_name("../libze_test_gpu.so");
    script.envs(built.canonicalize().map(|driver| ("TEST_GPU_DRIVER", driver)));
    let output = script.args(["env", "--null"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    (String::from_utf8_lossy(&output.stdout).split('\0'))
        .filter_map(|variable| variable.split_once('='))
        .filter(|(name, value)| env::var(name).as_deref() != Ok(value))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
});

impl Run {
    pub fn on_test_gpu(self) -> Self {
        // Intel's CPU compiler is slow on large kernels.
        let run = self.backend("level-zero").time_limit(Duration::from_secs(600));
        ENVIRONMENT.iter().fold(run, |run, (name, value)| run.env(name, value))
    }
}
