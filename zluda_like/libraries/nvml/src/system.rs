//! Versions, and finding devices.

use std::ffi::{CStr, c_char, c_int, c_uint};

use crate::census::parse_pci;
use crate::edge::{Error, Items, Out, Result, functions, write_whole};
use crate::session::{Handle, census};
use crate::{DRIVER_VERSION, Gpu};

fn find(is_wanted: impl Fn(&Gpu) -> bool) -> Result<Handle> {
    census()?.gpus.iter().find(|gpu| is_wanted(gpu)).map(|gpu| Handle(gpu)).ok_or(Error::NotFound)
}

functions! {
    fn nvmlSystemGetDriverVersion (text: *mut c_char => Items<c_char>, capacity: c_uint => usize) {
        write_whole(text, capacity, DRIVER_VERSION)
    }

    #[always]
    fn nvmlSystemGetNVMLVersion (text: *mut c_char => Items<c_char>, capacity: c_uint => usize) {
        write_whole(text, capacity, &format!("13.{DRIVER_VERSION}"))
    }

    fn nvmlSystemGetCudaDriverVersion | nvmlSystemGetCudaDriverVersion_v2 (
        version: *mut c_int => Out<c_int>,
    ) {
        version.set(census()?.cuda_version)
    }

    fn nvmlSystemGetProcessName (
        process: c_uint => c_uint,
        name: *mut c_char => Items<c_char>,
        capacity: c_uint => usize,
    ) {
        let words = std::fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default();
        let program = CStr::from_bytes_until_nul(&words).map_err(|_| Error::NotFound)?;
        name.write_text(capacity, &program.to_string_lossy()).map(drop)
    }

    // Units are NVIDIA's external enclosures.
    fn nvmlUnitGetCount (count: *mut c_uint => Out<c_uint>) { count.set(0) }

    fn nvmlDeviceGetCount | nvmlDeviceGetCount_v2 (count: *mut c_uint => Out<c_uint>) {
        count.set(census()?.gpus.len() as c_uint)
    }

    fn nvmlDeviceGetHandleByIndex | nvmlDeviceGetHandleByIndex_v2 (
        index: c_uint => usize,
        handle: *mut Handle => Out<Handle>,
    ) {
        handle.set(Handle(census()?.gpus.get(index).ok_or(Error::InvalidArgument)?))
    }

    fn nvmlDeviceGetHandleByUUID (uuid: *const c_char => &CStr, handle: *mut Handle => Out<Handle>) {
        handle.set(find(|gpu| gpu.has_uuid(&uuid.to_string_lossy()))?)
    }

    fn nvmlDeviceGetHandleByPciBusId | nvmlDeviceGetHandleByPciBusId_v2 (
        address: *const c_char => &CStr,
        handle: *mut Handle => Out<Handle>,
    ) {
        let pci = parse_pci(&address.to_string_lossy()).ok_or(Error::InvalidArgument)?;
        handle.set(find(|gpu| gpu.pci == pci)?)
    }
}
