//! Questions about what the devices lack: sensors, clocks, NVLink, MIG and the like.
//!
//! "Not supported" is their true answer, as on some of NVIDIA's GPUs, so it needs no message.

use std::ffi::{c_int, c_uint};

use anywarp_edge::Failure;

use crate::Gpu;
use crate::edge::{Error, Items, Out, functions};
use crate::session::Handle;

#[repr(C)]
struct Field {
    id_and_scope: [u32; 2],
    times: [i64; 2],
    value_type: c_uint,
    status: c_int,
    value: u64,
}

functions! {
    // Each takes more arguments, which it may leave unread.
    fn nvmlDeviceGetAccountingMode | nvmlDeviceGetApplicationsClock
        | nvmlDeviceGetAutoBoostedClocksEnabled | nvmlDeviceGetBAR1MemoryInfo
        | nvmlDeviceGetBoardId | nvmlDeviceGetBoardPartNumber | nvmlDeviceGetBusType
        | nvmlDeviceGetC2cModeInfoV | nvmlDeviceGetClock | nvmlDeviceGetClockInfo
        | nvmlDeviceGetCpuAffinity | nvmlDeviceGetCpuAffinityWithinScope
        | nvmlDeviceGetCurrPcieLinkGeneration | nvmlDeviceGetCurrPcieLinkWidth
        | nvmlDeviceGetCurrentClocksEventReasons | nvmlDeviceGetCurrentClocksThrottleReasons
        | nvmlDeviceGetDecoderUtilization | nvmlDeviceGetDefaultApplicationsClock
        | nvmlDeviceGetDisplayActive | nvmlDeviceGetDisplayMode | nvmlDeviceGetDriverModel
        | nvmlDeviceGetDriverModel_v2 | nvmlDeviceGetEccMode | nvmlDeviceGetEncoderUtilization
        | nvmlDeviceGetEnforcedPowerLimit | nvmlDeviceGetFanSpeed | nvmlDeviceGetFanSpeed_v2
        | nvmlDeviceGetGpuMaxPcieLinkGeneration | nvmlDeviceGetGpuOperationMode
        | nvmlDeviceGetGraphicsRunningProcesses | nvmlDeviceGetGraphicsRunningProcesses_v2
        | nvmlDeviceGetGraphicsRunningProcesses_v3 | nvmlDeviceGetGspFirmwareVersion
        | nvmlDeviceGetInforomImageVersion | nvmlDeviceGetInforomVersion
        | nvmlDeviceGetJpgUtilization | nvmlDeviceGetMPSComputeRunningProcesses
        | nvmlDeviceGetMPSComputeRunningProcesses_v2 | nvmlDeviceGetMPSComputeRunningProcesses_v3
        | nvmlDeviceGetMaxClockInfo | nvmlDeviceGetMaxCustomerBoostClock
        | nvmlDeviceGetMaxPcieLinkGeneration | nvmlDeviceGetMaxPcieLinkWidth
        | nvmlDeviceGetMemoryAffinity | nvmlDeviceGetMemoryBusWidth
        | nvmlDeviceGetMemoryErrorCounter | nvmlDeviceGetMigMode | nvmlDeviceGetMinorNumber
        | nvmlDeviceGetModuleId | nvmlDeviceGetNumFans | nvmlDeviceGetNumGpuCores
        | nvmlDeviceGetNumaNodeId | nvmlDeviceGetNvLinkCapability
        | nvmlDeviceGetNvLinkRemoteDeviceType | nvmlDeviceGetNvLinkRemotePciInfo
        | nvmlDeviceGetNvLinkRemotePciInfo_v2 | nvmlDeviceGetNvLinkState
        | nvmlDeviceGetNvLinkVersion | nvmlDeviceGetOfaUtilization | nvmlDeviceGetPcieLinkMaxSpeed
        | nvmlDeviceGetPcieReplayCounter | nvmlDeviceGetPcieSpeed | nvmlDeviceGetPcieThroughput
        | nvmlDeviceGetPerformanceState | nvmlDeviceGetPersistenceMode
        | nvmlDeviceGetPowerManagementDefaultLimit | nvmlDeviceGetPowerManagementLimit
        | nvmlDeviceGetPowerManagementLimitConstraints | nvmlDeviceGetPowerManagementMode
        | nvmlDeviceGetPowerState | nvmlDeviceGetPowerUsage | nvmlDeviceGetProcessUtilization
        | nvmlDeviceGetRemappedRows | nvmlDeviceGetRetiredPages | nvmlDeviceGetSamples
        | nvmlDeviceGetSerial | nvmlDeviceGetSupportedClocksEventReasons
        | nvmlDeviceGetSupportedClocksThrottleReasons | nvmlDeviceGetSupportedGraphicsClocks
        | nvmlDeviceGetSupportedMemoryClocks | nvmlDeviceGetTemperature
        | nvmlDeviceGetTemperatureThreshold | nvmlDeviceGetTemperatureV
        | nvmlDeviceGetTopologyCommonAncestor | nvmlDeviceGetTotalEccErrors
        | nvmlDeviceGetTotalEnergyConsumption | nvmlDeviceGetUtilizationRates
        | nvmlDeviceGetVbiosVersion | nvmlDeviceGetViolationStatus
        | nvmlDeviceGetVirtualizationMode (_gpu: Handle => &Gpu) {
        Err(Error::NotSupported)
    }

    // A device that is in no NVLink fabric succeeds, with a state of zero.
    fn nvmlDeviceGetGpuFabricInfo (_gpu: Handle => &Gpu, record: *mut [u32; 7] => Out<[u32; 7]>) {
        record.set([0; 7])
    }

    fn nvmlDeviceGetGpuFabricInfoV (_gpu: Handle => &Gpu, record: *mut u32 => Items<u32>) {
        let version = record.first(1)?[0];
        let words = match (version >> 24, version & 0xff_ffff) {
            (2, bytes @ 36) | (3, bytes @ 40) => bytes as usize / 4,
            _ => return Err(Error::VersionMismatch),
        };
        record.fill([version].into_iter().chain(vec![0; words - 1]))
    }

    fn nvmlDeviceGetFieldValues (
        _gpu: Handle => &Gpu,
        count: c_int => c_int,
        fields: *mut Field => Items<Field>,
    ) {
        Error::unless(count > 0)?;
        let refuse = |field: &Field| Field { status: Error::NotSupported as c_int, ..*field };
        fields.fill(Vec::from_iter(fields.first(count as usize)?.iter().map(refuse)))
    }
}
