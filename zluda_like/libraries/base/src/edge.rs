//! The C functions of a library.

use std::ffi::CStr;
use std::fmt::Debug;

use anywarp_edge::FromC;
pub use anywarp_edge::{Argument, Failure, symbol};

use crate::{Driver, Error, Result};

/// Defines C functions. Each converts its arguments, by [`FromC`], to the types that the Rust
/// function after `=` takes, and that one's [`Result`] to the status, by [`Status`]. A library
/// with more statuses than [`Error`] tells apart names its own [`Failure`] after the status's type.
///
/// ```text
/// functions! { cublasStatus_t;
///     cublasGetStream_v2(handle: cublasHandle_t, stream: *mut CUstream) = get_stream;
/// }
/// ```
#[macro_export]
macro_rules! functions {
    ($status:ty; $($table:tt)*) => {
        $crate::functions! { $status, $crate::Error; $($table)* }
    };
    ($status:ty, $failure:ty; $($name:ident($($argument:ident: $ty:ty),* $(,)?) = $function:expr;)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(non_snake_case, clippy::too_many_arguments, clippy::missing_safety_doc)]
        #[allow(clippy::macro_metavars_in_unsafe, clippy::redundant_closure_call, unused_unsafe)]
        pub unsafe extern "C" fn $name($($argument: $ty),*) -> $status {
            // SAFETY: the caller keeps the contract that the library documents for these arguments.
            let mut body = || unsafe { ($function)($($crate::edge::convert($argument)?),*) };
            let symbol = const { $crate::edge::symbol(concat!(stringify!($name), "\0")) };
            let names = stringify!($($argument)*);
            let result =
                $crate::edge::call::<$failure>(symbol, names, &[$(&$argument),*], &mut body);
            $crate::edge::Status::of(result)
        }
    )*};
}

/// What a library's C functions return.
pub trait Status<E = Error> {
    fn of(result: std::result::Result<(), E>) -> Self;
}

/// Runs one call of a library's API. No panic leaves it.
pub fn call<E: Failure + Debug>(
    symbol: &CStr,
    parameters: &str,
    arguments: &[&dyn Argument],
    body: &mut dyn FnMut() -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    anywarp_settings::log::start();
    let watcher = Driver::watcher();
    // SAFETY: it gets a string.
    watcher.inspect(|table| unsafe { (table.begin_call)(symbol.as_ptr()) });
    let result = anywarp_edge::guard(body);
    watcher.inspect(|table| (table.end_call)());
    anywarp_edge::trace(symbol, parameters, arguments, &result);
    result
}

/// # Safety
/// As for [`FromC::from_c`].
#[inline]
pub unsafe fn convert<Raw, T: FromC<Raw, Error>>(raw: Raw) -> Result<T> {
    // SAFETY: the caller's promise.
    unsafe { T::from_c(raw) }
}
