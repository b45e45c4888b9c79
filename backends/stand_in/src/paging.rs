//! Virtual memory, which pools and graphs need too.

use std::fs::File;

use anywarp_device::{Address, Error, Pager, Pages, Result};
use cuda_driver_sys::*;

use crate::gpu::{Context, Gpu, ask, call};

struct Physical(Context, CUmemGenericAllocationHandle);

fn location() -> CUmemLocation {
    CUmemLocation { r#type: CU_MEM_LOCATION_TYPE_DEVICE, ..Default::default() }
}

impl Pager for Gpu {
    fn reserve(&self, bytes: u64, hint: Address) -> Result<Address> {
        // SAFETY: it only gives its result.
        unsafe { ask!(self.context, cuMemAddressReserve(bytes as usize, 0, hint, 0)) }
    }

    unsafe fn unreserve(&self, start: Address, bytes: u64) -> Result<()> {
        // SAFETY: by the caller.
        unsafe { call!(self.context, cuMemAddressFree(start, bytes as usize)) }
    }

    fn create_pages(&self, bytes: u64, _is_shareable: bool) -> Result<Box<dyn Pages>> {
        let (r#type, location) = (CU_MEM_ALLOCATION_TYPE_PINNED, location());
        let properties = CUmemAllocationProp { r#type, location, ..Default::default() };
        // SAFETY: the properties live through the call.
        let handle = unsafe { ask!(self.context, cuMemCreate(bytes as usize, &properties, 0)) };
        Ok(Box::new(Physical(self.context, handle.map_err(|_| Error::OutOfMemory(bytes))?)))
    }

    fn import_pages(&self, _file: File, _bytes: u64) -> Result<Box<dyn Pages>> {
        Err(Error::Unsupported("the stand-in shares no memory between processes".into()))
    }
}

impl Pages for Physical {
    fn file(&self) -> Option<&File> {
        None
    }

    unsafe fn map(&self, start: Address, bytes: u64, is_writable: bool) -> Result<()> {
        let flags = match is_writable {
            true => CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
            false => CU_MEM_ACCESS_FLAGS_PROT_READ,
        };
        let access = CUmemAccessDesc { location: location(), flags };
        // SAFETY: by the caller.
        unsafe {
            call!(self.0, cuMemMap(start, bytes as usize, 0, self.1, 0))?;
            call!(self.0, cuMemSetAccess(start, bytes as usize, &access, 1))
        }
    }

    unsafe fn unmap(&self, start: Address, bytes: u64) -> Result<()> {
        // SAFETY: by the caller.
        unsafe { call!(self.0, cuMemUnmap(start, bytes as usize)) }
    }
}

impl Drop for Physical {
    fn drop(&mut self) {
        // SAFETY: it is mapped nowhere.
        _ = unsafe { call!(self.0, cuMemRelease(self.1)) };
    }
}
