//! A Level Zero driver for tests, which runs SPIR-V on Intel's CPU OpenCL runtime.
//! `scripts/with-test-gpu` points the real loader at it, and lists its settings.
//!
//! Where a CPU would forgive and a GPU would not, it prints what was wrong and fails the call.

#![allow(non_snake_case, clippy::too_many_arguments)]

mod compiler;
mod device;
mod event;
mod handles;
mod kernel;
mod list;
mod memory;
mod module;
mod opencl;
mod paging;
mod settings;
mod sharing;
mod stand_in;
mod validator;

use std::ffi::{c_char, c_void};

use level_zero_sys::*;

/// Each function under its name in Level Zero, whose contract its callers keep.
mod functions {
    pub use crate::{device::*, event::*, kernel::*, list::*, memory::*, module::*};
    pub use crate::{paging::*, sharing::*};
}

type Answer<T = ()> = Result<T, ze_result_t>;

/// Fails a call that a GPU might not survive.
fn require(holds: bool, rule: &str) -> Answer {
    if !holds {
        eprintln!("test GPU: {rule}");
        return Err(ZE_RESULT_ERROR_INVALID_ARGUMENT);
    }
    Ok(())
}

/// Answers a call that asks first for the number of results, and then for the results.
///
/// # Safety
/// `results` is null, or has room for `*count`.
unsafe fn enumerate<N, T: Copy>(count: *mut N, results: *mut T, all: &[T]) -> Answer
where
    N: Copy + TryFrom<usize> + TryInto<usize>,
{
    // SAFETY: by the caller.
    unsafe {
        if !results.is_null() {
            require((*count).try_into().is_ok_and(|room| room >= all.len()), "too little room")?;
            results.copy_from(all.as_ptr(), all.len());
        }
        *count = all.len().try_into().map_err(|_| ZE_RESULT_ERROR_INVALID_SIZE)?;
    }
    Ok(())
}

macro_rules! export {
    ($($getter:ident { $($slot:literal $name:ident($($argument:ident: $type:ty),*);)* })*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $getter(_version: u32, table: *mut *const ()) -> ze_result_t {
            $(
                unsafe extern "C" fn $name($($argument: $type),*) -> ze_result_t {
                    let function: unsafe fn($($type),*) -> Answer = functions::$name;
                    // SAFETY: the caller keeps the function's contract.
                    let answer = settings::admit(stringify!($name)).and_then(|()| unsafe { function($($argument),*) });
                    answer.err().unwrap_or(ZE_RESULT_SUCCESS)
                }
                // SAFETY: the loader passes the table that has this slot.
                unsafe { table.add($slot).write($name as *const ()) };
            )*
            ZE_RESULT_SUCCESS
        }
    )*};
}
level_zero_sys::functions!(export);
