//! The boundary with C: symbols, arguments, return codes and the log. No panic crosses it.

pub mod arguments;
pub mod exports;
pub mod image;
mod nulls;
mod precedence;
mod signals;

pub use anywarp_edge::Argument;
pub use anywarp_settings::log;
use cuda_driver_sys::{CUDA_SUCCESS, CUresult};

use self::exports::Symbol;
use crate::core::error::{NOT_INITIALIZED, NOT_PERMITTED, Result};
use crate::core::{process, thread};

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
    anywarp_edge::trace(entry.symbol, entry.parameters, arguments, &code);
    code
}

/// Turns whatever happens in `body` into a return code.
pub fn guard(body: impl FnOnce() -> Result) -> CUresult {
    anywarp_edge::guard(body).map_or_else(|error| error.code(), |()| CUDA_SUCCESS)
}
