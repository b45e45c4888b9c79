//! What the environment asks for: the kind of GPU, errors to inject, and a log.

use std::env;
use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use level_zero_sys::*;

use crate::Answer;

#[derive(Clone, Copy, PartialEq)]
pub enum Doubles {
    Native,
    Emulated,
    Missing,
}

/// The limits that Intel's driver reports for a product.
pub struct Model {
    pub name: &'static str,
    /// The architecture and the release.
    pub ip_version: [u32; 2],
    pub max_threads: u32,
    pub shared_bytes: u32,
    pub doubles: Doubles,
    pub timestamp_bits: u32,
    pub has_host_atomics: bool,
    /// Whether a cooperative launch may have more than one group.
    pub cooperates: bool,
}

static MODELS: [Model; 3] = [
    Model {
        name: "bmg",
        ip_version: [20, 1],
        max_threads: 1024,
        shared_bytes: 128 << 10,
        doubles: Doubles::Native,
        timestamp_bits: 64,
        has_host_atomics: true,
        cooperates: true,
    },
    Model {
        name: "dg2",
        ip_version: [12, 55],
        max_threads: 1024,
        shared_bytes: 64 << 10,
        doubles: Doubles::Emulated,
        timestamp_bits: 32,
        has_host_atomics: false,
        cooperates: false,
    },
    Model {
        name: "tgllp",
        ip_version: [12, 0],
        max_threads: 512,
        shared_bytes: 64 << 10,
        doubles: Doubles::Missing,
        timestamp_bits: 32,
        has_host_atomics: true,
        cooperates: false,
    },
];

pub static DEVICES: LazyLock<Vec<&Model>> = LazyLock::new(|| {
    let model = |name| MODELS.iter().find(|model| model.name == name).expect("a known model");
    env::var("TEST_GPU_MODELS").unwrap_or("bmg".into()).split_terminator(',').map(model).collect()
});

/// The newest version that the driver takes, as Level Zero reports it.
pub static SPIRV_VERSION: LazyLock<u32> = LazyLock::new(|| {
    let minor = |text: String| text.strip_prefix("1.")?.parse::<u32>().ok();
    1 << 16 | env::var("TEST_GPU_SPIRV").map_or(5, |text| minor(text).expect("a version like 1.2"))
});

/// Whether `TEST_GPU_WRONG` names this feature.
pub fn is_wrong(feature: &str) -> bool {
    env::var("TEST_GPU_WRONG").is_ok_and(|list| list.split(',').any(|it| it == feature))
}

struct Injection {
    function: String,
    code: ze_result_t,
    calls_to_spare: AtomicU32,
}

static INJECTION: LazyLock<Option<Injection>> = LazyLock::new(|| {
    let text = env::var("TEST_GPU_FAIL").ok()?;
    let mut parts = text.split(':');
    let (function, code) = (parts.next()?.to_owned(), parts.next());
    let code = ze_result_t::NAMED.iter().find(|it| Some(it.0) == code).expect("a known code").1;
    let calls_to_spare = parts.next().map_or(0, |count| count.parse().expect("a count")).into();
    Some(Injection { function, code, calls_to_spare })
});

static IS_LOST: AtomicBool = AtomicBool::new(false);

/// A lost device signals no more events.
pub fn is_lost() -> bool {
    IS_LOST.load(Ordering::SeqCst)
}

pub fn log(line: &str) {
    static LOG: LazyLock<Option<File>> = LazyLock::new(|| {
        let path = env::var_os("TEST_GPU_LOG")?;
        Some(File::options().create(true).append(true).open(path).expect("a log to write"))
    });
    if let Some(mut file) = LOG.as_ref() {
        file.write_all(format!("{line}\n").as_bytes()).expect("room for the log");
    }
}

/// Logs a call, and gives the error that it is to fail with, if any.
pub fn admit(function: &str) -> Answer {
    log(function);
    if let Some(injection) = INJECTION.as_ref().filter(|it| it.function == function)
        && (injection.calls_to_spare)
            .fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| left.checked_sub(1))
            .is_err()
    {
        if injection.code != ZE_RESULT_ERROR_DEVICE_LOST {
            return Err(injection.code);
        }
        // As on hardware, the call that loses the device returns before anyone knows.
        IS_LOST.store(true, Ordering::SeqCst);
    }
    Ok(())
}
