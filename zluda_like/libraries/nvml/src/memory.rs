//! How much of a device's memory is free now, and who uses the rest.

use std::ffi::c_uint;

use anywarp_edge::private::Memory;

use crate::driver::Driver;
use crate::edge::{Error, Items, Out, Result, functions, version_of};
use crate::session::Handle;
use crate::{Census, Gpu};

#[repr(C)]
struct Sizes {
    total: u64,
    free: u64,
    used: u64,
}

#[repr(C)]
struct SizesV2 {
    version: u32,
    total: u64,
    reserved: u64,
    free: u64,
    used: u64,
}

#[repr(C)]
struct Process {
    id: u32,
    used_bytes: u64,
}

#[repr(C)]
struct ProcessV2 {
    process: Process,
    /// All ones without MIG.
    instances: [u32; 2],
}

/// As this process sees it, if that has started CUDA and sees the device.
fn own_view(gpu: &Gpu) -> Option<Memory> {
    let driver = Driver::loaded()?;
    driver.memory(driver.devices().find(|&it| driver.uuid(it).as_ref() == Some(&gpu.uuid))?)
}

/// What `cuMemGetInfo` gives, or would.
fn sizes(gpu: &Gpu) -> Result<Sizes> {
    let fresh = || Census::take_apart()?.named(&gpu.uuid)?.free_bytes;
    let free = own_view(gpu).map(|it| it.free_bytes).or_else(fresh).ok_or(Error::NotSupported)?;
    Ok(Sizes { total: gpu.total_bytes, free, used: gpu.total_bytes.saturating_sub(free) })
}

/// Other processes cannot be seen, as those of another container cannot on NVIDIA's hardware. To
/// refuse would not do: PyTorch asserts that this succeeds whenever it runs out of memory.
fn list<T>(gpu: &Gpu, count: &mut c_uint, items: Items<T>, wrap: fn(Process) -> T) -> Result {
    let used_bytes = own_view(gpu).map(|it| it.held_bytes).filter(|&bytes| bytes > 0);
    let this = used_bytes.map(|used_bytes| Process { id: std::process::id(), used_bytes });
    let capacity = std::mem::replace(count, this.is_some().into());
    if capacity < *count { Err(Error::InsufficientSize) } else { items.fill(this.map(wrap)) }
}

functions! {
    fn nvmlDeviceGetMemoryInfo (gpu: Handle => &Gpu, out: *mut Sizes => Out<Sizes>) {
        out.set(sizes(gpu)?)
    }

    fn nvmlDeviceGetMemoryInfo_v2 (gpu: Handle => &Gpu, out: *mut SizesV2 => &mut SizesV2) {
        if out.version != version_of::<SizesV2>(2) {
            return Err(Error::FunctionNotFound);
        }
        let Sizes { total, free, used } = sizes(gpu)?;
        *out = SizesV2 { version: out.version, total, reserved: 0, free, used };
        Ok(())
    }

    fn nvmlDeviceGetComputeRunningProcesses (
        gpu: Handle => &Gpu,
        count: *mut c_uint => &mut c_uint,
        items: *mut Process => Items<Process>,
    ) {
        list(gpu, count, items, |process| process)
    }

    fn nvmlDeviceGetComputeRunningProcesses_v2 | nvmlDeviceGetComputeRunningProcesses_v3 (
        gpu: Handle => &Gpu,
        count: *mut c_uint => &mut c_uint,
        items: *mut ProcessV2 => Items<ProcessV2>,
    ) {
        list(gpu, count, items, |process| ProcessV2 { process, instances: [u32::MAX; 2] })
    }
}
