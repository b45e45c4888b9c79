//! Handles, versions and the names of statuses.

use std::ffi::{CStr, c_char};

use anywarp_base::{Error, Handle, Items, Out};
use cuda_driver_sys::CUstream;

use super::edge::{HANDLES, RawHandle, calls, choice};

/// Programs refuse a cuDNN that is older than the one that they were built with.
const VERSION: [i32; 3] = [9, 29, 0];
const RUNTIME_VERSION: usize = 13000;
/// The newest compute capability, times 100.
const NEWEST_DEVICE: usize = 1200;

#[unsafe(no_mangle)]
extern "C" fn cudnnGetVersion() -> usize {
    VERSION.into_iter().fold(0, |version, part| version * 100 + part as usize)
}

#[unsafe(no_mangle)]
extern "C" fn cudnnGetCudartVersion() -> usize {
    RUNTIME_VERSION
}

#[unsafe(no_mangle)]
extern "C" fn cudnnGetMaxDeviceVersion() -> usize {
    NEWEST_DEVICE
}

/// It knows the general statuses, which are all that we give, and the commonest of the others.
#[unsafe(no_mangle)]
extern "C" fn cudnnGetErrorString(status: i32) -> *const c_char {
    let name: &CStr = match status {
        0 => c"CUDNN_STATUS_SUCCESS",
        1001 => c"CUDNN_STATUS_NOT_INITIALIZED",
        2000 => c"CUDNN_STATUS_BAD_PARAM",
        2001 => c"CUDNN_STATUS_INVALID_VALUE",
        2002 => c"CUDNN_STATUS_BAD_PARAM_NULL_POINTER",
        3000 => c"CUDNN_STATUS_NOT_SUPPORTED",
        3001 => c"CUDNN_STATUS_NOT_SUPPORTED_GRAPH_PATTERN",
        4000 => c"CUDNN_STATUS_INTERNAL_ERROR",
        4004 => c"CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
        5000 => c"CUDNN_STATUS_EXECUTION_FAILED",
        _ => c"CUDNN_UNKNOWN_STATUS",
    };
    name.as_ptr()
}

calls! {
    // A cause that the status does not give is printed when it arises, so none is left to fetch. C
    // declares no result.
    cudnnGetLastErrorString(message: Items<c_char>, room: usize) {
        message.write_text(room, "").map(drop)
    }

    cudnnGetProperty(property: i32, out: Out<i32>) {
        out.set(choice(&VERSION, property)?)
    }

    // NVIDIA's comes in parts, whose versions might differ. Ours is one file.
    cudnnGraphVersionCheck() { Ok(()) }
    cudnnOpsVersionCheck() { Ok(()) }
    cudnnCnnVersionCheck() { Ok(()) }
    cudnnAdvVersionCheck() { Ok(()) }

    cudnnCreate(out: Out<RawHandle>) {
        out.set(RawHandle(HANDLES.insert(Handle::new()?)))
    }

    cudnnDestroy(handle: RawHandle) {
        HANDLES.remove(handle.0).map(|it| it.close()).ok_or(Error::InvalidValue)
    }

    cudnnSetStream(handle: RawHandle, stream: usize) {
        handle.get().map(|it| it.set_stream(CUstream(stream)))
    }

    cudnnGetStream(handle: RawHandle, out: Out<CUstream>) {
        out.set(handle.get()?.stream().raw())
    }
}
