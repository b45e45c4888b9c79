//! Defines the library's symbols, from the list in `cuda-driver-sys`.
//!
//! Each symbol calls the function of the same name on [`Api`]. Where `api` defines none, that name
//! finds a method of the trait `Missing`, which refuses. A variant for per-thread default streams
//! shares the plain symbol's function.

#![allow(non_snake_case, clippy::too_many_arguments)]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cuda_driver_sys::*;

use crate::api::Api;
use crate::core::error::{Error, NOT_SUPPORTED, Result};
use crate::edge::arguments::FromC;
use crate::edge::exports::{ENTRIES, Symbol, by_variant};
use crate::{edge, forward, profile};

macro_rules! define {
    ($($symbol:ident($($argument:ident: $ty:ty),*) $name:literal $version:literal
        $(per_thread $plain:ident)?;)*) => {
        trait Missing {
            $(by_variant!($($plain)? {
                #[allow(dead_code)]
                fn $symbol($(_: $ty),*) -> Result {
                    refuse(Symbol::$symbol)
                }
            } {});)*
        }

        $(
            #[unsafe(no_mangle)]
            pub unsafe extern "C" fn $symbol($($argument: $ty),*) -> CUresult {
                if profile::is_watching() {
                    // SAFETY: it is this same call.
                    let proceed = || unsafe { $symbol($($argument),*) };
                    return profile::watch(Symbol::$symbol, &[$(&$argument),*], &proceed);
                }
                if let Some(target) = forward::target(Symbol::$symbol) {
                    type Function = unsafe extern "C" fn($($ty),*) -> CUresult;
                    // SAFETY: it has this symbol's signature and contract.
                    return unsafe { std::mem::transmute::<*const c_void, Function>(target)($($argument),*) };
                }
                let function = by_variant!($($plain)? { Api::$symbol } { $(Api::$plain)? });
                // SAFETY: the caller keeps the contract that CUDA documents for these arguments.
                #[allow(unused_unsafe)]
                let mut body = || unsafe { function($(FromC::<_, Error>::from_c($argument)?),*) };
                edge::call(Symbol::$symbol, &[$(&$argument),*], &mut body)
            }
        )*
    };
}

for_each_function!(define);

impl Missing for Api {}

fn refuse(symbol: Symbol) -> Result {
    static SAID: [AtomicBool; ENTRIES.len()] = [const { AtomicBool::new(false) }; _];
    if !SAID[symbol as usize].swap(true, Relaxed) {
        let symbol = symbol.entry().symbol.to_string_lossy();
        NOT_SUPPORTED.because(format_args!(
            "{symbol} is not implemented; docs/driver-functions.md lists what is"
        ));
    }
    Err(NOT_SUPPORTED)
}
