//! What we need to know of a GPU, and whether it can stand in for a CUDA device.

use std::fs;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use anywarp_device::{DeviceInfo, Error, Result};
use anywarp_spirv::{Family, Version};
use level_zero_sys::*;
use ptx_frontend::ir::WARP_SIZE;

use crate::api::{Api, enumerate, output, text};
use crate::verdicts::Trust;

/// 1.3.28454. Intel's earlier drivers take the flag for in-order lists, and do not keep it.
const OLDEST_DRIVER: u32 = 0x0103_0000 + 28454;
/// 1.3.39122. An earlier driver's IPC handle may hold a bare descriptor, which means something else
/// in another process.
const OLDEST_SHARING_DRIVER: u32 = 0x0103_0000 + 39122;
const IMPORT_EXTENSION: &str = "ZE_extension_external_memmap_sysmem";
/// What a translated kernel may add to a program's shared memory.
const RESERVED_SHARED_BYTES: u32 = 1024;

pub struct Properties {
    pub info: DeviceInfo,
    pub code_identity: String,
    pub family: Family,
    pub spirv_version: Version,
    pub has_f64: bool,
    /// Whether kernels may update the host's memory atomically.
    pub has_host_atomics: bool,
    /// Whether Intel says that all threads which run at once get on, and launches grids so.
    pub promises_progress: bool,
    pub shares_with_processes: bool,
    pub shared_bytes: u32,
    /// The hardware threads of one Xe core.
    pub warps_per_core: u32,
    pub max_grid: [u32; 3],
    /// Larger allocations must ask for the limit to be lifted.
    pub max_allocation_bytes: u64,
    pub core_megahertz: u32,
    pub ticks_per_second: u64,
    pub timestamp_bits: u32,
    pub engines: Engines,
    pub copy_engines: Option<Engines>,
}

/// A group of command queues.
pub struct Engines {
    pub ordinal: u32,
    count: u32,
    flags: ze_command_queue_group_property_flags_t,
    lists_created: AtomicU32,
}

impl Properties {
    pub fn query(
        api: &Api,
        driver: ze_driver_handle_t,
        gpu: ze_device_handle_t,
        trust: Trust,
    ) -> Result<Self> {
        // Only under this tag is the timer's resolution a frequency.
        let stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
        let mut units = ze_eu_count_ext_t::default();
        let next = std::ptr::from_mut(&mut units).cast();
        let mut ip = ze_device_ip_version_ext_t { pNext: next, ..Default::default() };
        let next = std::ptr::from_mut(&mut ip).cast();
        let mut device = ze_device_properties_t { stype, pNext: next, ..Default::default() };
        // SAFETY: the loader gave both handles, and every result has its room and its tag.
        let (version, compute, module, access, memories, groups, extensions) = unsafe {
            api.zeDeviceGetProperties(gpu, &mut device)?;
            (
                output(|it| api.zeDriverGetProperties(driver, it))?.driverVersion,
                output(|it| api.zeDeviceGetComputeProperties(gpu, it))?,
                output(|it| api.zeDeviceGetModuleProperties(gpu, it))?,
                output(|it| api.zeDeviceGetMemoryAccessProperties(gpu, it))?,
                enumerate(|count, it| api.zeDeviceGetMemoryProperties(gpu, count, it))?,
                enumerate(|count, it| api.zeDeviceGetCommandQueueGroupProperties(gpu, count, it))?,
                enumerate(|count, it| api.zeDriverGetExtensionProperties(driver, count, it))?,
            )
        };

        let name = text(&device.name);
        let release = format!("{}.{}.{}", version >> 24, version >> 16 & 0xff, version & 0xffff);
        let refuse = |cause: &str| Error::Unavailable(format!("{name} {cause}"));
        if version < OLDEST_DRIVER || module.spirvVersionSupported < 0x1_0002 {
            return Err(refuse(&format!(
                "has driver {release}, which lacks in-order command lists or SPIR-V 1.2. \
                 Install release 24.05 or later of Intel's compute runtime"
            )));
        }
        let engines = Engines::for_kernels(&groups)
            .filter(|_| compute.subGroupSizes.contains(&WARP_SIZE))
            .ok_or_else(|| refuse("cannot run warps of 32 threads. Use another back end"))?;

        let family = Family::of_ip_version(ip.ipVersion);
        let spirv_version =
            if module.spirvVersionSupported < 0x1_0003 { Version::V1_2 } else { Version::V1_3 };
        let is_integrated = device.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED != 0;
        // With no bus to cross, kernels copy faster.
        let copy_engines = Engines::for_copies(&groups).filter(|_| !is_integrated);
        // The driver rounds up the cores of a slice, so their product may be too large.
        let cores = (units.numTotalEUs.checked_div(device.numEUsPerSubslice))
            .filter(|&cores| cores > 0)
            .unwrap_or(device.numSlices * device.numSubslicesPerSlice);
        let takes_fast_paths = trust != Trust::None;
        Ok(Properties {
            family,
            spirv_version,
            code_identity: format!(
                "level-zero {:x}:{:x} {name} {family} driver {release} groups of {} \
                 SPIR-V {spirv_version:?} fast paths {trust:?}",
                device.vendorId, device.deviceId, compute.maxTotalGroupSize
            ),
            info: DeviceInfo {
                name: format!("anywarp Level Zero ({name})"),
                uuid: device.uuid.id,
                memory_bytes: memories.iter().map(|memory| memory.totalSize).sum(),
                multiprocessors: cores,
                max_threads_per_block: compute.maxGroupSizeX.min(1024),
                max_shared_bytes: compute
                    .maxSharedLocalMemory
                    .saturating_sub(RESERVED_SHARED_BYTES),
                shares_host_memory: false,
                reaches_registered_memory: takes_fast_paths
                    && extensions.iter().any(|it| text(&it.name) == IMPORT_EXTENSION),
                is_integrated,
                copy_engines: copy_engines
                    .as_ref()
                    .filter(|_| takes_fast_paths)
                    .map_or(0, |it| it.count.min(2)),
                has_time_limit: is_under_i915(device.deviceId),
                prefers_exact_shapes: true,
            },
            has_host_atomics: access.hostAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC != 0,
            promises_progress: engines.are_cooperative()
                && !matches!(family, Family::Tgllp | Family::Dg2 | Family::Mtl),
            has_f64: module.flags & ZE_DEVICE_MODULE_FLAG_FP64 != 0,
            shares_with_processes: version >= OLDEST_SHARING_DRIVER,
            shared_bytes: compute.maxSharedLocalMemory,
            warps_per_core: device.numEUsPerSubslice * device.numThreadsPerEU,
            max_grid: [compute.maxGroupCountX, compute.maxGroupCountY, compute.maxGroupCountZ],
            max_allocation_bytes: device.maxMemAllocSize,
            core_megahertz: device.coreClockRate,
            ticks_per_second: device.timerResolution.max(1),
            timestamp_bits: device.timestampValidBits.clamp(1, 64),
            engines,
            copy_engines,
        })
    }

    /// The blocks that one core holds at once. It counts on half the hardware threads, as a kernel
    /// may have large registers, and shared memory is handed out in powers of two.
    pub fn resident_blocks(&self, threads: u32, shared_bytes: u32) -> u32 {
        let by_threads = self.warps_per_core / 2 / threads.div_ceil(WARP_SIZE).max(1);
        let by_memory =
            self.shared_bytes / (shared_bytes + RESERVED_SHARED_BYTES).next_power_of_two();
        by_threads.min(by_memory).max(1)
    }
}

/// That kernel driver resets a GPU whose work takes some seconds, and `xe` never does.
fn is_under_i915(pci_id: u32) -> bool {
    const RENDER_NODES: std::ops::Range<u32> = 128..144;
    let lines = ["DRIVER=i915".to_owned(), format!("PCI_ID=8086:{pci_id:04X}")];
    RENDER_NODES
        .filter_map(|node| {
            fs::read_to_string(format!("/sys/class/drm/renderD{node}/device/uevent")).ok()
        })
        .any(|facts| lines.iter().all(|line| facts.lines().any(|fact| fact == line)))
}

impl Engines {
    fn all(groups: &[ze_command_queue_group_properties_t]) -> impl Iterator<Item = Engines> {
        (0..).zip(groups).map(|(ordinal, group)| Engines {
            ordinal,
            count: group.numQueues.max(1),
            flags: group.flags,
            lists_created: AtomicU32::new(0),
        })
    }

    fn for_kernels(groups: &[ze_command_queue_group_properties_t]) -> Option<Engines> {
        let computes = |it: &Engines| it.flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE != 0;
        Engines::all(groups).filter(computes).min_by_key(|engines| !engines.are_cooperative())
    }

    /// Of two such groups the first is the faster at the bus.
    fn for_copies(groups: &[ze_command_queue_group_properties_t]) -> Option<Engines> {
        Engines::all(groups).find(|it| it.flags == ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY)
    }

    fn are_cooperative(&self) -> bool {
        self.flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS != 0
    }

    /// The index for a new list. They take turns.
    pub fn next(&self) -> u32 {
        self.lists_created.fetch_add(1, Relaxed) % self.count
    }
}
