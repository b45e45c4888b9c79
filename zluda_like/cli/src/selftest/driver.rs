//! The installed `libcuda.so.1`, called as any program would call it.

use std::ffi::{CStr, CString, c_char};
use std::path::Path;
use std::ptr::{from_ref, null};

use anyhow::Result;
use cuda_driver_sys::*;
use libloading::Library;

use super::kernels::{DYNAMIC_SHARED_BYTES, Kernel, TABLE_WORDS, table};

/// Its primary context is current on the thread that opened it.
pub struct Driver {
    pub library: Library,
    table: Vec<u32>,
}

/// A loaded kernel, and how to launch it.
#[derive(Clone, Copy)]
pub struct Function {
    pub handle: usize,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub cooperates: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("{call} gave {name}")]
pub struct Failure {
    call: &'static str,
    name: String,
}

impl Failure {
    pub fn is_refusal(&self) -> bool {
        self.name == "CUDA_ERROR_NOT_SUPPORTED"
    }

    pub fn is_trap(&self) -> bool {
        self.name == "CUDA_ERROR_LAUNCH_FAILED"
    }

    fn is_not_ready(&self) -> bool {
        self.name == "CUDA_ERROR_NOT_READY"
    }
}

/// Calls a function with the signature that its arguments' types spell. Handles are `usize`.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr),*)) => {{
        // SAFETY: each use passes what cuda.h declares.
        let code = unsafe {
            let symbol = stringify!($name).as_bytes();
            $driver.library.get::<unsafe extern "C" fn($(call!(@any $argument)),*) -> u32>(symbol)?($($argument),*)
        };
        $driver.check(stringify!($name), code)?
    }};
    (@any $argument:expr) => { _ };
}
pub(super) use call;

impl Driver {
    pub fn open(path: &Path) -> Result<Driver> {
        // SAFETY: the library is our own.
        let (library, mut context) = (unsafe { Library::new(path) }?, 0usize);
        let driver = Driver { library, table: (0..TABLE_WORDS).map(table).collect() };
        call!(driver, cuInit(0u32));
        call!(driver, cuDevicePrimaryCtxRetain(&raw mut context, 0i32));
        call!(driver, cuCtxSetCurrent(context));
        Ok(driver)
    }

    pub fn check(&self, call: &'static str, code: u32) -> Result<()> {
        if code == 0 {
            return Ok(());
        }
        let mut name = null::<c_char>();
        // SAFETY: this is the function's signature, and the name that it gives is static.
        let name = unsafe {
            self.library.get::<unsafe extern "C" fn(u32, _) -> u32>(b"cuGetErrorName")?(
                code,
                &raw mut name,
            );
            if name.is_null() { code.to_string() } else { CStr::from_ptr(name).to_str()?.into() }
        };
        Err(Failure { call, name }.into())
    }

    pub fn attribute(&self, attribute: CUdevice_attribute) -> Result<u32> {
        let mut value = 0u32;
        call!(self, cuDeviceGetAttribute(&raw mut value, attribute, 0i32));
        Ok(value)
    }

    fn name(&self) -> Result<String> {
        let mut name = [0u8; 256];
        call!(self, cuDeviceGetName(name.as_mut_ptr(), 256i32, 0i32));
        Ok(CStr::from_bytes_until_nul(&name)?.to_string_lossy().into())
    }

    pub fn is_level_zero(&self) -> Result<bool> {
        Ok(self.name()?.starts_with("anywarp Level Zero"))
    }

    pub fn uuid(&self) -> Result<[u8; 16]> {
        let mut uuid = [0u8; 16];
        call!(self, cuDeviceGetUuid_v2(&raw mut uuid, 0i32));
        Ok(uuid)
    }

    /// Two lines of the report.
    pub fn describe(&self) -> Result<String> {
        let mut bytes = 0usize;
        call!(self, cuDeviceTotalMem_v2(&raw mut bytes, 0i32));
        let has =
            |attribute| self.attribute(attribute).map(|it| if it == 0 { "no" } else { "yes" });
        Ok(format!(
            "device    {}; {} MiB, {} multiprocessors, blocks of {}\n\
             reports   integrated: {}; copy engines: {}; time limit for kernels: {}",
            self.name()?,
            bytes >> 20,
            self.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            self.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            has(CU_DEVICE_ATTRIBUTE_INTEGRATED)?,
            self.attribute(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT)?,
            has(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)?,
        ))
    }

    pub fn free_bytes(&self) -> Result<usize> {
        let (mut free, mut total) = (0usize, 0usize);
        call!(self, cuMemGetInfo_v2(&raw mut free, &raw mut total));
        Ok(free)
    }

    pub fn allocate(&self, bytes: usize) -> Result<u64> {
        let mut address = 0u64;
        call!(self, cuMemAlloc_v2(&raw mut address, bytes));
        Ok(address)
    }

    pub fn allocate_pinned(&self, bytes: usize) -> Result<u64> {
        let mut address = 0u64;
        call!(self, cuMemAllocHost_v2(&raw mut address, bytes));
        Ok(address)
    }

    pub fn allocate_managed(&self, bytes: usize) -> Result<u64> {
        let mut address = 0u64;
        call!(self, cuMemAllocManaged(&raw mut address, bytes, CU_MEM_ATTACH_GLOBAL));
        Ok(address)
    }

    pub fn free(&self, address: u64) -> Result<()> {
        call!(self, cuMemFree_v2(address));
        Ok(())
    }

    pub fn read(&self, address: u64, bytes: usize) -> Result<Vec<u32>> {
        let mut words = vec![0u32; bytes / 4];
        call!(self, cuMemcpyDtoH_v2(words.as_mut_ptr(), address, 4 * words.len()));
        Ok(words)
    }

    pub fn load(&self, kernel: &Kernel) -> Result<Function> {
        let (grid, block) = ([kernel.blocks, 1, 1], kernel.block);
        Ok(Function { grid, block, ..self.load_ptx(&kernel.ptx())? })
    }

    pub fn load_ptx(&self, ptx: &str) -> Result<Function> {
        let (ptx, mut module, mut handle) = (CString::new(ptx)?, 0usize, 0usize);
        call!(self, cuModuleLoadData(&raw mut module, ptx.as_ptr()));
        call!(self, cuModuleGetFunction(&raw mut handle, module, c"check".as_ptr()));
        Ok(Function { handle, grid: [1; 3], block: [1; 3], cooperates: false })
    }

    /// The blocks that each multiprocessor holds at once.
    pub fn occupancy(&self, &Function { handle, block, .. }: &Function) -> Result<u32> {
        let (mut blocks, threads) = (0u32, block.iter().product::<u32>());
        let (found, shared) = (&raw mut blocks, DYNAMIC_SHARED_BYTES as usize);
        call!(self, cuOccupancyMaxActiveBlocksPerMultiprocessor(found, handle, threads, shared));
        Ok(blocks)
    }

    pub fn start(&self, function: &Function, results: u64) -> Result<()> {
        let Function { handle: f, grid: [u, v, w], block: [x, y, z], cooperates } = *function;
        let parameters = [from_ref(&results).cast::<u32>(), self.table.as_ptr()];
        let (shared, none, list) = (DYNAMIC_SHARED_BYTES, 0usize, parameters.as_ptr());
        match cooperates {
            true => call!(self, cuLaunchCooperativeKernel(f, u, v, w, x, y, z, shared, none, list)),
            false => call!(self, cuLaunchKernel(f, u, v, w, x, y, z, shared, none, list, none)),
        }
        Ok(())
    }

    /// Clears the results, runs the kernel and waits for it.
    pub fn run(&self, kernel: &Kernel, results: u64) -> Result<()> {
        call!(self, cuMemsetD8_v2(results, 0u8, kernel.bytes()));
        self.start(&self.load(kernel)?, results).and_then(|()| self.synchronize())
    }

    pub fn synchronize(&self) -> Result<()> {
        call!(self, cuCtxSynchronize());
        Ok(())
    }

    pub fn is_idle(&self) -> Result<bool> {
        is_ready(|| {
            call!(self, cuStreamQuery(0usize));
            Ok(())
        })
    }

    pub fn has_passed(&self, event: usize) -> Result<bool> {
        is_ready(|| {
            call!(self, cuEventQuery(event));
            Ok(())
        })
    }

    pub fn record_event(&self) -> Result<usize> {
        let mut event = 0usize;
        call!(self, cuEventCreate(&raw mut event, 0u32));
        call!(self, cuEventRecord(event, 0usize));
        Ok(event)
    }

    pub fn seconds_between(&self, first: usize, second: usize) -> Result<f32> {
        let mut milliseconds = 0f32;
        call!(self, cuEventElapsedTime(&raw mut milliseconds, first, second));
        Ok(milliseconds / 1000.0)
    }
}

fn is_ready(query: impl FnOnce() -> Result<()>) -> Result<bool> {
    match query() {
        Err(error) if error.downcast_ref().is_some_and(Failure::is_not_ready) => Ok(false),
        answer => answer.map(|()| true),
    }
}
