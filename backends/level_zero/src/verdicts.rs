//! Whether a fast path works on this GPU. No test of ours can show that, so each proves itself at
//! its first use, and the verdict is kept under the names of the device and its driver.

use std::env;
use std::sync::Arc;

use anywarp_device::{Error, Result};
use once_cell::sync::OnceCell;
use parking_lot::Mutex;

/// Gives the answer that was kept for a question, or else finds it out. It keeps any but `None`.
pub type Remember = fn(question: &str, find_out: &mut dyn FnMut() -> Option<bool>) -> Option<bool>;

/// `ANYWARP_FAST_PATHS`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    Proven,
    All,
    None,
}

impl Trust {
    pub fn from_env() -> Result<Trust> {
        let value = env::var_os("ANYWARP_FAST_PATHS").unwrap_or_default();
        match value.to_string_lossy().trim().to_ascii_lowercase().as_str() {
            "" | "proven" => Ok(Trust::Proven),
            "all" => Ok(Trust::All),
            "none" => Ok(Trust::None),
            _ => Err(Error::Unavailable(format!(
                "ANYWARP_FAST_PATHS is {value:?}; set it to proven, all or none"
            ))),
        }
    }
}

/// Unset until its proof has ended.
type Verdict = Arc<OnceCell<bool>>;

pub struct Verdicts {
    device: String,
    trust: Trust,
    remember: Remember,
    known: Mutex<Vec<(&'static str, Verdict)>>,
}

impl Verdicts {
    pub fn new(device: &str, trust: Trust, remember: Remember) -> Verdicts {
        Verdicts { device: device.to_owned(), trust, remember, known: Mutex::default() }
    }

    /// Whether the path of this name may be taken. A proof that ends in an error, as for lack of
    /// memory, counts against it only in this process.
    pub fn holds(&self, path: &'static str, prove: impl Fn() -> Result<bool>) -> bool {
        self.trust != Trust::None && self.is_proved(path, prove)
    }

    /// The same for what has no portable form, and so is not switched off.
    pub fn is_proved(&self, path: &'static str, prove: impl Fn() -> Result<bool>) -> bool {
        if self.trust == Trust::All {
            return true;
        }
        *self.place_of(path).get_or_init(|| {
            let mut find_out = || {
                let outcome = prove();
                outcome.inspect_err(|error| tracing::info!("cannot try {path}: {error}")).ok()
            };
            let holds = (self.remember)(&format!("{path} on {}", self.device), &mut find_out);
            match holds {
                Some(true) => tracing::info!("this GPU has proved its {path}"),
                _ => tracing::info!("this GPU has not proved its {path}; the portable form serves"),
            }
            holds == Some(true)
        })
    }

    /// One proof does not wait for another, which it may need.
    fn place_of(&self, path: &'static str) -> Verdict {
        let mut known = self.known.lock();
        let index = known.iter().position(|it| it.0 == path).unwrap_or_else(|| {
            known.push((path, Arc::default()));
            known.len() - 1
        });
        known[index].1.clone()
    }
}
