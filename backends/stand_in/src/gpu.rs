//! The GPU and its memory.

use std::ffi::{CStr, c_void};
use std::sync::Arc;

use anywarp_device::{
    Address, Device, DeviceInfo, Error, LoadedKernel, MemoryKind, Pager, QueueGroup, Result,
};
use anywarp_nvidia::Driver;
use anywarp_spirv::LOCK_TABLE_BYTES;
use cuda_driver_sys::*;
use ptx_frontend::ir::{BlockShape, Program};

use crate::kernel::{self, Kernel};
use crate::queue::Group;

/// Calls the real driver in the GPU's context. The caller keeps the function's contract.
macro_rules! call {
    ($context:expr, $name:ident($($argument:expr),*)) => {
        $context.call(stringify!($name), |driver| driver.$name($($argument),*))
    };
}

/// The same, for a function that gives a result through its first argument.
macro_rules! ask {
    ($context:expr, $name:ident($($argument:expr),*)) => {{
        let mut result = Default::default();
        call!($context, $name(&raw mut result $(, $argument)*)).map(|()| result)
    }};
}

pub(crate) use {ask, call};

/// The primary context of the first GPU.
#[derive(Clone, Copy)]
pub struct Context {
    driver: &'static Driver,
    handle: CUcontext,
}

pub struct Gpu {
    pub context: Context,
    info: DeviceInfo,
    lock_table: Address,
}

impl Context {
    pub fn call(self, name: &str, body: impl FnOnce(&Driver) -> CUresult) -> Result<()> {
        // SAFETY: the context is never released.
        unsafe { self.driver.cuCtxSetCurrent(self.handle) };
        match body(self.driver) {
            CUDA_SUCCESS => Ok(()),
            code => Err(Error::Lost(format!("NVIDIA's {name} failed with {code:?}"))),
        }
    }

    pub fn allocate(self, bytes: u64, kind: MemoryKind) -> Result<Address> {
        let size = bytes.max(1) as usize;
        // SAFETY: each call only gives its result.
        let address = unsafe {
            match kind {
                MemoryKind::Device => ask!(self, cuMemAlloc_v2(size)),
                MemoryKind::Managed => ask!(self, cuMemAllocManaged(size, CU_MEM_ATTACH_GLOBAL.0)),
                MemoryKind::Host => {
                    ask!(self, cuMemHostAlloc(size, 0)).map(|it: *mut c_void| it as Address)
                }
            }
        };
        address.map_err(|_| Error::OutOfMemory(bytes))
    }

    /// Memory that is never freed.
    pub fn zeroed(self, bytes: u32, kind: MemoryKind) -> Result<Address> {
        let address = self.allocate(bytes.into(), kind)?;
        // SAFETY: the memory is new, and that long.
        unsafe {
            call!(self, cuMemsetD8_v2(address, 0, bytes as usize))?;
            call!(self, cuStreamSynchronize(CUstream::default())).map(|()| address)
        }
    }
}

impl Gpu {
    pub fn open() -> Result<Gpu> {
        let driver = Driver::get().map_err(|why| Error::Unavailable(why.to_string()))?;
        let (mut context, device) = (Context { driver, handle: CUcontext(0) }, CUdevice::default());
        // SAFETY: each call only gives its result, and the name has the room that it is said to.
        let info = unsafe {
            call!(context, cuInit(0))?;
            context.handle = ask!(context, cuDevicePrimaryCtxRetain(device))?;
            let mut name = [0; 256];
            call!(context, cuDeviceGetName(name.as_mut_ptr(), 256, device))?;
            let name = CStr::from_ptr(name.as_ptr()).to_string_lossy();
            let which = CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
            DeviceInfo {
                name: format!("anywarp stand-in for Level Zero ({name})"),
                uuid: *b"anywarp stand-in",
                memory_bytes: ask!(context, cuDeviceTotalMem_v2(device))? as u64,
                multiprocessors: ask!(context, cuDeviceGetAttribute(which, device))? as u32,
                max_threads_per_block: 1024,
                max_shared_bytes: 127 << 10,
                shares_host_memory: false,
                reaches_registered_memory: false,
                is_integrated: false,
                copy_engines: 1,
                has_time_limit: false,
                prefers_exact_shapes: true,
            }
        };
        let lock_table = context.zeroed(LOCK_TABLE_BYTES, MemoryKind::Device)?;
        Ok(Gpu { context, info, lock_table })
    }
}

impl Device for Gpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, bytes: u64, kind: MemoryKind) -> Result<Address> {
        self.context.allocate(bytes, kind)
    }

    unsafe fn free(&self, address: Address) -> Result<()> {
        // SAFETY: by the caller. Each of the two refuses the other's memory.
        unsafe {
            call!(self.context, cuMemFree_v2(address))
                .or_else(|_| call!(self.context, cuMemFreeHost(address as *mut c_void)))
        }
    }

    fn pager(&self) -> Option<&dyn Pager> {
        Some(self)
    }

    fn pool_pager(&self) -> &dyn Pager {
        self
    }

    fn code_identity(&self) -> &str {
        "stand-in"
    }

    fn compile(&self, program: &Program, shape: BlockShape) -> Result<Vec<u8>> {
        kernel::compile(program, shape)
    }

    unsafe fn load(&self, binary: &[u8]) -> Result<Arc<dyn LoadedKernel>> {
        Ok(Arc::new(Kernel::load(self.context, binary)?))
    }

    /// What fits even with all the registers that a block may have.
    fn resident_blocks(&self, _threads: u32, _shared_bytes: u32) -> Option<u32> {
        Some(1)
    }

    fn create_queue_group(&self) -> Box<dyn QueueGroup> {
        Box::new(Group::new(self.context, self.lock_table))
    }
}
