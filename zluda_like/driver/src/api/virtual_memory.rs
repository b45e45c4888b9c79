//! Virtual memory management.

use std::fs::File;
use std::os::fd::{BorrowedFd, IntoRawFd};

use super::location::{device_at, grants, location_of};
use super::prelude::*;
use crate::core::memory::{self, Origin};
use crate::core::sharing::memory::check_device;
use crate::core::virtual_memory::{self, GRANULARITY, Physical};

/// The device whose memory the properties ask for. The host's is charged to the first.
fn gpu_for(properties: &CUmemAllocationProp) -> Result<&'static Gpu> {
    valid(properties.r#type == CU_MEM_ALLOCATION_TYPE_PINNED)?;
    Gpu::get(device_at(&properties.location)?.max(0))
}

pub fn check_handle_type(kind: CUmemAllocationHandleType) -> Result {
    match kind {
        CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR => check_device(Gpu::get(0)?),
        CU_MEM_HANDLE_TYPE_NONE => Err(INVALID_VALUE),
        _ => unsupported("a shareable handle that is not a file descriptor"),
    }
}

pub fn give_descriptor(descriptor: &Out<c_void>, file: File) -> Result {
    descriptor.set_as(file.into_raw_fd())
}

/// The program keeps its descriptor, which it passes in the place of a pointer.
pub fn take_descriptor(descriptor: HostAddress) -> Result<File> {
    let descriptor = descriptor.0 as i32;
    valid(descriptor >= 0)?;
    // SAFETY: it is only duplicated, which fails if it is not open.
    let copy = unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned();
    copy.map(File::from).map_err(|_| OPERATING_SYSTEM)
}

fn check_size(bytes: u64) -> Result {
    valid(bytes > 0 && bytes.is_multiple_of(GRANULARITY))
}

fn physical(handle: CUmemGenericAllocationHandle) -> Result<Arc<Physical>> {
    Physical::get(handle as usize)
}

impl Api {
    pub fn cuMemGetAllocationGranularity(
        bytes: Out<usize>,
        _: &CUmemAllocationProp,
        option: CUmemAllocationGranularity_flags,
    ) -> Result {
        valid(option.name().is_some())?;
        bytes.set(GRANULARITY as usize)
    }

    pub fn cuMemAddressReserve(
        address: Out<CUdeviceptr>,
        bytes: u64,
        alignment: u64,
        hint: CUdeviceptr,
        flags: u64,
    ) -> Result {
        check_size(bytes)?;
        valid(flags == 0 && alignment.count_ones() <= 1 && hint.is_multiple_of(GRANULARITY))?;
        address.set(virtual_memory::reserve(bytes, alignment, hint)?)
    }

    pub fn cuMemAddressFree(address: CUdeviceptr, bytes: u64) -> Result {
        virtual_memory::unreserve(address, bytes)
    }

    pub fn cuMemCreate(
        handle: Out<CUmemGenericAllocationHandle>,
        bytes: u64,
        properties: &CUmemAllocationProp,
        flags: u64,
    ) -> Result {
        valid(flags == 0)?;
        check_size(bytes)?;
        if properties.requestedHandleTypes != CU_MEM_HANDLE_TYPE_NONE {
            check_handle_type(properties.requestedHandleTypes)?;
        }
        handle.set(Physical::new(gpu_for(properties)?, bytes, *properties)?.handle as u64)
    }

    pub fn cuMemRelease(handle: CUmemGenericAllocationHandle) -> Result {
        physical(handle)?.release()
    }

    pub fn cuMemMap(
        address: CUdeviceptr,
        bytes: u64,
        offset: u64,
        handle: CUmemGenericAllocationHandle,
        flags: u64,
    ) -> Result {
        valid(flags == 0 && address.is_multiple_of(GRANULARITY))?;
        check_size(bytes)?;
        ensure(offset == 0, NOT_SUPPORTED)?;
        virtual_memory::map(address, bytes, physical(handle)?)
    }

    pub fn cuMemUnmap(address: CUdeviceptr, bytes: u64) -> Result {
        // A failure stays with the context, which reports it at its next call.
        let ends = Context::current().and_then(|context| context.ends_of_users());
        virtual_memory::unmap(address, bytes, ends.unwrap_or_default())
    }

    pub fn cuMemSetAccess(
        address: CUdeviceptr,
        bytes: u64,
        list: Items<CUmemAccessDesc>,
        count: usize,
    ) -> Result {
        valid(count > 0)?;
        let mut list = grants(list.first(count)?)?.into_iter();
        list.try_for_each(|(device, access)| virtual_memory::grant(address, bytes, device, access))
    }

    pub fn cuMemGetAccess(access: Out<u64>, location: &CUmemLocation, at: CUdeviceptr) -> Result {
        let Origin::Mapped { grants, .. } = &memory::find(at).ok_or(INVALID_VALUE)?.origin else {
            return Err(INVALID_VALUE);
        };
        access.set(grants.lock().get(&device_at(location)?).map_or(0, |granted| granted.0.into()))
    }

    pub fn cuMemGetAllocationPropertiesFromHandle(
        properties: Out<CUmemAllocationProp>,
        handle: CUmemGenericAllocationHandle,
    ) -> Result {
        properties.set(physical(handle)?.properties)
    }

    pub fn cuMemRetainAllocationHandle(
        handle: Out<CUmemGenericAllocationHandle>,
        at: HostAddress,
    ) -> Result {
        let Origin::Mapped { physical, .. } = &memory::find(at.0).ok_or(INVALID_VALUE)?.origin
        else {
            return Err(INVALID_VALUE);
        };
        physical.retain();
        handle.set(physical.handle as u64)
    }

    pub fn cuMemExportToShareableHandle(
        descriptor: Out<c_void>,
        handle: CUmemGenericAllocationHandle,
        kind: CUmemAllocationHandleType,
        flags: u64,
    ) -> Result {
        let physical = physical(handle)?;
        valid(flags == 0 && kind == physical.properties.requestedHandleTypes)?;
        check_handle_type(kind)?;
        give_descriptor(&descriptor, physical.file()?)
    }

    pub fn cuMemImportFromShareableHandle(
        handle: Out<CUmemGenericAllocationHandle>,
        descriptor: HostAddress,
        kind: CUmemAllocationHandleType,
    ) -> Result {
        check_handle_type(kind)?;
        let file = take_descriptor(descriptor)?;
        let properties = CUmemAllocationProp {
            r#type: CU_MEM_ALLOCATION_TYPE_PINNED,
            requestedHandleTypes: kind,
            location: location_of(Context::bound().map_or(0, |context| context.gpu.ordinal)),
            ..Default::default()
        };
        handle.set(Physical::import(gpu_for(&properties)?, file, properties)?.handle as u64)
    }
}
