//! Virtual memory. Reservations are parts of the arena, and physical memory is a file.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::fs::File;
use std::os::fd::{FromRawFd, IntoRawFd};
use std::sync::Arc;

use level_zero_sys::*;
use parking_lot::Mutex;

use crate::memory::{self, Block};
use crate::{Answer, handles, require};

const PAGE: usize = 2 << 20;

/// Both go by the start of a range, and hold its size.
static RESERVED: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());
static MAPPED: Mutex<BTreeMap<usize, (usize, Arc<Physical>)>> = Mutex::new(BTreeMap::new());

struct Physical {
    file: File,
    owner: ze_device_handle_t,
    is_exportable: bool,
}

fn require_pages(start: usize, bytes: usize) -> Answer {
    require((start | bytes).is_multiple_of(PAGE), "a range is not of whole pages")
}

fn is_vacant(start: usize, bytes: usize) -> bool {
    let mapped = MAPPED.lock();
    mapped.range(..start + bytes).next_back().is_none_or(|(at, (size, _))| at + size <= start)
}

/// It never takes the hint.
pub unsafe fn zeVirtualMemReserve(
    _: ze_context_handle_t,
    hint: *const c_void,
    bytes: usize,
    out: *mut *mut c_void,
) -> Answer {
    require_pages(hint as usize, bytes)?;
    let start = memory::take_addresses(bytes, PAGE)?;
    RESERVED.lock().insert(start, bytes);
    // SAFETY: by the caller.
    unsafe { *out = start as *mut c_void };
    Ok(())
}

pub fn zeVirtualMemFree(_: ze_context_handle_t, start: *const c_void, bytes: usize) -> Answer {
    let is_whole = RESERVED.lock().remove(&(start as usize)) == Some(bytes);
    require(is_whole && is_vacant(start as usize, bytes), "what is freed is no empty reservation")
}

pub unsafe fn zePhysicalMemCreate(
    _: ze_context_handle_t,
    owner: ze_device_handle_t,
    description: *mut ze_physical_mem_desc_t,
    out: *mut ze_physical_mem_handle_t,
) -> Answer {
    // SAFETY: by the caller. An extension begins with its tag, and an imported descriptor is ours.
    unsafe {
        let ze_physical_mem_desc_t { size, pNext: next, .. } = *description;
        require_pages(0, size)?;
        let tag = next.cast::<ze_structure_type_t>().as_ref().copied();
        let file = match tag {
            Some(ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD) => {
                File::from_raw_fd((*next.cast::<ze_external_memory_import_fd_t>()).fd)
            }
            _ => memory::memory_file(size)?,
        };
        let is_exportable = tag == Some(ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_DESC);
        *out = ze_physical_mem_handle_t(handles::add(Physical { file, owner, is_exportable }));
    }
    Ok(())
}

/// It answers only the question for a descriptor.
pub unsafe fn zePhysicalMemGetProperties(
    _: ze_context_handle_t,
    physical: ze_physical_mem_handle_t,
    out: *mut ze_physical_mem_properties_t,
) -> Answer {
    let physical = handles::get::<Physical>(physical.0)?;
    // SAFETY: by the caller.
    let exported = unsafe { &mut *(*out).pNext.cast::<ze_external_memory_export_fd_t>() };
    let is_asked = exported.stype == ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD;
    require(is_asked && physical.is_exportable, "the memory was not made to be exported")?;
    exported.fd = physical.file.try_clone().expect("a free descriptor").into_raw_fd();
    Ok(())
}

pub fn zePhysicalMemDestroy(_: ze_context_handle_t, physical: ze_physical_mem_handle_t) -> Answer {
    handles::remove::<Physical>(physical.0)
}

pub fn zeVirtualMemMap(
    _: ze_context_handle_t,
    start: *const c_void,
    bytes: usize,
    physical: ze_physical_mem_handle_t,
    offset: usize,
    _: ze_memory_access_attribute_t,
) -> Answer {
    let (start, physical) = (start as usize, handles::get::<Physical>(physical.0)?);
    require_pages(start, bytes)?;
    let end = RESERVED.lock().range(..=start).next_back().map_or(0, |(at, size)| at + size);
    let fits = offset == 0 && start + bytes <= end && is_vacant(start, bytes);
    require(fits, "a mapping leaves its reservation, or meets another")?;
    MAPPED.lock().insert(start, (bytes, physical));
    Ok(())
}

/// Only now does a mapping take effect.
pub fn zeContextMakeMemoryResident(
    context: ze_context_handle_t,
    device: ze_device_handle_t,
    start: *mut c_void,
    bytes: usize,
) -> Answer {
    let start = start as usize;
    if let Some((bytes, physical)) = MAPPED.lock().get(&start)
        && !memory::is_allocated(start, 1)
    {
        let block = Block::new(handles::get(context.0)?, *bytes, Some(physical.owner));
        memory::replace_pages(start, *bytes, Some((&physical.file, 0, block)));
    }
    memory::make_resident(device, start, bytes)
}

pub fn zeVirtualMemUnmap(_: ze_context_handle_t, start: *const c_void, bytes: usize) -> Answer {
    let mapping = MAPPED.lock().remove(&(start as usize));
    require(mapping.is_some_and(|(size, _)| size == bytes), "what is unmapped is no mapping")?;
    memory::replace_pages(start as usize, bytes, None);
    Ok(())
}
