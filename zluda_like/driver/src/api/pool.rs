//! Allocation in stream order, and its pools.

use anywarp_device::MemoryKind;

use super::location::{device_at, grants, location_of};
use super::prelude::*;
use super::virtual_memory::check_handle_type;
use crate::core::graph::capture;
use crate::core::memory::{self, Origin};
use crate::core::pool::{self, Pool, Sharing};
use crate::core::sharing::memory::{self as shared, Import};

/// The device that holds the pools for a location and type, and their kind of memory.
fn home(location: &CUmemLocation, of: CUmemAllocationType) -> Result<(&'static Gpu, MemoryKind)> {
    let device = match (of, location.r#type) {
        (CU_MEM_ALLOCATION_TYPE_MANAGED, CU_MEM_LOCATION_TYPE_NONE) => CU_DEVICE_CPU,
        _ => device_at(location).map_err(|_| INVALID_VALUE)?,
    };
    let kind = match (of, device) {
        (CU_MEM_ALLOCATION_TYPE_MANAGED, _) => MemoryKind::Managed,
        (CU_MEM_ALLOCATION_TYPE_PINNED, CU_DEVICE_CPU) => MemoryKind::Host,
        (CU_MEM_ALLOCATION_TYPE_PINNED, _) => MemoryKind::Device,
        _ => return Err(INVALID_VALUE),
    };
    Ok((Gpu::get(device.max(0))?, kind))
}

/// The location that always reaches a pool's memory.
fn owner(pool: &Pool) -> CUdevice {
    if pool.kind() == MemoryKind::Host { CU_DEVICE_CPU } else { pool.gpu.ordinal }
}

impl Api {
    pub fn cuMemAllocAsync(address: Out<CUdeviceptr>, bytes: u64, stream: Arc<Stream>) -> Result {
        let pool = stream.context.gpu.current_pool(MemoryKind::Device);
        Api::cuMemAllocFromPoolAsync(address, bytes, pool, stream)
    }

    pub fn cuMemAllocFromPoolAsync(
        address: Out<CUdeviceptr>,
        bytes: u64,
        pool: Arc<Pool>,
        stream: Arc<Stream>,
    ) -> Result {
        valid(!matches!(pool.sharing, Sharing::Imported(_)))?;
        if bytes == 0 {
            return address.set(0);
        }
        let Some(position) = stream.capture_position() else {
            stream.join_implicitly()?;
            capture::forbid_unsafe_call()?;
            return address.set(pool.allocate(bytes, &stream)?);
        };
        if pool.kind() != MemoryKind::Device {
            return unsupported("a captured allocation of host or managed memory");
        }
        let properties = CUmemPoolProps {
            allocType: CU_MEM_ALLOCATION_TYPE_PINNED,
            location: location_of(pool.gpu.ordinal),
            ..Default::default()
        };
        let owned =
            position.capture.graph.allocate(&position.nodes, pool.gpu, bytes, properties)?;
        address.set(owned.address)?;
        stream.enqueue(Operation::Allocate(owned))
    }

    pub fn cuMemFreeAsync(address: CUdeviceptr, stream: Arc<Stream>) -> Result {
        if address == 0 {
            return Ok(());
        }
        match (&memory::starting_at(address)?.origin, stream.is_capturing()) {
            (Origin::Graph { .. }, _) => stream.enqueue(Operation::Free(address)),
            (Origin::Pooled { .. }, false) => {
                stream.join_implicitly()?;
                pool::free(address, Some(&stream))
            }
            (Origin::Allocated(_) | Origin::Imported(Import { pool: Some(_), .. }), false) => {
                stream.join_implicitly()?;
                let allocation = memory::remove(address)?;
                stream.then(move || drop(allocation))
            }
            _ => Err(INVALID_VALUE),
        }
    }

    pub fn cuDeviceGetDefaultMemPool(pool: Out<CUmemoryPool>, gpu: &'static Gpu) -> Result {
        pool.set(gpu.default_pool(MemoryKind::Device).handle)
    }

    pub fn cuDeviceGetMemPool(pool: Out<CUmemoryPool>, gpu: &'static Gpu) -> Result {
        pool.set(gpu.current_pool(MemoryKind::Device).handle)
    }

    pub fn cuDeviceSetMemPool(device: CUdevice, pool: Arc<Pool>) -> Result {
        valid(device >= 0)?;
        Api::cuMemSetMemPool(&mut location_of(device), CU_MEM_ALLOCATION_TYPE_PINNED, pool)
    }

    pub fn cuMemGetDefaultMemPool(
        pool: Out<CUmemoryPool>,
        location: &mut CUmemLocation,
        of: CUmemAllocationType,
    ) -> Result {
        let (gpu, kind) = home(location, of)?;
        pool.set(gpu.default_pool(kind).handle)
    }

    pub fn cuMemGetMemPool(
        pool: Out<CUmemoryPool>,
        location: &mut CUmemLocation,
        of: CUmemAllocationType,
    ) -> Result {
        let (gpu, kind) = home(location, of)?;
        pool.set(gpu.current_pool(kind).handle)
    }

    pub fn cuMemSetMemPool(
        location: &mut CUmemLocation,
        of: CUmemAllocationType,
        pool: Arc<Pool>,
    ) -> Result {
        let (gpu, kind) = home(location, of)?;
        valid(pool.gpu.ordinal == gpu.ordinal && pool.kind() == kind)?;
        gpu.choose_pool(pool);
        Ok(())
    }

    pub fn cuMemPoolCreate(pool: Out<CUmemoryPool>, properties: &CUmemPoolProps) -> Result {
        let (gpu, kind) = home(&properties.location, properties.allocType)?;
        let sharing = match properties.handleTypes {
            CU_MEM_HANDLE_TYPE_NONE => Sharing::Private,
            wanted => {
                check_handle_type(wanted)?;
                shared::check_device(gpu).map(|()| Sharing::Exportable)?
            }
        };
        pool.set(Pool::create(gpu, kind, properties.maxSize as u64, sharing).handle)
    }

    pub fn cuMemPoolDestroy(pool: Arc<Pool>) -> Result {
        valid(!pool.is_default())?;
        pool.destroy()
    }

    pub fn cuMemPoolTrimTo(pool: Arc<Pool>, bytes: u64) -> Result {
        pool.trim_to(bytes);
        pool.gpu.device.release_spare_memory();
        Ok(())
    }

    pub fn cuMemPoolGetAttribute(
        pool: Arc<Pool>,
        attribute: CUmemPool_attribute,
        value: Out<c_void>,
    ) -> Result {
        let state = pool.state.lock();
        value.set_as(match attribute {
            CUmemPool_attribute(switch @ 1..=3) => {
                return value.set_as(i32::from(state.reuse[switch as usize - 1]));
            }
            CU_MEMPOOL_ATTR_RELEASE_THRESHOLD => state.release_threshold,
            CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT => state.store.reserved.current,
            CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH => state.store.reserved.high,
            CU_MEMPOOL_ATTR_USED_MEM_CURRENT => state.used.current,
            CU_MEMPOOL_ATTR_USED_MEM_HIGH => state.used.high,
            _ => return Err(INVALID_VALUE),
        })
    }

    pub fn cuMemPoolSetAttribute(
        pool: Arc<Pool>,
        attribute: CUmemPool_attribute,
        value: Items<c_void>,
    ) -> Result {
        let mut state = pool.state.lock();
        match attribute {
            CUmemPool_attribute(switch @ 1..=3) => {
                state.reuse[switch as usize - 1] = value.read_as::<i32>()? != 0;
            }
            CU_MEMPOOL_ATTR_RELEASE_THRESHOLD => state.release_threshold = value.read_as()?,
            CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH => {
                state.store.reserved.reset_high(value.read_as()?)?
            }
            CU_MEMPOOL_ATTR_USED_MEM_HIGH => state.used.reset_high(value.read_as()?)?,
            _ => return Err(INVALID_VALUE),
        }
        Ok(())
    }

    pub fn cuMemPoolSetAccess(
        pool: Arc<Pool>,
        list: Items<CUmemAccessDesc>,
        count: usize,
    ) -> Result {
        for (device, access) in grants(list.first(count)?)? {
            if device == owner(&pool) {
                ensure(access == CU_MEM_ACCESS_FLAGS_PROT_READWRITE, INVALID_DEVICE)?;
            } else if pool.kind() == MemoryKind::Device {
                let guest = Gpu::get(device)?;
                ensure(guest.can_access(pool.gpu), INVALID_DEVICE)?;
                pool.gpu.admit(guest)?;
            }
            pool.state.lock().access.insert(device, access);
        }
        Ok(())
    }

    pub fn cuMemPoolGetAccess(
        access: Out<CUmemAccess_flags>,
        pool: Arc<Pool>,
        location: &mut CUmemLocation,
    ) -> Result {
        access.set(match device_at(location)? {
            device if device == owner(&pool) => CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
            device => pool.state.lock().access.get(&device).copied().unwrap_or_default(),
        })
    }
}
