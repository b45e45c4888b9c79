//! The boundary with C: symbols, arguments, return codes and the log. No panic crosses it.

pub mod arguments;
pub mod exports;
pub mod image;
mod nulls;
mod precedence;
mod signals;

use std::any::Any;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use anywarp_settings::log;
use cuda_driver_sys::{CUDA_SUCCESS, CUresult};

use self::exports::Symbol;
use crate::core::error::{NOT_INITIALIZED, NOT_PERMITTED, Result, UNKNOWN};
use crate::core::{process, thread};

pub trait Argument: Any + Debug {}

impl<T: Any + Debug> Argument for T {}

/// Runs one call of the API.
pub fn call(
    symbol: Symbol,
    arguments: &[&dyn Argument],
    body: &mut dyn FnMut() -> Result,
) -> CUresult {
    let entry = symbol.entry();
    let mut attempt = || {
        if !process::is_initialized() {
            log::start();
            if !symbol.works_before_init() {
                return Err(NOT_INITIALIZED);
            }
        }
        // Such a call could wait for the very stream that is waiting for it.
        if thread::is_in_host_function() && !symbol.works_in_host_functions() {
            return Err(NOT_PERMITTED);
        }
        thread::use_own_default_stream(entry.per_thread);
        body()
    };
    let code = guard(|| attempt().or_else(|found| precedence::answer(entry, arguments, found)));
    tracing::trace!("{}({}) = {code:?}", entry.symbol.to_string_lossy(), {
        let pairs = entry.parameters.split_whitespace().zip(arguments);
        pairs.map(|(name, value)| format!("{name}={value:?}")).collect::<Vec<_>>().join(", ")
    });
    code
}

/// Turns whatever happens in `body` into a return code.
pub fn guard(body: impl FnOnce() -> Result) -> CUresult {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => CUDA_SUCCESS,
        Ok(Err(error)) => error.code(),
        Err(_) => UNKNOWN.because("the panic above is a bug in anywarp; please report it").code(),
    }
}
