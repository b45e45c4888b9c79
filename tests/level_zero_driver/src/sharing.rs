//! Memory that other devices and other processes reach. An importer opens the exporter's arena
//! through `/proc`.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::{array, process};

use level_zero_sys::*;
use parking_lot::Mutex;

use crate::memory::{self, ARENA, ARENA_FILE, Block, PAGE};
use crate::{Answer, device, handles, require};

static EXPORTED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
static IMPORTED: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// The process, its arena's descriptor, and the allocation's offset and size.
fn fields(handle: ze_ipc_mem_handle_t) -> [usize; 4] {
    array::from_fn(|at| usize::from_le_bytes(array::from_fn(|it| handle.data[8 * at + it] as u8)))
}

pub fn is_shared(start: usize) -> bool {
    EXPORTED.lock().contains(&start) || IMPORTED.lock().contains(&start)
}

/// Cards of one model are linked, as over PCIe: without atomics.
pub unsafe fn zeDeviceGetP2PProperties(
    device: ze_device_handle_t,
    peer: ze_device_handle_t,
    out: *mut ze_device_p2p_properties_t,
) -> Answer {
    let are_linked = device::are_linked(device, peer)?;
    // SAFETY: by the caller.
    unsafe { (*out).flags = if are_linked { ZE_DEVICE_P2P_PROPERTY_FLAG_ACCESS } else { 0 } };
    Ok(())
}

pub unsafe fn zeMemGetIpcHandle(
    _: ze_context_handle_t,
    pointer: *const c_void,
    out: *mut ze_ipc_mem_handle_t,
) -> Answer {
    let start = pointer as usize;
    let block = memory::on_device_at(start)?;
    require(!is_shared(start), "memory is exported twice")?;
    let (process, descriptor) = (process::id() as usize, ARENA_FILE.as_raw_fd() as usize);
    let mut bytes =
        [process, descriptor, start - *ARENA, block.bytes].map(usize::to_le_bytes).concat();
    bytes.resize(64, 0);
    EXPORTED.lock().insert(start);
    // SAFETY: by the caller.
    unsafe { (*out).data = array::from_fn(|at| bytes[at] as _) };
    Ok(())
}

pub fn zeMemPutIpcHandle(_: ze_context_handle_t, handle: ze_ipc_mem_handle_t) -> Answer {
    require(EXPORTED.lock().remove(&(*ARENA + fields(handle)[2])), "the handle is stale")
}

pub unsafe fn zeMemOpenIpcHandle(
    context: ze_context_handle_t,
    device: ze_device_handle_t,
    handle: ze_ipc_mem_handle_t,
    _: ze_ipc_memory_flags_t,
    out: *mut *mut c_void,
) -> Answer {
    let [process, descriptor, offset, bytes] = fields(handle);
    let file =
        File::options().read(true).write(true).open(format!("/proc/{process}/fd/{descriptor}"));
    let file = file.or(Err(ZE_RESULT_ERROR_INVALID_ARGUMENT))?;
    let start = memory::take_addresses(bytes, PAGE)?;
    let block = Block::new(handles::get(context.0)?, bytes, Some(device));
    memory::replace_pages(start, bytes, Some((&file, offset, block)));
    IMPORTED.lock().push(start);
    // SAFETY: by the caller.
    unsafe { *out = start as *mut c_void };
    Ok(())
}

pub fn zeMemCloseIpcHandle(_: ze_context_handle_t, pointer: *const c_void) -> Answer {
    let start = pointer as usize;
    let was_open = IMPORTED.lock().extract_if(.., |it| *it == start).count() == 1;
    require(was_open, "what is closed was not opened")?;
    memory::replace_pages(start, memory::on_device_at(start)?.bytes, None);
    Ok(())
}
