//! Symbols that do as another with the same arguments. Those with 32-bit addresses are refused.

use std::path::Path;

use super::link::Linker;
use super::prelude::*;
use crate::core::graph::Graph;

type Options = Items<CUjit_option>;
type Values = Items<*mut c_void>;

macro_rules! same_as {
    ($($old:ident = $new:ident($($argument:ident: $ty:ty),*);)*) => {
        impl Api {
            $(pub unsafe fn $old($($argument: $ty),*) -> Result {
                // SAFETY: the two have one contract.
                #[allow(unused_unsafe)]
                unsafe { Api::$new($($argument),*) }
            })*
        }
    };
}

same_as! {
    cuCtxDestroy = cuCtxDestroy_v2(context: Option<Arc<Context>>);
    cuCtxPopCurrent = cuCtxPopCurrent_v2(popped: Option<Out<CUcontext>>);
    cuCtxPushCurrent = cuCtxPushCurrent_v2(context: CUcontext);
    cuDeviceGetUuid = cuDeviceGetUuid_v2(uuid: Out<CUuuid>, gpu: &'static Gpu);
    cuDevicePrimaryCtxSetFlags = cuDevicePrimaryCtxSetFlags_v2(gpu: &'static Gpu, flags: u32);
    cuEventDestroy = cuEventDestroy_v2(event: CUevent);
    cuEventElapsedTime = cuEventElapsedTime_v2(time: Option<Out<f32>>, start: Arc<Event>, end: Arc<Event>);
    cuGraphAddNode_v3 = cuGraphAddNode_v2(
        node: Out<CUgraphNode>, graph: Arc<Graph>, after: Items<CUgraphNode>, data: Items<CUgraphEdgeData>,
        count: usize, described: &mut CUgraphNodeParams
    );
    cuIpcOpenMemHandle = cuIpcOpenMemHandle_v2(address: Out<CUdeviceptr>, handle: CUipcMemHandle, flags: u32);
    cuLinkCreate = cuLinkCreate_v2(count: usize, options: Options, values: Values, linker: Out<CUlinkState>);
    cuLinkAddData = cuLinkAddData_v2(
        linker: Arc<Linker>, kind: CUjitInputType, data: Items<c_void>, bytes: usize, name: *const c_char,
        count: usize, options: Options, values: Values
    );
    cuLinkAddFile = cuLinkAddFile_v2(
        linker: Arc<Linker>, kind: CUjitInputType, path: &Path, count: usize, options: Options, values: Values
    );
    cuStreamBatchMemOp = cuStreamBatchMemOp_v2(
        stream: Arc<Stream>, count: usize, steps: Items<CUstreamBatchMemOpParams>, flags: u32
    );
    cuMemDiscardAndPrefetchBatchAsync = cuMemPrefetchBatchAsync(
        addresses: Items<CUdeviceptr>, sizes: Items<usize>, count: usize, locations: Items<CUmemLocation>,
        starts: Items<usize>, location_count: usize, flags: u64, stream: Arc<Stream>
    );
    cuMemHostRegister = cuMemHostRegister_v2(address: HostAddress, bytes: u64, flags: u32);
    cuStreamDestroy = cuStreamDestroy_v2(stream: CUstream);
}
