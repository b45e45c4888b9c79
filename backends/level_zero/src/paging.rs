//! Virtual memory.

use std::ffi::c_void;
use std::fs::File;
use std::os::fd::{FromRawFd, IntoRawFd};
use std::ptr;
use std::sync::Arc;

use anywarp_device::{Address, Error, Pager, Pages, Result};
use level_zero_sys::*;

use crate::api::{output, released};
use crate::gpu::{Gpu, LevelZeroDevice};
use crate::memory::{Share, allocation_error};
use crate::sharing::Origin;

const DESCRIPTOR: ze_external_memory_type_flags_t = ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF;

struct Physical {
    gpu: Arc<Gpu>,
    handle: ze_physical_mem_handle_t,
    file: Option<File>,
    /// Another process's pages have none.
    share: Option<Share>,
}

impl Physical {
    fn new<T>(gpu: &Arc<Gpu>, bytes: u64, extension: Option<&T>) -> Result<Physical> {
        let mut description = ze_physical_mem_desc_t {
            pNext: extension.map_or(ptr::null(), ptr::from_ref).cast(),
            size: bytes as usize,
            ..Default::default()
        };
        // SAFETY: the handles are alive, and so is the extension.
        let handle = output(|it| unsafe {
            gpu.api.zePhysicalMemCreate(gpu.context.handle, gpu.handle, &mut description, it)
        })
        .map_err(|failure| allocation_error(failure, bytes))?;
        Ok(Physical { gpu: gpu.clone(), handle, file: None, share: None })
    }

    /// Call it once: the driver gives the same descriptor each time, and leaves it to us to close.
    fn export(&self) -> Result<File> {
        let mut exported =
            ze_external_memory_export_fd_t { flags: DESCRIPTOR, ..Default::default() };
        let next = ptr::from_mut(&mut exported).cast();
        let mut properties = ze_physical_mem_properties_t { pNext: next, ..Default::default() };
        let Gpu { api, ref context, .. } = *self.gpu;
        // SAFETY: the handles are alive, both results have their tags, and the descriptor is ours.
        unsafe {
            (api.zePhysicalMemGetProperties(context.handle, self.handle, &mut properties))
                .map(|()| File::from_raw_fd(exported.fd))
        }
        .map_err(|failure| {
            Error::Unsupported(format!(
                "cannot share virtual memory: {failure}. Install a current Level Zero loader"
            ))
        })
    }
}

impl Pager for LevelZeroDevice {
    fn reserve(&self, bytes: u64, hint: Address) -> Result<Address> {
        let (api, context, hint) = (self.0.api, self.0.context.handle, hint as *const c_void);
        // SAFETY: the context is alive.
        output(|it| unsafe { api.zeVirtualMemReserve(context, hint, bytes as usize, it) })
            .map(|start| start as Address)
            .map_err(|failure| allocation_error(failure, bytes))
    }

    unsafe fn unreserve(&self, start: Address, bytes: u64) -> Result<()> {
        let (api, context, start) = (self.0.api, self.0.context.handle, start as *const c_void);
        // SAFETY: by the caller.
        Ok(unsafe { api.zeVirtualMemFree(context, start, bytes as usize) }?)
    }

    fn create_pages(&self, bytes: u64, is_shareable: bool) -> Result<Box<dyn Pages>> {
        let export = ze_external_memory_export_desc_t { flags: DESCRIPTOR, ..Default::default() };
        let share = self.0.budget.take(bytes)?;
        let mut physical = Physical::new(&self.0, bytes, is_shareable.then_some(&export))?;
        physical.share = Some(share);
        physical.file = is_shareable.then(|| physical.export()).transpose()?;
        Ok(Box::new(physical))
    }

    fn import_pages(&self, file: File, bytes: u64) -> Result<Box<dyn Pages>> {
        // The driver closes the descriptor that it is given.
        let fd = (file.try_clone().map(File::into_raw_fd))
            .map_err(|cause| Error::Limit(format!("cannot open one more file: {cause}")))?;
        let import = ze_external_memory_import_fd_t { flags: DESCRIPTOR, fd, ..Default::default() };
        let mut physical = Physical::new(&self.0, bytes, Some(&import))?;
        physical.file = Some(file);
        Ok(Box::new(physical))
    }
}

impl Pages for Physical {
    fn file(&self) -> Option<&File> {
        self.file.as_ref()
    }

    unsafe fn map(&self, start: Address, bytes: u64, is_writable: bool) -> Result<()> {
        let Gpu { api, ref context, handle: device, .. } = *self.gpu;
        let (at, size) = (start as *mut c_void, bytes as usize);
        let access = match is_writable {
            true => ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE,
            false => ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY,
        };
        // SAFETY: by the caller.
        unsafe { api.zeVirtualMemMap(context.handle, at, size, self.handle, 0, access) }?;
        // The kernels' flags for indirect access speak only of allocations.
        (self.gpu.make_resident(device, start, bytes))
            .and_then(|()| self.gpu.enter(start, bytes, Origin::Mapped))
            // SAFETY: it was mapped just now.
            .inspect_err(|_| drop(unsafe { self.unmap(start, bytes) }))
    }

    unsafe fn unmap(&self, start: Address, bytes: u64) -> Result<()> {
        self.gpu.strike(start);
        let (api, context, start) = (self.gpu.api, self.gpu.context.handle, start as *const c_void);
        // SAFETY: by the caller.
        Ok(unsafe { api.zeVirtualMemUnmap(context, start, bytes as usize) }?)
    }
}

impl Drop for Physical {
    fn drop(&mut self) {
        // SAFETY: it is mapped nowhere.
        released(unsafe {
            self.gpu.api.zePhysicalMemDestroy(self.gpu.context.handle, self.handle)
        });
    }
}
