// Written by regenerate.py.

use crate::*;

pub type CUdeviceptr_v2 = u64;
pub type CUdeviceptr = CUdeviceptr_v2;
pub type CUdevice_v1 = i32;
pub type CUdevice = CUdevice_v1;
handle!(CUcontext);
handle!(CUmodule);
handle!(CUfunction);
handle!(CUlibrary);
handle!(CUkernel);
handle!(CUarray);
handle!(CUmipmappedArray);
handle!(CUtexref);
handle!(CUsurfref);
handle!(CUevent);
handle!(CUstream);
handle!(CUgraphicsResource);
pub type CUtexObject_v1 = u64;
pub type CUtexObject = CUtexObject_v1;
pub type CUsurfObject_v1 = u64;
pub type CUsurfObject = CUsurfObject_v1;
handle!(CUexternalMemory);
handle!(CUexternalSemaphore);
handle!(CUgraph);
handle!(CUgraphNode);
handle!(CUgraphExec);
handle!(CUmemoryPool);
handle!(CUuserObject);
pub type CUgraphConditionalHandle = u64;
handle!(CUgraphDeviceNode);
handle!(CUasyncCallbackHandle);
handle!(CUgreenCtx);
pub type CUmemFabricHandle = CUmemFabricHandle_v1;
pub type CUipcEventHandle = CUipcEventHandle_v1;
pub type CUipcMemHandle = CUipcMemHandle_v1;
pub type CUstreamBatchMemOpParams = CUstreamBatchMemOpParams_v1;
pub type CUDA_BATCH_MEM_OP_NODE_PARAMS = CUDA_BATCH_MEM_OP_NODE_PARAMS_v1;
pub type CUasyncCallback = Option<unsafe extern "C" fn(info: *mut CUasyncNotificationInfo, userData: *mut c_void, callback: CUasyncCallbackHandle)>;
pub type CUdevprop = CUdevprop_v1;
handle!(CUlinkState);
pub type CUhostFn = Option<unsafe extern "C" fn(userData: *mut c_void)>;
pub type CUaccessPolicyWindow = CUaccessPolicyWindow_v1;
pub type CUDA_KERNEL_NODE_PARAMS = CUDA_KERNEL_NODE_PARAMS_v2;
pub type CUDA_MEMSET_NODE_PARAMS = CUDA_MEMSET_NODE_PARAMS_v1;
pub type CUDA_HOST_NODE_PARAMS = CUDA_HOST_NODE_PARAMS_v1;
pub type CUkernelNodeAttrID = CUlaunchAttributeID;
pub type CUkernelNodeAttrValue_v1 = CUlaunchAttributeValue;
pub type CUkernelNodeAttrValue = CUkernelNodeAttrValue_v1;
pub type CUstreamAttrID = CUlaunchAttributeID;
pub type CUstreamAttrValue_v1 = CUlaunchAttributeValue;
pub type CUstreamAttrValue = CUstreamAttrValue_v1;
pub type CUexecAffinitySmCount = CUexecAffinitySmCount_v1;
pub type CUexecAffinityParam = CUexecAffinityParam_v1;
pub type CUstreamCallback = Option<unsafe extern "C" fn(hStream: CUstream, status: CUresult, userData: *mut c_void)>;
pub type CUoccupancyB2DSize = Option<unsafe extern "C" fn(blockSize: i32) -> usize>;
pub type CUDA_MEMCPY2D = CUDA_MEMCPY2D_v2;
pub type CUDA_MEMCPY3D = CUDA_MEMCPY3D_v2;
pub type CUDA_MEMCPY3D_PEER = CUDA_MEMCPY3D_PEER_v1;
pub type CUDA_ARRAY_DESCRIPTOR = CUDA_ARRAY_DESCRIPTOR_v2;
pub type CUDA_ARRAY3D_DESCRIPTOR = CUDA_ARRAY3D_DESCRIPTOR_v2;
pub type CUDA_ARRAY_SPARSE_PROPERTIES = CUDA_ARRAY_SPARSE_PROPERTIES_v1;
pub type CUDA_ARRAY_MEMORY_REQUIREMENTS = CUDA_ARRAY_MEMORY_REQUIREMENTS_v1;
pub type CUDA_RESOURCE_DESC = CUDA_RESOURCE_DESC_v1;
pub type CUDA_TEXTURE_DESC = CUDA_TEXTURE_DESC_v1;
pub type CUDA_RESOURCE_VIEW_DESC = CUDA_RESOURCE_VIEW_DESC_v1;
pub type CUDA_POINTER_ATTRIBUTE_P2P_TOKENS = CUDA_POINTER_ATTRIBUTE_P2P_TOKENS_v1;
pub type CUDA_LAUNCH_PARAMS = CUDA_LAUNCH_PARAMS_v1;
pub type CUDA_EXTERNAL_MEMORY_HANDLE_DESC = CUDA_EXTERNAL_MEMORY_HANDLE_DESC_v1;
pub type CUDA_EXTERNAL_MEMORY_BUFFER_DESC = CUDA_EXTERNAL_MEMORY_BUFFER_DESC_v1;
pub type CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC = CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC_v1;
pub type CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC = CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_v1;
pub type CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS = CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_v1;
pub type CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS = CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_v1;
pub type CUDA_EXT_SEM_SIGNAL_NODE_PARAMS = CUDA_EXT_SEM_SIGNAL_NODE_PARAMS_v1;
pub type CUDA_EXT_SEM_WAIT_NODE_PARAMS = CUDA_EXT_SEM_WAIT_NODE_PARAMS_v1;
pub type CUmemGenericAllocationHandle_v1 = u64;
pub type CUmemGenericAllocationHandle = CUmemGenericAllocationHandle_v1;
pub type CUarrayMapInfo = CUarrayMapInfo_v1;
pub type CUmemLocation = CUmemLocation_v1;
pub type CUmemAllocationProp = CUmemAllocationProp_v1;
pub type CUmulticastObjectProp = CUmulticastObjectProp_v1;
pub type CUmemAccessDesc = CUmemAccessDesc_v1;
pub type CUgraphExecUpdateResultInfo = CUgraphExecUpdateResultInfo_v1;
pub type CUmemPoolProps = CUmemPoolProps_v1;
pub type CUmemPoolPtrExportData = CUmemPoolPtrExportData_v1;
pub type CUmemcpyAttributes = CUmemcpyAttributes_v1;
pub type CUoffset3D = CUoffset3D_v1;
pub type CUextent3D = CUextent3D_v1;
pub type CUmemcpy3DOperand = CUmemcpy3DOperand_v1;
pub type CUDA_MEMCPY3D_BATCH_OP = CUDA_MEMCPY3D_BATCH_OP_v1;
pub type CUDA_MEM_ALLOC_NODE_PARAMS = CUDA_MEM_ALLOC_NODE_PARAMS_v1;
pub type CUDA_MEMCPY_BATCH_NODE_PARAMS = CUDA_MEMCPY_BATCH_NODE_PARAMS_V1;
pub type CUDA_FABRIC_COPY_BATCH_OP_v1 = c_void;
pub type CUDA_FABRIC_COPY_BATCH_OP = CUDA_FABRIC_COPY_BATCH_OP_v1;
pub type CUDA_FABRIC_CPY_BATCH_NODE_PARAMS = CUDA_FABRIC_CPY_BATCH_NODE_PARAMS_V1;
handle!(CUcheckpointOperationHandle);
pub type CUlogicalEndpointId = u32;
pub type CUgraphRecaptureCallback = Option<unsafe extern "C" fn(data: *mut c_void, node: CUgraphNode, originalParams: *const CUgraphNodeParams, recaptureParams: *const CUgraphNodeParams, status: CUgraphRecaptureStatus) -> CUresult>;
handle!(CUcoredumpCallbackHandle);
pub type CUcoredumpStatusCallback = Option<unsafe extern "C" fn(userData: *mut c_void, pid: i32, dev: CUdevice)>;
handle!(CUdevResourceDesc);
pub type CUdevResource = CUdevResource_v1;
handle!(CUlogsCallbackHandle);
pub type CUlogsCallback = Option<unsafe extern "C" fn(data: *mut c_void, logLevel: CUlogLevel, message: *mut c_char, length: usize)>;
pub type CUlogIterator = u32;
pub type CUdeviceptr_v1 = u32;
pub type GLuint = u32;
pub type GLenum = u32;
pub type EGLint = i32;
pub type EGLImageKHR = *mut c_void;
pub type EGLStreamKHR = *mut c_void;
pub type EGLSyncKHR = *mut c_void;
pub type CUeglFrame = CUeglFrame_v1;
handle!(CUeglStreamConnection);
pub type VdpDevice = u32;
pub type VdpVideoSurface = u32;
pub type VdpOutputSurface = u32;
pub type VdpGetProcAddress = c_void;
pub type CUoutput_mode = u32;
record!(struct CUuuid {
    bytes: [c_char; 16],
});
record!(struct CUmemFabricHandle_v1 {
    data: [u8; 64],
});
record!(struct CUipcEventHandle_v1 {
    reserved: [c_char; 64],
});
record!(struct CUipcMemHandle_v1 {
    reserved: [c_char; 64],
});
record!(union CUstreamBatchMemOpParams_v1_waitValue_anonymous2 {
    value: u32,
    value64: u64,
});
record!(struct CUstreamBatchMemOpParams_v1_waitValue {
    operation: CUstreamBatchMemOpType,
    address: CUdeviceptr,
    anonymous2: CUstreamBatchMemOpParams_v1_waitValue_anonymous2,
    flags: u32,
    alias: CUdeviceptr,
});
record!(union CUstreamBatchMemOpParams_v1_writeValue_anonymous2 {
    value: u32,
    value64: u64,
});
record!(struct CUstreamBatchMemOpParams_v1_writeValue {
    operation: CUstreamBatchMemOpType,
    address: CUdeviceptr,
    anonymous2: CUstreamBatchMemOpParams_v1_writeValue_anonymous2,
    flags: u32,
    alias: CUdeviceptr,
});
record!(struct CUstreamBatchMemOpParams_v1_flushRemoteWrites {
    operation: CUstreamBatchMemOpType,
    flags: u32,
});
record!(struct CUstreamBatchMemOpParams_v1_memoryBarrier {
    operation: CUstreamBatchMemOpType,
    flags: u32,
});
record!(struct CUstreamBatchMemOpParams_v1_atomicReduction {
    operation: CUstreamBatchMemOpType,
    flags: u32,
    reductionOp: CUstreamAtomicReductionOpType,
    dataType: CUstreamAtomicReductionDataType,
    address: CUdeviceptr,
    value: u64,
    alias: CUdeviceptr,
});
record!(union CUstreamBatchMemOpParams_v1 {
    operation: CUstreamBatchMemOpType,
    waitValue: CUstreamBatchMemOpParams_v1_waitValue,
    writeValue: CUstreamBatchMemOpParams_v1_writeValue,
    flushRemoteWrites: CUstreamBatchMemOpParams_v1_flushRemoteWrites,
    memoryBarrier: CUstreamBatchMemOpParams_v1_memoryBarrier,
    atomicReduction: CUstreamBatchMemOpParams_v1_atomicReduction,
    pad: [u64; 6],
});
record!(struct CUDA_BATCH_MEM_OP_NODE_PARAMS_v1 {
    ctx: CUcontext,
    count: u32,
    paramArray: *mut CUstreamBatchMemOpParams,
    flags: u32,
});
record!(struct CUDA_BATCH_MEM_OP_NODE_PARAMS_v2 {
    ctx: CUcontext,
    count: u32,
    paramArray: *mut CUstreamBatchMemOpParams,
    flags: u32,
});
record!(struct CUasyncNotificationInfo_info_overBudget {
    bytesOverBudget: u64,
});
record!(union CUasyncNotificationInfo_info {
    overBudget: CUasyncNotificationInfo_info_overBudget,
});
record!(struct CUasyncNotificationInfo {
    r#type: CUasyncNotificationType,
    info: CUasyncNotificationInfo_info,
});
record!(struct CUdevprop_v1 {
    maxThreadsPerBlock: i32,
    maxThreadsDim: [i32; 3],
    maxGridSize: [i32; 3],
    sharedMemPerBlock: i32,
    totalConstantMemory: i32,
    SIMDWidth: i32,
    memPitch: i32,
    regsPerBlock: i32,
    clockRate: i32,
    textureAlign: i32,
});
record!(struct CUaccessPolicyWindow_v1 {
    base_ptr: *mut c_void,
    num_bytes: usize,
    hitRatio: f32,
    hitProp: CUaccessProperty,
    missProp: CUaccessProperty,
});
record!(struct CUDA_KERNEL_NODE_PARAMS_v1 {
    func: CUfunction,
    gridDimX: u32,
    gridDimY: u32,
    gridDimZ: u32,
    blockDimX: u32,
    blockDimY: u32,
    blockDimZ: u32,
    sharedMemBytes: u32,
    kernelParams: *mut *mut c_void,
    extra: *mut *mut c_void,
});
record!(struct CUDA_KERNEL_NODE_PARAMS_v2 {
    func: CUfunction,
    gridDimX: u32,
    gridDimY: u32,
    gridDimZ: u32,
    blockDimX: u32,
    blockDimY: u32,
    blockDimZ: u32,
    sharedMemBytes: u32,
    kernelParams: *mut *mut c_void,
    extra: *mut *mut c_void,
    kern: CUkernel,
    ctx: CUcontext,
});
record!(struct CUDA_KERNEL_NODE_PARAMS_v3 {
    func: CUfunction,
    gridDimX: u32,
    gridDimY: u32,
    gridDimZ: u32,
    blockDimX: u32,
    blockDimY: u32,
    blockDimZ: u32,
    sharedMemBytes: u32,
    kernelParams: *mut *mut c_void,
    extra: *mut *mut c_void,
    kern: CUkernel,
    ctx: CUcontext,
});
record!(struct CUDA_MEMSET_NODE_PARAMS_v1 {
    dst: CUdeviceptr,
    pitch: usize,
    value: u32,
    elementSize: u32,
    width: usize,
    height: usize,
});
record!(struct CUDA_MEMSET_NODE_PARAMS_v2 {
    dst: CUdeviceptr,
    pitch: usize,
    value: u32,
    elementSize: u32,
    width: usize,
    height: usize,
    ctx: CUcontext,
});
record!(struct CUDA_HOST_NODE_PARAMS_v1 {
    r#fn: CUhostFn,
    userData: *mut c_void,
});
record!(union CUDA_HOST_NODE_PARAMS_v2_anonymous3 {
    ctx: CUcontext,
    gCtx: CUgreenCtx,
});
record!(struct CUDA_HOST_NODE_PARAMS_v2 {
    r#fn: CUhostFn,
    userData: *mut c_void,
    syncMode: u32,
    anonymous3: CUDA_HOST_NODE_PARAMS_v2_anonymous3,
});
record!(struct CUDA_CONDITIONAL_NODE_PARAMS {
    handle: CUgraphConditionalHandle,
    r#type: CUgraphConditionalNodeType,
    size: u32,
    phGraph_out: *mut CUgraph,
    ctx: CUcontext,
});
record!(struct CUgraphEdgeData {
    from_port: u8,
    to_port: u8,
    r#type: u8,
    reserved: [u8; 5],
});
record!(struct CUDA_GRAPH_INSTANTIATE_PARAMS {
    flags: u64,
    hUploadStream: CUstream,
    hErrNode_out: CUgraphNode,
    result_out: CUgraphInstantiateResult,
});
record!(struct CUlaunchMemSyncDomainMap {
    default_: u8,
    remote: u8,
});
record!(struct CUlaunchAttributeValue_clusterDim {
    x: u32,
    y: u32,
    z: u32,
});
record!(struct CUlaunchAttributeValue_programmaticEvent {
    event: CUevent,
    flags: i32,
    triggerAtBlockStart: i32,
});
record!(struct CUlaunchAttributeValue_launchCompletionEvent {
    event: CUevent,
    flags: i32,
});
record!(struct CUlaunchAttributeValue_preferredClusterDim {
    x: u32,
    y: u32,
    z: u32,
});
record!(struct CUlaunchAttributeValue_deviceUpdatableKernelNode {
    deviceUpdatable: i32,
    devNode: CUgraphDeviceNode,
});
record!(union CUlaunchAttributeValue {
    pad: [c_char; 64],
    accessPolicyWindow: CUaccessPolicyWindow,
    cooperative: i32,
    syncPolicy: CUsynchronizationPolicy,
    clusterDim: CUlaunchAttributeValue_clusterDim,
    clusterSchedulingPolicyPreference: CUclusterSchedulingPolicy,
    programmaticStreamSerializationAllowed: i32,
    programmaticEvent: CUlaunchAttributeValue_programmaticEvent,
    launchCompletionEvent: CUlaunchAttributeValue_launchCompletionEvent,
    priority: i32,
    memSyncDomainMap: CUlaunchMemSyncDomainMap,
    memSyncDomain: CUlaunchMemSyncDomain,
    preferredClusterDim: CUlaunchAttributeValue_preferredClusterDim,
    deviceUpdatableKernelNode: CUlaunchAttributeValue_deviceUpdatableKernelNode,
    sharedMemCarveout: u32,
    nvlinkUtilCentricScheduling: u32,
    portableClusterSizeMode: CUlaunchAttributePortableClusterMode,
    sharedMemoryMode: CUsharedMemoryMode,
});
record!(struct CUlaunchAttribute {
    id: CUlaunchAttributeID,
    pad: [c_char; 4],
    value: CUlaunchAttributeValue,
});
record!(struct CUlaunchConfig {
    gridDimX: u32,
    gridDimY: u32,
    gridDimZ: u32,
    blockDimX: u32,
    blockDimY: u32,
    blockDimZ: u32,
    sharedMemBytes: u32,
    hStream: CUstream,
    attrs: *mut CUlaunchAttribute,
    numAttrs: u32,
});
record!(struct CUexecAffinitySmCount_v1 {
    val: u32,
});
record!(union CUexecAffinityParam_v1_param {
    smCount: CUexecAffinitySmCount,
});
record!(struct CUexecAffinityParam_v1 {
    r#type: CUexecAffinityType,
    param: CUexecAffinityParam_v1_param,
});
record!(struct CUctxCigParam {
    sharedDataType: CUcigDataType,
    sharedData: *mut c_void,
});
record!(struct CUctxCreateParams {
    execAffinityParams: *mut CUexecAffinityParam,
    numExecAffinityParams: i32,
    cigParams: *mut CUctxCigParam,
});
record!(struct CUstreamCigParam {
    streamSharedDataType: CUstreamCigDataType,
    streamSharedData: *mut c_void,
});
record!(struct CUstreamCigCaptureParams {
    streamCigParams: *mut CUstreamCigParam,
});
record!(struct CUlibraryHostUniversalFunctionAndDataTable {
    functionTable: *mut c_void,
    functionWindowSize: usize,
    dataTable: *mut c_void,
    dataWindowSize: usize,
});
record!(struct CUDA_MEMCPY2D_v2 {
    srcXInBytes: usize,
    srcY: usize,
    srcMemoryType: CUmemorytype,
    srcHost: *const c_void,
    srcDevice: CUdeviceptr,
    srcArray: CUarray,
    srcPitch: usize,
    dstXInBytes: usize,
    dstY: usize,
    dstMemoryType: CUmemorytype,
    dstHost: *mut c_void,
    dstDevice: CUdeviceptr,
    dstArray: CUarray,
    dstPitch: usize,
    WidthInBytes: usize,
    Height: usize,
});
record!(struct CUDA_MEMCPY3D_v2 {
    srcXInBytes: usize,
    srcY: usize,
    srcZ: usize,
    srcLOD: usize,
    srcMemoryType: CUmemorytype,
    srcHost: *const c_void,
    srcDevice: CUdeviceptr,
    srcArray: CUarray,
    reserved0: *mut c_void,
    srcPitch: usize,
    srcHeight: usize,
    dstXInBytes: usize,
    dstY: usize,
    dstZ: usize,
    dstLOD: usize,
    dstMemoryType: CUmemorytype,
    dstHost: *mut c_void,
    dstDevice: CUdeviceptr,
    dstArray: CUarray,
    reserved1: *mut c_void,
    dstPitch: usize,
    dstHeight: usize,
    WidthInBytes: usize,
    Height: usize,
    Depth: usize,
});
record!(struct CUDA_MEMCPY3D_PEER_v1 {
    srcXInBytes: usize,
    srcY: usize,
    srcZ: usize,
    srcLOD: usize,
    srcMemoryType: CUmemorytype,
    srcHost: *const c_void,
    srcDevice: CUdeviceptr,
    srcArray: CUarray,
    srcContext: CUcontext,
    srcPitch: usize,
    srcHeight: usize,
    dstXInBytes: usize,
    dstY: usize,
    dstZ: usize,
    dstLOD: usize,
    dstMemoryType: CUmemorytype,
    dstHost: *mut c_void,
    dstDevice: CUdeviceptr,
    dstArray: CUarray,
    dstContext: CUcontext,
    dstPitch: usize,
    dstHeight: usize,
    WidthInBytes: usize,
    Height: usize,
    Depth: usize,
});
record!(struct CUDA_MEMCPY_NODE_PARAMS {
    flags: i32,
    reserved: i32,
    copyCtx: CUcontext,
    copyParams: CUDA_MEMCPY3D,
});
record!(struct CUDA_ARRAY_DESCRIPTOR_v2 {
    Width: usize,
    Height: usize,
    Format: CUarray_format,
    NumChannels: u32,
});
record!(struct CUDA_ARRAY3D_DESCRIPTOR_v2 {
    Width: usize,
    Height: usize,
    Depth: usize,
    Format: CUarray_format,
    NumChannels: u32,
    Flags: u32,
});
record!(struct CUDA_ARRAY_SPARSE_PROPERTIES_v1_tileExtent {
    width: u32,
    height: u32,
    depth: u32,
});
record!(struct CUDA_ARRAY_SPARSE_PROPERTIES_v1 {
    tileExtent: CUDA_ARRAY_SPARSE_PROPERTIES_v1_tileExtent,
    miptailFirstLevel: u32,
    miptailSize: u64,
    flags: u32,
    reserved: [u32; 4],
});
record!(struct CUDA_ARRAY_MEMORY_REQUIREMENTS_v1 {
    size: usize,
    alignment: usize,
    reserved: [u32; 4],
});
record!(struct CUDA_RESOURCE_DESC_v1_res_array {
    hArray: CUarray,
});
record!(struct CUDA_RESOURCE_DESC_v1_res_mipmap {
    hMipmappedArray: CUmipmappedArray,
});
record!(struct CUDA_RESOURCE_DESC_v1_res_linear {
    devPtr: CUdeviceptr,
    format: CUarray_format,
    numChannels: u32,
    sizeInBytes: usize,
});
record!(struct CUDA_RESOURCE_DESC_v1_res_pitch2D {
    devPtr: CUdeviceptr,
    format: CUarray_format,
    numChannels: u32,
    width: usize,
    height: usize,
    pitchInBytes: usize,
});
record!(struct CUDA_RESOURCE_DESC_v1_res_reserved {
    reserved: [i32; 32],
});
record!(union CUDA_RESOURCE_DESC_v1_res {
    array: CUDA_RESOURCE_DESC_v1_res_array,
    mipmap: CUDA_RESOURCE_DESC_v1_res_mipmap,
    linear: CUDA_RESOURCE_DESC_v1_res_linear,
    pitch2D: CUDA_RESOURCE_DESC_v1_res_pitch2D,
    reserved: CUDA_RESOURCE_DESC_v1_res_reserved,
});
record!(struct CUDA_RESOURCE_DESC_v1 {
    resType: CUresourcetype,
    res: CUDA_RESOURCE_DESC_v1_res,
    flags: u32,
});
record!(struct CUDA_TEXTURE_DESC_v1 {
    addressMode: [CUaddress_mode; 3],
    filterMode: CUfilter_mode,
    flags: u32,
    maxAnisotropy: u32,
    mipmapFilterMode: CUfilter_mode,
    mipmapLevelBias: f32,
    minMipmapLevelClamp: f32,
    maxMipmapLevelClamp: f32,
    borderColor: [f32; 4],
    reserved: [i32; 12],
});
record!(struct CUDA_RESOURCE_VIEW_DESC_v1 {
    format: CUresourceViewFormat,
    width: usize,
    height: usize,
    depth: usize,
    firstMipmapLevel: u32,
    lastMipmapLevel: u32,
    firstLayer: u32,
    lastLayer: u32,
    reserved: [u32; 16],
});
record!(struct CUtensorMap align(128) {
    opaque: [u64; 16],
});
record!(struct CUDA_POINTER_ATTRIBUTE_P2P_TOKENS_v1 {
    p2pToken: u64,
    vaSpaceToken: u32,
});
record!(struct CUDA_LAUNCH_PARAMS_v1 {
    function: CUfunction,
    gridDimX: u32,
    gridDimY: u32,
    gridDimZ: u32,
    blockDimX: u32,
    blockDimY: u32,
    blockDimZ: u32,
    sharedMemBytes: u32,
    hStream: CUstream,
    kernelParams: *mut *mut c_void,
});
record!(struct CUDA_EXTERNAL_MEMORY_HANDLE_DESC_v1_handle_win32 {
    handle: *mut c_void,
    name: *const c_void,
});
record!(union CUDA_EXTERNAL_MEMORY_HANDLE_DESC_v1_handle {
    fd: i32,
    win32: CUDA_EXTERNAL_MEMORY_HANDLE_DESC_v1_handle_win32,
    nvSciBufObject: *const c_void,
});
record!(struct CUDA_EXTERNAL_MEMORY_HANDLE_DESC_v1 {
    r#type: CUexternalMemoryHandleType,
    handle: CUDA_EXTERNAL_MEMORY_HANDLE_DESC_v1_handle,
    size: u64,
    flags: u32,
    reserved: [u32; 16],
});
record!(struct CUDA_EXTERNAL_MEMORY_BUFFER_DESC_v1 {
    offset: u64,
    size: u64,
    flags: u32,
    reserved: [u32; 16],
});
record!(struct CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC_v1 {
    offset: u64,
    arrayDesc: CUDA_ARRAY3D_DESCRIPTOR,
    numLevels: u32,
    reserved: [u32; 16],
});
record!(struct CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_v1_handle_win32 {
    handle: *mut c_void,
    name: *const c_void,
});
record!(union CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_v1_handle {
    fd: i32,
    win32: CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_v1_handle_win32,
    nvSciSyncObj: *const c_void,
});
record!(struct CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_v1 {
    r#type: CUexternalSemaphoreHandleType,
    handle: CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_v1_handle,
    flags: u32,
    reserved: [u32; 16],
});
record!(struct CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_v1_params_fence {
    value: u64,
});
record!(union CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_v1_params_nvSciSync {
    fence: *mut c_void,
    reserved: u64,
});
record!(struct CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_v1_params_keyedMutex {
    key: u64,
});
record!(struct CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_v1_params {
    fence: CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_v1_params_fence,
    nvSciSync: CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_v1_params_nvSciSync,
    keyedMutex: CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_v1_params_keyedMutex,
    reserved: [u32; 12],
});
record!(struct CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_v1 {
    params: CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_v1_params,
    flags: u32,
    reserved: [u32; 16],
});
record!(struct CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_v1_params_fence {
    value: u64,
});
record!(union CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_v1_params_nvSciSync {
    fence: *mut c_void,
    reserved: u64,
});
record!(struct CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_v1_params_keyedMutex {
    key: u64,
    timeoutMs: u32,
});
record!(struct CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_v1_params {
    fence: CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_v1_params_fence,
    nvSciSync: CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_v1_params_nvSciSync,
    keyedMutex: CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_v1_params_keyedMutex,
    reserved: [u32; 10],
});
record!(struct CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_v1 {
    params: CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_v1_params,
    flags: u32,
    reserved: [u32; 16],
});
record!(struct CUDA_EXT_SEM_SIGNAL_NODE_PARAMS_v1 {
    extSemArray: *mut CUexternalSemaphore,
    paramsArray: *const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS,
    numExtSems: u32,
});
record!(union CUDA_EXT_SEM_SIGNAL_NODE_PARAMS_v2_anonymous3 {
    ctx: CUcontext,
    gCtx: CUgreenCtx,
});
record!(struct CUDA_EXT_SEM_SIGNAL_NODE_PARAMS_v2 {
    extSemArray: *mut CUexternalSemaphore,
    paramsArray: *const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS,
    numExtSems: u32,
    anonymous3: CUDA_EXT_SEM_SIGNAL_NODE_PARAMS_v2_anonymous3,
});
record!(struct CUDA_EXT_SEM_WAIT_NODE_PARAMS_v1 {
    extSemArray: *mut CUexternalSemaphore,
    paramsArray: *const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS,
    numExtSems: u32,
});
record!(union CUDA_EXT_SEM_WAIT_NODE_PARAMS_v2_anonymous3 {
    ctx: CUcontext,
    gCtx: CUgreenCtx,
});
record!(struct CUDA_EXT_SEM_WAIT_NODE_PARAMS_v2 {
    extSemArray: *mut CUexternalSemaphore,
    paramsArray: *const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS,
    numExtSems: u32,
    anonymous3: CUDA_EXT_SEM_WAIT_NODE_PARAMS_v2_anonymous3,
});
record!(union CUarrayMapInfo_v1_resource {
    mipmap: CUmipmappedArray,
    array: CUarray,
});
record!(struct CUarrayMapInfo_v1_subresource_sparseLevel {
    level: u32,
    layer: u32,
    offsetX: u32,
    offsetY: u32,
    offsetZ: u32,
    extentWidth: u32,
    extentHeight: u32,
    extentDepth: u32,
});
record!(struct CUarrayMapInfo_v1_subresource_miptail {
    layer: u32,
    offset: u64,
    size: u64,
});
record!(union CUarrayMapInfo_v1_subresource {
    sparseLevel: CUarrayMapInfo_v1_subresource_sparseLevel,
    miptail: CUarrayMapInfo_v1_subresource_miptail,
});
record!(union CUarrayMapInfo_v1_memHandle {
    memHandle: CUmemGenericAllocationHandle,
});
record!(struct CUarrayMapInfo_v1 {
    resourceType: CUresourcetype,
    resource: CUarrayMapInfo_v1_resource,
    subresourceType: CUarraySparseSubresourceType,
    subresource: CUarrayMapInfo_v1_subresource,
    memOperationType: CUmemOperationType,
    memHandleType: CUmemHandleType,
    memHandle: CUarrayMapInfo_v1_memHandle,
    offset: u64,
    deviceBitMask: u32,
    flags: u32,
    reserved: [u32; 2],
});
record!(struct CUmemLocation_v1_anonymous1_localized {
    deviceId: u8,
    localityDomainId: u8,
});
record!(union CUmemLocation_v1_anonymous1 {
    id: i32,
    localized: CUmemLocation_v1_anonymous1_localized,
});
record!(struct CUmemLocation_v1 {
    r#type: CUmemLocationType,
    anonymous1: CUmemLocation_v1_anonymous1,
});
record!(struct CUmemAllocationProp_v1_allocFlags {
    compressionType: u8,
    gpuDirectRDMACapable: u8,
    usage: u16,
    reserved: [u8; 4],
});
record!(struct CUmemAllocationProp_v1 {
    r#type: CUmemAllocationType,
    requestedHandleTypes: CUmemAllocationHandleType,
    location: CUmemLocation,
    win32HandleMetaData: *mut c_void,
    allocFlags: CUmemAllocationProp_v1_allocFlags,
});
record!(struct CUmulticastObjectProp_v1 {
    numDevices: u32,
    size: usize,
    handleTypes: u64,
    flags: u64,
});
record!(struct CUmemAccessDesc_v1 {
    location: CUmemLocation,
    flags: CUmemAccess_flags,
});
record!(struct CUgraphExecUpdateResultInfo_v1 {
    result: CUgraphExecUpdateResult,
    errorNode: CUgraphNode,
    errorFromNode: CUgraphNode,
});
record!(struct CUmemPoolProps_v1 {
    allocType: CUmemAllocationType,
    handleTypes: CUmemAllocationHandleType,
    location: CUmemLocation,
    win32SecurityAttributes: *mut c_void,
    maxSize: usize,
    usage: u16,
    gpuDirectRDMACapable: u8,
    reserved: [u8; 53],
});
record!(struct CUmemPoolPtrExportData_v1 {
    reserved: [u8; 64],
});
record!(struct CUmemcpyAttributes_v1 {
    srcAccessOrder: CUmemcpySrcAccessOrder,
    srcLocHint: CUmemLocation,
    dstLocHint: CUmemLocation,
    flags: u32,
});
record!(struct CUoffset3D_v1 {
    x: usize,
    y: usize,
    z: usize,
});
record!(struct CUextent3D_v1 {
    width: usize,
    height: usize,
    depth: usize,
});
record!(struct CUmemcpy3DOperand_v1_op_ptr {
    ptr: CUdeviceptr,
    rowLength: usize,
    layerHeight: usize,
    locHint: CUmemLocation,
});
record!(struct CUmemcpy3DOperand_v1_op_array {
    array: CUarray,
    offset: CUoffset3D,
});
record!(union CUmemcpy3DOperand_v1_op {
    ptr: CUmemcpy3DOperand_v1_op_ptr,
    array: CUmemcpy3DOperand_v1_op_array,
});
record!(struct CUmemcpy3DOperand_v1 {
    r#type: CUmemcpy3DOperandType,
    op: CUmemcpy3DOperand_v1_op,
});
record!(struct CUDA_MEMCPY3D_BATCH_OP_v1 {
    src: CUmemcpy3DOperand,
    dst: CUmemcpy3DOperand,
    extent: CUextent3D,
    srcAccessOrder: CUmemcpySrcAccessOrder,
    flags: u32,
});
record!(struct CUDA_MEM_ALLOC_NODE_PARAMS_v1 {
    poolProps: CUmemPoolProps,
    accessDescs: *const CUmemAccessDesc,
    accessDescCount: usize,
    bytesize: usize,
    dptr: CUdeviceptr,
});
record!(struct CUDA_MEM_ALLOC_NODE_PARAMS_v2 {
    poolProps: CUmemPoolProps,
    accessDescs: *const CUmemAccessDesc,
    accessDescCount: usize,
    bytesize: usize,
    dptr: CUdeviceptr,
});
record!(struct CUDA_MEM_FREE_NODE_PARAMS {
    dptr: CUdeviceptr,
});
record!(struct CUDA_CHILD_GRAPH_NODE_PARAMS {
    graph: CUgraph,
    ownership: CUgraphChildGraphNodeOwnership,
});
record!(union CUDA_EVENT_RECORD_NODE_PARAMS_anonymous1 {
    ctx: CUcontext,
    gCtx: CUgreenCtx,
});
record!(struct CUDA_EVENT_RECORD_NODE_PARAMS {
    event: CUevent,
    anonymous1: CUDA_EVENT_RECORD_NODE_PARAMS_anonymous1,
});
record!(struct CUDA_EVENT_WAIT_NODE_PARAMS {
    event: CUevent,
});
record!(union CUDA_MEMCPY_BATCH_NODE_PARAMS_V1_anonymous7 {
    ctx: CUcontext,
    gCtx: CUgreenCtx,
});
record!(struct CUDA_MEMCPY_BATCH_NODE_PARAMS_V1 {
    count: usize,
    dsts: *mut CUdeviceptr,
    srcs: *mut CUdeviceptr,
    sizes: *mut usize,
    attrs: *mut CUmemcpyAttributes,
    attrsIdxs: *mut usize,
    numAttrs: usize,
    anonymous7: CUDA_MEMCPY_BATCH_NODE_PARAMS_V1_anonymous7,
});
record!(union CUDA_FABRIC_CPY_BATCH_NODE_PARAMS_V1_anonymous3 {
    ctx: CUcontext,
    gCtx: CUgreenCtx,
});
record!(struct CUDA_FABRIC_CPY_BATCH_NODE_PARAMS_V1 {
    numOps: usize,
    opList: *mut CUDA_FABRIC_COPY_BATCH_OP,
    flags: u64,
    anonymous3: CUDA_FABRIC_CPY_BATCH_NODE_PARAMS_V1_anonymous3,
});
record!(union CUgraphNodeParams_anonymous2 {
    reserved1: [i64; 29],
    kernel: CUDA_KERNEL_NODE_PARAMS_v3,
    memcpy: CUDA_MEMCPY_NODE_PARAMS,
    memset: CUDA_MEMSET_NODE_PARAMS_v2,
    host: CUDA_HOST_NODE_PARAMS_v2,
    graph: CUDA_CHILD_GRAPH_NODE_PARAMS,
    eventWait: CUDA_EVENT_WAIT_NODE_PARAMS,
    eventRecord: CUDA_EVENT_RECORD_NODE_PARAMS,
    extSemSignal: CUDA_EXT_SEM_SIGNAL_NODE_PARAMS_v2,
    extSemWait: CUDA_EXT_SEM_WAIT_NODE_PARAMS_v2,
    alloc: CUDA_MEM_ALLOC_NODE_PARAMS_v2,
    free: CUDA_MEM_FREE_NODE_PARAMS,
    memOp: CUDA_BATCH_MEM_OP_NODE_PARAMS_v2,
    conditional: CUDA_CONDITIONAL_NODE_PARAMS,
    memcpyBatch: CUDA_MEMCPY_BATCH_NODE_PARAMS_V1,
    fabricCpyBatch: CUDA_FABRIC_CPY_BATCH_NODE_PARAMS_V1,
    asBytes: [c_char; 232],
});
record!(struct CUgraphNodeParams {
    r#type: CUgraphNodeType,
    reserved0: [i32; 3],
    anonymous2: CUgraphNodeParams_anonymous2,
    reserved2: i64,
});
record!(struct CUcheckpointCustomStoragePerDeviceData {
    devPtr: CUdeviceptr,
    size: usize,
    stream: CUstream,
});
record!(struct CUcheckpointCustomStorageInfo {
    handle: CUcheckpointOperationHandle,
    perDeviceData: *mut CUcheckpointCustomStoragePerDeviceData,
    deviceCount: u32,
});
record!(struct CUcheckpointLockArgs {
    timeoutMs: u32,
    reserved0: u32,
    reserved1: [u64; 7],
});
record!(struct CUcheckpointCheckpointArgs {
    customStorageInfo_out: *mut *mut CUcheckpointCustomStorageInfo,
    reserved: [c_char; 56],
});
record!(struct CUcheckpointGpuPair {
    oldUuid: CUuuid,
    newUuid: CUuuid,
});
record!(struct CUcheckpointRestoreArgs {
    gpuPairs: *mut CUcheckpointGpuPair,
    gpuPairsCount: u32,
    padding0: u32,
    customStorageInfo_out: *mut *mut CUcheckpointCustomStorageInfo,
    reserved: [c_char; 40],
});
record!(struct CUcheckpointUnlockArgs {
    reserved: [u64; 8],
});
record!(struct CUmemDecompressParams {
    srcNumBytes: usize,
    dstNumBytes: usize,
    dstActBytes: *mut u32,
    src: *const c_void,
    dst: *mut c_void,
    algo: CUmemDecompressAlgorithm,
    padding: [u8; 20],
});
record!(struct CUcliqueInfo {
    r#type: CUcliqueType,
    id: u32,
});
record!(struct CUlogicalEndpointFabricHandle {
    data: [u8; 64],
});
record!(struct CUlogicalEndpointProp_anonymous1_unicast {
    device: CUdevice,
});
record!(struct CUlogicalEndpointProp_anonymous1_multicast {
    numDevices: u32,
});
record!(union CUlogicalEndpointProp_anonymous1 {
    unicast: CUlogicalEndpointProp_anonymous1_unicast,
    multicast: CUlogicalEndpointProp_anonymous1_multicast,
});
record!(struct CUlogicalEndpointProp {
    r#type: CUlogicalEndpointType,
    anonymous1: CUlogicalEndpointProp_anonymous1,
    size: u64,
    ipcHandleTypes: u32,
    flags: u32,
});
record!(struct CUfabricCpyOperand_op_ptr {
    ptr: CUdeviceptr,
    locHint: CUmemLocation,
});
record!(struct CUfabricCpyOperand_op_le {
    id: CUlogicalEndpointId,
    offset: u64,
});
record!(union CUfabricCpyOperand_op {
    ptr: CUfabricCpyOperand_op_ptr,
    le: CUfabricCpyOperand_op_le,
});
record!(struct CUfabricCpyOperand {
    r#type: CUfabricCpyOperandType,
    op: CUfabricCpyOperand_op,
});
record!(struct CUdevSmResource {
    smCount: u32,
    minSmPartitionSize: u32,
    smCoscheduledAlignment: u32,
    flags: u32,
    localityDomainId: u32,
});
record!(struct CUdevWorkqueueConfigResource {
    device: CUdevice,
    wqConcurrencyLimit: u32,
    sharingScope: CUdevWorkqueueConfigScope,
});
record!(struct CUdevWorkqueueResource {
    reserved: [u8; 40],
});
record!(struct CU_DEV_SM_RESOURCE_GROUP_PARAMS {
    smCount: u32,
    coscheduledSmCount: u32,
    preferredCoscheduledSmCount: u32,
    flags: u32,
    localityDomainId: u32,
    reserved: [u32; 11],
});
record!(union CUdevResource_v1_anonymous2 {
    sm: CUdevSmResource,
    wqConfig: CUdevWorkqueueConfigResource,
    wq: CUdevWorkqueueResource,
    _oversize: [u8; 40],
});
record!(struct CUdevResource_v1 {
    r#type: CUdevResourceType,
    _internal_padding: [u8; 92],
    anonymous2: CUdevResource_v1_anonymous2,
    nextResource: *mut CUdevResource_v1,
});
record!(struct CUDA_MEMCPY2D_v1 {
    srcXInBytes: u32,
    srcY: u32,
    srcMemoryType: CUmemorytype,
    srcHost: *const c_void,
    srcDevice: CUdeviceptr_v1,
    srcArray: CUarray,
    srcPitch: u32,
    dstXInBytes: u32,
    dstY: u32,
    dstMemoryType: CUmemorytype,
    dstHost: *mut c_void,
    dstDevice: CUdeviceptr_v1,
    dstArray: CUarray,
    dstPitch: u32,
    WidthInBytes: u32,
    Height: u32,
});
record!(struct CUDA_MEMCPY3D_v1 {
    srcXInBytes: u32,
    srcY: u32,
    srcZ: u32,
    srcLOD: u32,
    srcMemoryType: CUmemorytype,
    srcHost: *const c_void,
    srcDevice: CUdeviceptr_v1,
    srcArray: CUarray,
    reserved0: *mut c_void,
    srcPitch: u32,
    srcHeight: u32,
    dstXInBytes: u32,
    dstY: u32,
    dstZ: u32,
    dstLOD: u32,
    dstMemoryType: CUmemorytype,
    dstHost: *mut c_void,
    dstDevice: CUdeviceptr_v1,
    dstArray: CUarray,
    reserved1: *mut c_void,
    dstPitch: u32,
    dstHeight: u32,
    WidthInBytes: u32,
    Height: u32,
    Depth: u32,
});
record!(struct CUDA_ARRAY_DESCRIPTOR_v1 {
    Width: u32,
    Height: u32,
    Format: CUarray_format,
    NumChannels: u32,
});
record!(struct CUDA_ARRAY3D_DESCRIPTOR_v1 {
    Width: u32,
    Height: u32,
    Depth: u32,
    Format: CUarray_format,
    NumChannels: u32,
    Flags: u32,
});
record!(union CUeglFrame_v1_frame {
    pArray: [CUarray; 3],
    pPitch: [*mut c_void; 3],
});
record!(struct CUeglFrame_v1 {
    frame: CUeglFrame_v1_frame,
    width: u32,
    height: u32,
    depth: u32,
    pitch: u32,
    planeCount: u32,
    numChannels: u32,
    frameType: CUeglFrameType,
    eglColorFormat: CUeglColorFormat,
    cuFormat: CUarray_format,
});
