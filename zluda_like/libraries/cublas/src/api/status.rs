//! `cublasStatus_t`

use std::cell::Cell;
use std::ffi::{CStr, c_char};

use anywarp_base::{Error, Result, edge};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Status(pub i32);

impl edge::Status for Status {
    fn of(result: Result) -> Status {
        Status(match result {
            Ok(()) => 0,
            Err(Error::NotInitialized) => 1,
            Err(Error::OutOfMemory) => 3,
            Err(Error::InvalidValue) => 7,
            Err(Error::ExecutionFailed) => 13,
            Err(Error::Internal) => 14,
            Err(Error::NotSupported) => 15,
        })
    }
}

/// For a function that ends in a copy, whose failure has a status of its own.
#[repr(transparent)]
pub struct Transferred(pub i32);

impl edge::Status for Transferred {
    fn of(result: Result) -> Transferred {
        Transferred(if result == Err(Error::ExecutionFailed) { 11 } else { Status::of(result).0 })
    }
}

/// The name and the description, which programs may compare.
fn texts(status: i32) -> [&'static CStr; 2] {
    match status {
        0 => [c"CUBLAS_STATUS_SUCCESS", c"success"],
        1 => [c"CUBLAS_STATUS_NOT_INITIALIZED", c"the library was not initialized"],
        3 => [c"CUBLAS_STATUS_ALLOC_FAILED", c"the resource allocation failed"],
        7 => [
            c"CUBLAS_STATUS_INVALID_VALUE",
            c"an unsupported value or parameter was passed to the function",
        ],
        8 => [
            c"CUBLAS_STATUS_ARCH_MISMATCH",
            c"the function requires an architectural feature absent from the device",
        ],
        11 => [c"CUBLAS_STATUS_MAPPING_ERROR", c"an access to GPU memory space failed"],
        13 => [c"CUBLAS_STATUS_EXECUTION_FAILED", c"the function failed to launch on the GPU"],
        14 => [c"CUBLAS_STATUS_INTERNAL_ERROR", c"an internal operation failed"],
        15 => [c"CUBLAS_STATUS_NOT_SUPPORTED", c"the requested functionality is not supported"],
        16 => [c"CUBLAS_STATUS_LICENSE_ERROR", c"the license check failed"],
        _ => [c"unrecognized status"; 2],
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cublasGetStatusName(status: i32) -> *const c_char {
    texts(status)[0].as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn cublasGetStatusString(status: i32) -> *const c_char {
    texts(status)[1].as_ptr()
}

thread_local! {
    /// That of the last routine of the legacy interface.
    static LAST: Cell<i32> = const { Cell::new(0) };
}

pub fn remember(status: i32) {
    LAST.set(status);
}

#[unsafe(no_mangle)]
extern "C" fn cublasGetError() -> Status {
    Status(LAST.take())
}
