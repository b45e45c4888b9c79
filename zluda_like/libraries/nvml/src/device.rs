//! What a device is, and how it is connected.

use std::ffi::{c_char, c_int, c_uint};

use anywarp_edge::Failure;

use crate::Gpu;
use crate::edge::{Error, Items, Out, functions, write_whole};
use crate::session::Handle;

/// All that the first two versions of `nvmlDeviceGetPciInfo` may write.
#[repr(C)]
struct Pci {
    short_address: [u8; 16],
    place: [u32; 3],
    /// Of the chip and of the board. They are zero, as the address is not a real one.
    ids: [u32; 2],
}

#[repr(C)]
struct PciV3 {
    older: Pci,
    address: [u8; 32],
}

fn padded<const BYTES: usize>(text: &str) -> [u8; BYTES] {
    std::array::from_fn(|at| text.as_bytes().get(at).copied().unwrap_or(0))
}

fn pci(gpu: &Gpu) -> Pci {
    Pci { short_address: padded(&gpu.bus_id()[4..]), place: gpu.pci, ids: [0; 2] }
}

functions! {
    fn nvmlDeviceGetName (
        gpu: Handle => &Gpu,
        text: *mut c_char => Items<c_char>,
        capacity: c_uint => usize,
    ) {
        write_whole(text, capacity, &gpu.name)
    }

    fn nvmlDeviceGetUUID (
        gpu: Handle => &Gpu,
        text: *mut c_char => Items<c_char>,
        capacity: c_uint => usize,
    ) {
        write_whole(text, capacity, &gpu.uuid)
    }

    fn nvmlDeviceGetIndex (gpu: Handle => &Gpu, index: *mut c_uint => Out<c_uint>) {
        index.set(gpu.index)
    }

    fn nvmlDeviceGetCudaComputeCapability (
        gpu: Handle => &Gpu,
        major: *mut c_int => Out<c_int>,
        minor: *mut c_int => Out<c_int>,
    ) {
        major.set(gpu.capability[0]).and(minor.set(gpu.capability[1]))
    }

    fn nvmlDeviceGetPciInfo | nvmlDeviceGetPciInfo_v2 (
        gpu: Handle => &Gpu,
        out: *mut Pci => Out<Pci>,
    ) {
        out.set(pci(gpu))
    }

    fn nvmlDeviceGetPciInfo_v3 (gpu: Handle => &Gpu, out: *mut PciV3 => Out<PciV3>) {
        out.set(PciV3 { older: pci(gpu), address: padded(&gpu.bus_id()) })
    }

    // Zero is an unknown brand, the mode in which processes share a device, and "no" or "none".
    fn nvmlDeviceGetBrand | nvmlDeviceGetComputeMode | nvmlDeviceGetMultiGpuBoard
        | nvmlDeviceIsMigDeviceHandle | nvmlDeviceGetMaxMigDeviceCount (
        _gpu: Handle => &Gpu,
        answer: *mut c_uint => Out<c_uint>,
    ) {
        answer.set(0)
    }

    fn nvmlDeviceGetArchitecture (_gpu: Handle => &Gpu, answer: *mut c_uint => Out<c_uint>) {
        const UNKNOWN: c_uint = c_uint::MAX;
        answer.set(UNKNOWN)
    }

    fn nvmlDeviceGetP2PStatus (
        gpu: Handle => &Gpu,
        peer: Handle => &Gpu,
        ability: c_uint => usize,
        status: *mut c_uint => Out<c_uint>,
    ) {
        const OK: c_uint = 0;
        const NOT_SUPPORTED: c_uint = 5;
        let [reaches, has_atomics] = gpu.peers[peer.index as usize];
        // Reading, writing, NVLink, atomics and PCIe.
        let abilities = [reaches, reaches, false, has_atomics, reaches];
        status.set(if *abilities.get(ability).ok_or(Error::INVALID)? { OK } else { NOT_SUPPORTED })
    }
}
