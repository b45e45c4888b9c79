//! The boundary with C, which the driver and the libraries share: arguments, panics and the trace.

mod arguments;
pub mod private;

use std::any::Any;
use std::ffi::CStr;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use arguments::{FromC, HostAddress, Items, OptionalOut, Out};

/// The errors of one API, as far as the edge makes them.
pub trait Failure: Sized {
    /// For an argument that is null or out of range.
    const INVALID: Self;
    /// For a panic.
    const BUG: Self;

    fn unless(is_valid: bool) -> Result<(), Self> {
        if is_valid { Ok(()) } else { Err(Self::INVALID) }
    }
}

pub trait Argument: Any + Debug {}

impl<T: Any + Debug> Argument for T {}

/// Turns a panic in `body` into an error.
#[inline]
pub fn guard<T, E: Failure>(body: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| {
        tracing::error!("the panic above is a bug in anywarp; please report it");
        Err(E::BUG)
    })
}

/// Logs a call that has ended. The names of its parameters have spaces between them.
#[inline]
pub fn trace(symbol: &CStr, parameters: &str, arguments: &[&dyn Argument], result: &dyn Debug) {
    tracing::trace!("{}({}) = {result:?}", symbol.to_string_lossy(), {
        let pairs = parameters.split_whitespace().zip(arguments);
        pairs.map(|(name, value)| format!("{name}={value:?}")).collect::<Vec<_>>().join(", ")
    });
}

/// A name that ends in a NUL, for a table of functions.
pub const fn symbol(name: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(name.as_bytes()) {
        Ok(name) => name,
        Err(_) => panic!("a symbol holds a NUL"),
    }
}
