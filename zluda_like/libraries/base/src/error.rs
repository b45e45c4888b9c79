//! Failures, as every library has them. Each maps them to its own status codes.
//!
//! Misuse is answered silently. A failure that only we can explain is logged where it arises.

use std::collections::BTreeSet;
use std::fmt::Display;

use cuda_driver_sys::*;
use parking_lot::Mutex;

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// There is no driver or device, or a handle is none.
    NotInitialized,
    InvalidValue,
    NotSupported,
    OutOfMemory,
    /// The driver has refused the work.
    ExecutionFailed,
    Internal,
}

impl Error {
    /// Tells the user the cause, which the status alone does not. It says each thing once.
    #[cold]
    pub fn because(self, cause: impl Display) -> Error {
        /// A cause may hold an address, and so be new each time.
        const MOST_CAUSES: usize = 1000;
        static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        let (cause, mut said) = (cause.to_string(), SAID.lock());
        if said.len() < MOST_CAUSES && said.insert(cause.clone()) {
            match self {
                Error::NotSupported => anywarp_settings::log::warning(cause),
                _ => tracing::error!("{cause}"),
            }
        }
        self
    }
}

impl anywarp_edge::Failure for Error {
    const INVALID: Error = Error::InvalidValue;
    const BUG: Error = Error::Internal;
}

/// The commonest check: of an argument's value.
#[inline]
pub fn valid(condition: bool) -> Result {
    anywarp_edge::Failure::unless(condition)
}

/// Refuses valid use of a feature that NVIDIA's library has and we lack.
pub fn unsupported<T>(feature: impl Display) -> Result<T> {
    let cause = format_args!("the program asks for {feature}, which anywarp lacks");
    Err(Error::NotSupported.because(cause))
}

/// Takes the result of a call of the driver.
#[inline]
pub fn check(code: CUresult) -> Result {
    Err(match code {
        CUDA_SUCCESS => return Ok(()),
        CUDA_ERROR_OUT_OF_MEMORY => Error::OutOfMemory,
        CUDA_ERROR_NOT_SUPPORTED => Error::NotSupported,
        CUDA_ERROR_NO_DEVICE | CUDA_ERROR_NOT_INITIALIZED => Error::NotInitialized,
        _ => Error::ExecutionFailed,
    })
}

/// The value that a call of the driver writes.
pub fn output<T: Default>(call: impl FnOnce(*mut T) -> CUresult) -> Result<T> {
    let mut value = T::default();
    check(call(&raw mut value)).map(|()| value)
}
