//! Which fault a failed call reports, where NVIDIA's driver has an order of its own.
//!
//! After some [`nulls`], a missing context comes before all that is wrong. The runtime relies on it:
//! it answers that code by making a context and calling again.

use std::any::Any;

use cuda_driver_sys::{CU_STREAM_PER_THREAD, CUstream};

use super::Argument;
use super::exports::Entry;
use super::nulls;
use crate::core::Context;
use crate::core::error::{
    CONTEXT_IS_DESTROYED, Error, INVALID_CONTEXT, INVALID_HANDLE, INVALID_VALUE, NOT_INITIALIZED,
};
use crate::core::error::{NOT_PERMITTED, NOT_READY, NOT_SUPPORTED, Result};

/// How the names start of the functions that work in the current context, unless given a stream.
const NEED_A_CONTEXT: &[&str] = &[
    "cuArray3DCreate",
    "cuArrayCreate",
    "cuCtxAttach",
    "cuCtxDetach",
    "cuCtxDisablePeerAccess",
    "cuCtxEnablePeerAccess",
    "cuCtxGetCacheConfig",
    "cuCtxGetLimit",
    "cuCtxGetSharedMemConfig",
    "cuEventCreate",
    "cuEventRecord",
    "cuFuncSetBlockShape",
    "cuFuncSetSharedSize",
    "cuGraphInstantiate",
    "cuGraphLaunch",
    "cuGraphUpload",
    "cuLaunch",
    "cuLibraryGetGlobal",
    "cuLibraryGetModule",
    "cuLinkCreate",
    "cuMemAlloc",
    "cuMemHostAlloc",
    "cuMemHostGet",
    "cuMemRange",
    "cuMemcpy",
    "cuMipmappedArrayCreate",
    "cuModuleLoad",
    "cuOccupancy",
    "cuParamSet",
    "cuSurfObject",
    "cuTexObject",
    "cuTexRefCreate",
];

/// Those of them that do not mind a kernel's fault.
const IGNORE_FAULTS: [&str; 2] = ["cuCtxAttach", "cuCtxDetach"];

/// The functions for which a bad handle is a bad value like any other.
const TAKE_HANDLES_AS_VALUES: &[&str] = &[
    "cuFuncGetModule",
    "cuFuncGetName",
    "cuFuncGetParamInfo",
    "cuKernelGetName",
    "cuKernelGetParamInfo",
    "cuLibraryGetGlobal",
    "cuLibraryGetManaged",
    "cuOccupancyAvailableDynamicSMemPerBlock",
];

/// The answer to a call that has failed with `found`.
#[cold]
pub fn answer(entry: &Entry, arguments: &[&dyn Argument], found: Error) -> Result {
    // Neither is the caller's fault.
    if found == NOT_READY || found == NOT_SUPPORTED {
        return Err(found);
    }
    nulls::answer(entry, arguments, found).unwrap_or_else(|| match found {
        NOT_INITIALIZED | NOT_PERMITTED => Err(found),
        _ => Err(first_fault(entry.name, arguments, found)),
    })
}

fn first_fault(name: &str, arguments: &[&dyn Argument], found: Error) -> Error {
    let names_a_stream = arguments.iter().any(|&argument| {
        let stream = (argument as &dyn Any).downcast_ref::<CUstream>();
        stream.is_some_and(|stream| stream.0 > CU_STREAM_PER_THREAD.0)
    });
    if !names_a_stream
        && NEED_A_CONTEXT.iter().any(|start| name.starts_with(start))
        && let Err(unusable) = Context::current()
        && (!IGNORE_FAULTS.contains(&name)
            || [INVALID_CONTEXT, CONTEXT_IS_DESTROYED].contains(&unusable))
    {
        return unusable;
    }
    match found {
        INVALID_HANDLE if TAKE_HANDLES_AS_VALUES.contains(&name) => INVALID_VALUE,
        other => other,
    }
}
