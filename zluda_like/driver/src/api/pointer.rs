//! What is known about an address.

use std::sync::atomic::Ordering::Relaxed;

use anywarp_device::MemoryKind;

use super::prelude::*;
use crate::core::memory::{self, Allocation, Origin};
use crate::core::sharing::memory::Import;
use crate::core::virtual_memory;
use crate::edge::arguments::FromC;

/// An attribute's value, at the width that the caller has room for.
#[derive(Clone, Copy)]
enum Value {
    Narrow(u32),
    Wide(u64),
    /// The memory has no such thing.
    Absent,
    /// The caller's own value stays.
    Untouched,
}

impl Value {
    fn write(self, out: &Out<c_void>) -> Result {
        match self {
            Value::Narrow(value) => out.set_as(value),
            Value::Wide(value) => out.set_as(value),
            Value::Absent => out.set_as(0_u64),
            Value::Untouched => Ok(()),
        }
    }
}

/// For an address that is not ours, the value is the attribute's default.
fn describe_pointer(
    attribute: CUpointer_attribute,
    address: CUdeviceptr,
    found: Option<&Allocation>,
) -> Result<Value> {
    let wide = |of: fn(&Allocation) -> u64| Value::Wide(found.map_or(0, of));
    let narrow = |of: fn(&Allocation) -> u32| Value::Narrow(found.map_or(0, of));
    let address_if = |holds: bool| if holds { Value::Wide(address) } else { Value::Absent };
    let range = |of: fn((u64, u64)) -> u64| match found {
        Some(it) => {
            Value::Wide(of(virtual_memory::reservation(address).unwrap_or((it.base, it.bytes))))
        }
        None => Value::Untouched,
    };
    Ok(match attribute {
        CU_POINTER_ATTRIBUTE_CONTEXT => wide(|found| found.context.0 as u64),
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE => narrow(|found| match found.kind {
            MemoryKind::Host => CU_MEMORYTYPE_HOST.0,
            MemoryKind::Device | MemoryKind::Managed => CU_MEMORYTYPE_DEVICE.0,
        }),
        CU_POINTER_ATTRIBUTE_DEVICE_POINTER => address_if(found.is_some_and(Allocation::is_mapped)),
        CU_POINTER_ATTRIBUTE_HOST_POINTER => {
            address_if(found.is_none_or(|found| found.kind != MemoryKind::Device))
        }
        CU_POINTER_ATTRIBUTE_SYNC_MEMOPS => narrow(|found| found.sync_memops.load(Relaxed).into()),
        CU_POINTER_ATTRIBUTE_BUFFER_ID | CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID => wide(|it| it.id),
        CU_POINTER_ATTRIBUTE_IS_MANAGED => narrow(|it| (it.kind == MemoryKind::Managed).into()),
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL => {
            Value::Narrow(found.map_or(CU_DEVICE_INVALID, |found| found.gpu.ordinal) as u32)
        }
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR => range(|(start, _)| start),
        CU_POINTER_ATTRIBUTE_RANGE_SIZE => range(|(_, bytes)| bytes),
        CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR => wide(|found| found.base),
        CU_POINTER_ATTRIBUTE_MAPPING_SIZE => wide(|found| found.bytes),
        CU_POINTER_ATTRIBUTE_MAPPED => narrow(|_| 1),
        CU_POINTER_ATTRIBUTE_ACCESS_FLAGS => narrow(|found| match found.origin {
            Origin::Registered { flags, .. } if flags & CU_MEMHOSTREGISTER_READ_ONLY != 0 => {
                CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ.0
            }
            _ => CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE.0,
        }),
        CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE => wide(|found| match &found.origin {
            Origin::Pooled { pool, .. } | Origin::Imported(Import { pool: Some(pool), .. }) => {
                pool.handle.0 as u64
            }
            _ => 0,
        }),
        CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES => wide(|found| match &found.origin {
            Origin::Mapped { physical, .. } => physical.properties.requestedHandleTypes.0.into(),
            _ => 0,
        }),
        CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE => narrow(|found| {
            (found.shareable_memory().is_some() && found.gpu.shares_with_processes()).into()
        }),
        CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE
        | CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE => Value::Narrow(0),
        _ => return Err(INVALID_VALUE),
    })
}

impl Api {
    pub fn cuPointerGetAttribute(
        value: Out<c_void>,
        attribute: CUpointer_attribute,
        address: CUdeviceptr,
    ) -> Result {
        let found = memory::find(address).ok_or(INVALID_VALUE)?;
        match describe_pointer(attribute, address, Some(&found))? {
            Value::Absent => Err(INVALID_VALUE),
            known => known.write(&value),
        }
    }

    pub unsafe fn cuPointerGetAttributes(
        count: usize,
        attributes: Items<CUpointer_attribute>,
        values: Items<*mut c_void>,
        address: CUdeviceptr,
    ) -> Result {
        valid(count > 0)?;
        let found = memory::find(address);
        for (&attribute, &value) in attributes.first(count)?.iter().zip(values.first(count)?) {
            // SAFETY: each pointer has room for its attribute.
            let value = unsafe { Out::from_c(value) }?;
            describe_pointer(attribute, address, found.as_deref())?.write(&value)?;
        }
        Ok(())
    }

    pub fn cuPointerSetAttribute(
        value: Items<c_void>,
        attribute: CUpointer_attribute,
        address: CUdeviceptr,
    ) -> Result {
        valid(attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)?;
        let on = value.read_as::<u32>()? != 0;
        memory::find(address).ok_or(INVALID_VALUE)?.sync_memops.store(on, Relaxed);
        Ok(())
    }
}
