//! The arguments that NVIDIA's driver tests for null before it tests other things, as recorded in
//! `tests/api/support/blank_calls.txt`. A call with such a null fails anyway: this gives it the code.

use std::any::Any;

use cuda_driver_sys::*;

use super::Argument;
use super::exports::Entry;
use crate::core::error::{
    Error, INVALID_HANDLE, INVALID_VALUE, NOT_INITIALIZED, NOT_PERMITTED, Result,
};

/// What a test comes before, besides all that is listed after that.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Before {
    Initialisation,
    HostFunctions,
    OtherArguments,
}

/// Each test is `FUNCTION.PARAMETER`, and a `*` ends a pattern of functions. The first that fits counts.
#[rustfmt::skip]
const TESTS: &[(Before, Error, &[&str])] = &[
    (Before::Initialisation, INVALID_VALUE, &[
        "cuCtxDestroy.ctx", "cuCtxGetDevice.device", "cuCtxGetFlags.flags", "cuCtxGetId.ctxId",
        "cuDeviceGetAttribute.pi", "cuDeviceGetHostAtomicCapabilities.count",
        "cuDevicePrimaryCtxGetState.flags",
        "cuFuncGetAttribute.pi", "cuFuncGetName.hfunc", "cuFuncGetParamInfo.func",
        "cuFuncIsLoaded.state",
        "cuGraphAddBatchMemOpNode.hGraph", "cuGraphAddDependencies.hGraph",
        "cuGraphAddEmptyNode.hGraph", "cuGraphAddEvent*.hGraph", "cuGraphAddHostNode.hGraph",
        "cuGraphAddNode.nodeParams", "cuGraphBatchMemOpNode*.hNode",
        "cuGraphConditionalHandleCreate.hGraph", "cuGraphDebugDotPrint.hGraph",
        "cuGraphEvent*.hNode", "cuGraphExec*.hNode", "cuGraphHostNode*.hNode",
        "cuGraphInstantiateWithParams.instantiateParams", "cuGraphKernelNodeGetParams.hNode",
        "cuGraphKernelNodeSetParams.hNode", "cuGraphMemAllocNodeGetParams.hNode",
        "cuGraphMemFreeNodeGetParams.hNode", "cuGraphMemcpyNodeSetParams.hNode",
        "cuGraphMemsetNodeSetParams.hNode", "cuGraphNodeGetEnabled.hNode", "cuGraphNodeSet*.hNode",
        "cuGraphReleaseUserObject.object", "cuGraphRemoveDependencies.hGraph",
        "cuGraphRetainUserObject.object",
        "cuIpcGetEventHandle.event", "cuIpcGetMemHandle.dptr", "cuIpcOpenEventHandle.phEvent",
        "cuIpcOpenMemHandle.Flags",
        "cuKernelGetFunction.pFunc", "cuKernelGetLibrary.pLib", "cuKernelGetName.hfunc",
        "cuKernelGetParamInfo.kernel", "cuLaunchKernelEx.config",
        "cuLibraryEnumerateKernels.kernels", "cuLibraryGetGlobal.library",
        "cuLibraryGetKernel.pKernel", "cuLibraryGetKernelCount.count",
        "cuLibraryGetManaged.library", "cuLibraryGetModule.pMod", "cuLibraryLoad*.library",
        "cuMemAdvise.devPtr", "cuMemAllocManaged.flags", "cuMemDiscard*.hStream",
        "cuMemHostGetFlags.pFlags", "cuMemPrefetchAsync.devPtr", "cuMemPrefetchBatchAsync.hStream",
        "cuMemcpy3DBatchAsync.hStream", "cuMemcpyBatchAsync.hStream",
        "cuModuleEnumerateFunctions.functions", "cuModuleGetFunctionCount.count",
        "cuStreamBeginCaptureToGraph.hGraph", "cuStreamCreate*.phStream",
        "cuStreamGetCaptureInfo.captureStatus_out", "cuStreamGetCtx.pCtx",
        "cuStreamGetDevice.device", "cuStreamGetFlags.flags", "cuStreamGetGreenCtx.phCtx",
        "cuStreamGetId.streamId", "cuStreamGetPriority.priority",
        "cuStreamIsCapturing.captureStatus",
        "cuUserObjectCreate.destroy", "cuUserObjectRe*.object",
    ]),
    (Before::Initialisation, INVALID_HANDLE, &[
        "cuArray3DGetDescriptor.hArray", "cuArrayGetDescriptor.hArray",
        "cuEventDestroy.hEvent", "cuEventElapsedTime.hStart", "cuEventQuery.hEvent",
        "cuEventSynchronize.hEvent",
        "cuFuncGetAttribute.hfunc", "cuFuncIsLoaded.function", "cuFuncLoad.function",
        "cuKernel*.kernel", "cuLibrary*.lib", "cuLibrary*.library", "cuLink*.state",
        "cuMipmappedArrayGetLevel.hMipmappedArray", "cuModuleEnumerateFunctions.r#mod",
        "cuModuleGetFunctionCount.r#mod", "cuStreamDestroy.hStream",
    ]),
    (Before::HostFunctions, INVALID_VALUE, &["cuFuncGetModule.hfunc"]),
    (Before::HostFunctions, INVALID_HANDLE, &[
        "cuArrayDestroy.hArray", "cuMipmappedArrayDestroy.hMipmappedArray",
    ]),
    (Before::OtherArguments, INVALID_HANDLE, &[
        "cuModuleGet*.hmod", "cuSurfRefGetArray.hSurfRef", "cuTexRefGet*.hTexRef",
    ]),
];

/// The answer to a call that has failed with `found`, if a null decides it.
pub fn answer(entry: &Entry, arguments: &[&dyn Argument], found: Error) -> Option<Result> {
    let is_null = |wanted: &str| {
        let mut named = entry.parameters.split_whitespace().zip(arguments);
        let is_own_stream = entry.per_thread && wanted == "hStream";
        !is_own_stream && named.any(|(name, &argument)| name == wanted && is_zero(argument))
    };
    // Nothing is asked, so nothing is looked at.
    if entry.name == "cuMemGetAddressRange" && is_null("pbase") && is_null("psize") {
        return Some(Ok(()));
    }
    let reached = match found {
        NOT_INITIALIZED => Before::Initialisation,
        NOT_PERMITTED => Before::HostFunctions,
        _ => Before::OtherArguments,
    };
    let adds_node = entry.name.starts_with("cuGraphAdd") && reached == Before::OtherArguments;
    if adds_node && arguments.iter().any(|&argument| names_no_kernel(argument)) {
        return Some(Err(INVALID_HANDLE));
    }
    let fits = |test: &&str| {
        let Some((pattern, parameter)) = test.split_once('.') else { return false };
        let start = pattern.strip_suffix('*');
        start.map_or(pattern == entry.name, |start| entry.name.starts_with(start))
            && is_null(parameter)
    };
    let mut tests = TESTS.iter().filter(|(before, ..)| *before <= reached);
    tests.find(|(.., tests)| tests.iter().any(fits)).map(|&(_, code, _)| Err(code))
}

/// Whether it describes a kernel's node, and has neither a function nor a kernel.
fn names_no_kernel(argument: &dyn Any) -> bool {
    // SAFETY: the program gave the description for the call to read, and its type names its member.
    let handles = unsafe {
        let own =
            argument.downcast_ref::<*const CUDA_KERNEL_NODE_PARAMS>().and_then(|it| it.as_ref());
        let any = argument.downcast_ref::<*mut CUgraphNodeParams>().and_then(|it| it.as_ref());
        let any =
            any.filter(|it| it.r#type == CU_GRAPH_NODE_TYPE_KERNEL).map(|it| &it.anonymous2.kernel);
        own.map(|it| (it.func.0, it.kern.0)).or(any.map(|it| (it.func.0, it.kern.0)))
    };
    handles == Some((0, 0))
}

/// Only for a pointer, a handle or a number.
fn is_zero(argument: &dyn Argument) -> bool {
    let start = std::ptr::from_ref(argument).cast::<u8>();
    // SAFETY: those types have no padding.
    unsafe { std::slice::from_raw_parts(start, size_of_val(argument)) }
        .iter()
        .all(|&byte| byte == 0)
}
