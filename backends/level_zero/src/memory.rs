//! The context, and the memory in it.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anywarp_device::{Address, Error, MemoryKind, Result};
use level_zero_sys::*;

use crate::api::{Api, Call, Failure, output, released};
use crate::gpu::Gpu;
use crate::imports::Imports;
use crate::managed::Migration;
use crate::map::Map;

/// Programs count on more than CUDA promises: what NVIDIA's driver gives.
const SMALL_ALIGN: usize = 512;
const LARGE_ALIGN: usize = 4096;
const LARGE_BYTES: u64 = 1 << 20;

pub struct Context {
    pub api: &'static Api,
    pub handle: ze_context_handle_t,
    pub map: Map,
    pub migration: Migration,
    pub imports: Imports,
}

impl Context {
    pub fn new(api: &'static Api, driver: ze_driver_handle_t) -> Call<Context> {
        // SAFETY: the loader gave the driver.
        let handle = output(|it| unsafe { api.zeContextCreate(driver, &Default::default(), it) })?;
        let (map, migration, imports) = Default::default();
        Ok(Context { api, handle, map, migration, imports })
    }

    /// # Safety
    /// The address came from [`allocate`], and no queued work uses it: Level Zero does not wait.
    pub unsafe fn free(&self, address: Address) -> Call {
        if self.map.forget(address) == Some(MemoryKind::Managed) {
            self.migration.forget(address);
        }
        // SAFETY: by the caller.
        unsafe { self.api.zeMemFree(self.handle, address as *mut c_void) }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every object in the context holds it alive.
        released(unsafe { self.api.zeContextDestroy(self.handle) });
    }
}

pub fn allocate(gpu: &Gpu, bytes: u64, kind: MemoryKind) -> Result<Address> {
    // Never empty, and in whole words: an atomic access to a byte touches the word around it.
    let size = bytes.max(1).checked_next_multiple_of(4).ok_or(Error::OutOfMemory(bytes))?;
    let relaxed = ze_relaxed_allocation_limits_exp_desc_t {
        flags: ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE,
        ..Default::default()
    };
    let is_large = size > gpu.properties.max_allocation_bytes;
    let next = if is_large { ptr::from_ref(&relaxed).cast() } else { ptr::null() };
    let on_device = ze_device_mem_alloc_desc_t { pNext: next, ..Default::default() };
    let on_host = ze_host_mem_alloc_desc_t { pNext: next, ..Default::default() };
    let align = if size >= LARGE_BYTES { LARGE_ALIGN } else { SMALL_ALIGN };

    let (api, context, size) = (gpu.api, gpu.context.handle, size as usize);
    // SAFETY: the handles are alive, and so are the descriptions.
    let allocated = output(|it| unsafe {
        match kind {
            MemoryKind::Device => {
                api.zeMemAllocDevice(context, &on_device, size, align, gpu.handle, it)
            }
            MemoryKind::Host => api.zeMemAllocHost(context, &on_host, size, align, it),
            MemoryKind::Managed => {
                let on_host = Default::default();
                api.zeMemAllocShared(context, &on_device, &on_host, size, align, gpu.handle, it)
            }
        }
    });
    let address = allocated.map_err(|failure| allocation_error(failure, bytes))? as Address;
    gpu.context.map.enter(address, size as u64, kind);
    Ok(address)
}

/// What all processes have left of the GPU's memory. An older driver does not say.
pub fn usable_bytes(gpu: &Gpu) -> Option<u64> {
    let mut usable = ze_device_usablemem_size_ext_properties_t::default();
    let next = ptr::from_mut(&mut usable).cast();
    let mut properties = ze_device_properties_t { pNext: next, ..Default::default() };
    // SAFETY: the device is alive, and both results have their tags.
    unsafe { gpu.api.zeDeviceGetProperties(gpu.handle, &mut properties) }.ok()?;
    Some(usable.currUsableMemSize).filter(|&bytes| bytes != 0)
}

pub fn allocation_error(failure: Failure, bytes: u64) -> Error {
    match failure.is_out_of_memory() || failure.code == ZE_RESULT_ERROR_UNSUPPORTED_SIZE {
        true => Error::OutOfMemory(bytes),
        false => failure.into(),
    }
}

/// The count of a GPU's memory that is spoken for. The driver backs memory only when it is used, and
/// would fail a launch in place of the allocation that was too much.
pub struct Budget {
    left: Arc<AtomicU64>,
}

/// A part of a [`Budget`], which goes back on drop.
pub struct Share {
    left: Arc<AtomicU64>,
    pub bytes: u64,
}

impl Budget {
    pub fn new(bytes: u64) -> Budget {
        Budget { left: Arc::new(bytes.into()) }
    }

    pub fn left(&self) -> u64 {
        self.left.load(Relaxed)
    }

    pub fn take(&self, bytes: u64) -> Result<Share> {
        let taken = self.left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(bytes));
        taken.map(|_| Share { left: self.left.clone(), bytes }).or(Err(Error::OutOfMemory(bytes)))
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.left.fetch_add(self.bytes, Relaxed);
    }
}

/// Memory of the back end's own. Its owner keeps it until the work that uses it has run.
pub struct Allocation {
    context: Arc<Context>,
    pub address: Address,
}

impl Allocation {
    pub fn new(gpu: &Gpu, bytes: usize, kind: MemoryKind) -> Result<Allocation> {
        let address = allocate(gpu, bytes as u64, kind)?;
        Ok(Allocation { context: gpu.context.clone(), address })
    }

    /// Cleared by the host, so that nothing waits for a busy device.
    pub fn zeroed(gpu: &Gpu, bytes: usize, kind: MemoryKind) -> Result<Allocation> {
        assert_ne!(kind, MemoryKind::Device);
        let allocation = Allocation::new(gpu, bytes, kind)?;
        // SAFETY: the host reaches these kinds of memory, and nothing else knows of it yet.
        unsafe { ptr::write_bytes(allocation.address as *mut u8, 0, bytes) };
        Ok(allocation)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: see the type.
        released(unsafe { self.context.free(self.address) });
    }
}
