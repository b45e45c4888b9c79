// Written by regenerate_level_zero.py.

use std::ffi::{c_char, c_void};

handles! {
    ze_driver_handle_t
    ze_device_handle_t
    ze_context_handle_t
    ze_physical_mem_handle_t
    ze_command_list_handle_t
    ze_event_handle_t
    ze_kernel_handle_t
    ze_event_pool_handle_t
    ze_module_handle_t
    ze_module_build_log_handle_t
}

flags! {
    ze_init_flags_t {
        ZE_INIT_FLAG_GPU_ONLY = 0x1,
        ZE_INIT_FLAG_VPU_ONLY = 0x2,
    }
    ze_device_property_flags_t {
        ZE_DEVICE_PROPERTY_FLAG_INTEGRATED = 0x1,
        ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE = 0x2,
        ZE_DEVICE_PROPERTY_FLAG_ECC = 0x4,
        ZE_DEVICE_PROPERTY_FLAG_ONDEMANDPAGING = 0x8,
    }
    ze_device_module_flags_t {
        ZE_DEVICE_MODULE_FLAG_FP16 = 0x1,
        ZE_DEVICE_MODULE_FLAG_FP64 = 0x2,
        ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS = 0x4,
        ZE_DEVICE_MODULE_FLAG_DP4A = 0x8,
    }
    ze_device_fp_flags_t {
        ZE_DEVICE_FP_FLAG_DENORM = 0x1,
        ZE_DEVICE_FP_FLAG_INF_NAN = 0x2,
        ZE_DEVICE_FP_FLAG_ROUND_TO_NEAREST = 0x4,
        ZE_DEVICE_FP_FLAG_ROUND_TO_ZERO = 0x8,
        ZE_DEVICE_FP_FLAG_ROUND_TO_INF = 0x10,
        ZE_DEVICE_FP_FLAG_FMA = 0x20,
        ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT = 0x40,
        ZE_DEVICE_FP_FLAG_SOFT_FLOAT = 0x80,
    }
    ze_device_memory_property_flags_t {
        ZE_DEVICE_MEMORY_PROPERTY_FLAG_TBD = 0x1,
    }
    ze_command_queue_group_property_flags_t {
        ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE = 0x1,
        ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY = 0x2,
        ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS = 0x4,
        ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_METRICS = 0x8,
    }
    ze_device_p2p_property_flags_t {
        ZE_DEVICE_P2P_PROPERTY_FLAG_ACCESS = 0x1,
        ZE_DEVICE_P2P_PROPERTY_FLAG_ATOMICS = 0x2,
    }
    ze_memory_access_cap_flags_t {
        ZE_MEMORY_ACCESS_CAP_FLAG_RW = 0x1,
        ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC = 0x2,
        ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT = 0x4,
        ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT_ATOMIC = 0x8,
    }
    ze_context_flags_t {
        ZE_CONTEXT_FLAG_TBD = 0x1,
    }
    ze_device_mem_alloc_flags_t {
        ZE_DEVICE_MEM_ALLOC_FLAG_BIAS_CACHED = 0x1,
        ZE_DEVICE_MEM_ALLOC_FLAG_BIAS_UNCACHED = 0x2,
        ZE_DEVICE_MEM_ALLOC_FLAG_BIAS_INITIAL_PLACEMENT = 0x4,
    }
    ze_host_mem_alloc_flags_t {
        ZE_HOST_MEM_ALLOC_FLAG_BIAS_CACHED = 0x1,
        ZE_HOST_MEM_ALLOC_FLAG_BIAS_UNCACHED = 0x2,
        ZE_HOST_MEM_ALLOC_FLAG_BIAS_WRITE_COMBINED = 0x4,
        ZE_HOST_MEM_ALLOC_FLAG_BIAS_INITIAL_PLACEMENT = 0x8,
        ZE_HOST_MEM_ALLOC_FLAG_MEM_READ_ONLY = 0x10,
    }
    ze_ipc_memory_flags_t {
        ZE_IPC_MEMORY_FLAG_BIAS_CACHED = 0x1,
        ZE_IPC_MEMORY_FLAG_BIAS_UNCACHED = 0x2,
    }
    ze_physical_mem_flags_t {
        ZE_PHYSICAL_MEM_FLAG_ALLOCATE_ON_DEVICE = 0x1,
        ZE_PHYSICAL_MEM_FLAG_ALLOCATE_ON_HOST = 0x2,
    }
    ze_command_queue_flags_t {
        ZE_COMMAND_QUEUE_FLAG_EXPLICIT_ONLY = 0x1,
        ZE_COMMAND_QUEUE_FLAG_IN_ORDER = 0x2,
        ZE_COMMAND_QUEUE_FLAG_COPY_OFFLOAD_HINT = 0x4,
    }
    ze_event_pool_flags_t {
        ZE_EVENT_POOL_FLAG_HOST_VISIBLE = 0x1,
        ZE_EVENT_POOL_FLAG_IPC = 0x2,
        ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP = 0x4,
        ZE_EVENT_POOL_FLAG_KERNEL_MAPPED_TIMESTAMP = 0x8,
    }
    ze_event_scope_flags_t {
        ZE_EVENT_SCOPE_FLAG_SUBDEVICE = 0x1,
        ZE_EVENT_SCOPE_FLAG_DEVICE = 0x2,
        ZE_EVENT_SCOPE_FLAG_HOST = 0x4,
    }
    ze_kernel_flags_t {
        ZE_KERNEL_FLAG_FORCE_RESIDENCY = 0x1,
        ZE_KERNEL_FLAG_EXPLICIT_RESIDENCY = 0x2,
    }
    ze_kernel_indirect_access_flags_t {
        ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST = 0x1,
        ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE = 0x2,
        ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED = 0x4,
    }
    ze_relaxed_allocation_limits_exp_flags_t {
        ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE = 0x1,
    }
    ze_external_memory_type_flags_t {
        ZE_EXTERNAL_MEMORY_TYPE_FLAG_OPAQUE_FD = 0x1,
        ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF = 0x2,
        ZE_EXTERNAL_MEMORY_TYPE_FLAG_OPAQUE_WIN32 = 0x4,
        ZE_EXTERNAL_MEMORY_TYPE_FLAG_OPAQUE_WIN32_KMT = 0x8,
        ZE_EXTERNAL_MEMORY_TYPE_FLAG_D3D11_TEXTURE = 0x10,
        ZE_EXTERNAL_MEMORY_TYPE_FLAG_D3D11_TEXTURE_KMT = 0x20,
        ZE_EXTERNAL_MEMORY_TYPE_FLAG_D3D12_HEAP = 0x40,
        ZE_EXTERNAL_MEMORY_TYPE_FLAG_D3D12_RESOURCE = 0x80,
    }
}

enumerations! {
    ze_structure_type_t {
        ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES = 0x1,
        ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES = 0x3,
        ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES = 0x4,
        ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES = 0x5,
        ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES = 0x6,
        ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES = 0x7,
        ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES = 0x8,
        ZE_STRUCTURE_TYPE_DEVICE_P2P_PROPERTIES = 0xb,
        ZE_STRUCTURE_TYPE_CONTEXT_DESC = 0xd,
        ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC = 0xe,
        ZE_STRUCTURE_TYPE_EVENT_POOL_DESC = 0x10,
        ZE_STRUCTURE_TYPE_EVENT_DESC = 0x11,
        ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC = 0x15,
        ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC = 0x16,
        ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_DESC = 0x18,
        ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD = 0x19,
        ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD = 0x1a,
        ZE_STRUCTURE_TYPE_MODULE_DESC = 0x1b,
        ZE_STRUCTURE_TYPE_KERNEL_DESC = 0x1d,
        ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES = 0x1e,
        ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC = 0x20,
        ZE_STRUCTURE_TYPE_EU_COUNT_EXT = 0x10005,
        ZE_STRUCTURE_TYPE_DEVICE_IP_VERSION_EXT = 0x1000f,
        ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC = 0x00020001,
        ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 = 0x00020006,
        ZE_STRUCTURE_TYPE_EXTERNAL_MEMMAP_SYSMEM_EXT_DESC = 0x00020037,
        ZE_STRUCTURE_TYPE_PHYSICAL_MEM_PROPERTIES = 0x00020040,
        ZE_STRUCTURE_TYPE_DEVICE_USABLEMEM_SIZE_EXT_PROPERTIES = 0x00020041,
    }
    ze_device_type_t {
        ZE_DEVICE_TYPE_GPU = 1,
        ZE_DEVICE_TYPE_CPU = 2,
        ZE_DEVICE_TYPE_FPGA = 3,
        ZE_DEVICE_TYPE_MCA = 4,
        ZE_DEVICE_TYPE_VPU = 5,
    }
    ze_memory_access_attribute_t {
        ZE_MEMORY_ACCESS_ATTRIBUTE_NONE = 0,
        ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE = 1,
        ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY = 2,
    }
    ze_command_queue_mode_t {
        ZE_COMMAND_QUEUE_MODE_DEFAULT = 0,
        ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS = 1,
        ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS = 2,
    }
    ze_command_queue_priority_t {
        ZE_COMMAND_QUEUE_PRIORITY_NORMAL = 0,
        ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_LOW = 1,
        ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_HIGH = 2,
    }
    ze_module_format_t {
        ZE_MODULE_FORMAT_IL_SPIRV = 0,
        ZE_MODULE_FORMAT_NATIVE = 1,
    }
    ze_result_t {
        ZE_RESULT_SUCCESS = 0,
        ZE_RESULT_NOT_READY = 1,
        ZE_RESULT_ERROR_DEVICE_LOST = 0x70000001,
        ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY = 0x70000002,
        ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY = 0x70000003,
        ZE_RESULT_ERROR_MODULE_BUILD_FAILURE = 0x70000004,
        ZE_RESULT_ERROR_MODULE_LINK_FAILURE = 0x70000005,
        ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET = 0x70000006,
        ZE_RESULT_ERROR_DEVICE_IN_LOW_POWER_STATE = 0x70000007,
        ZE_RESULT_EXP_ERROR_DEVICE_IS_NOT_VERTEX = 0x7ff00001,
        ZE_RESULT_EXP_ERROR_VERTEX_IS_NOT_DEVICE = 0x7ff00002,
        ZE_RESULT_EXP_ERROR_REMOTE_DEVICE = 0x7ff00003,
        ZE_RESULT_EXP_ERROR_OPERANDS_INCOMPATIBLE = 0x7ff00004,
        ZE_RESULT_EXP_RTAS_BUILD_RETRY = 0x7ff00005,
        ZE_RESULT_EXP_RTAS_BUILD_DEFERRED = 0x7ff00006,
        ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS = 0x70010000,
        ZE_RESULT_ERROR_NOT_AVAILABLE = 0x70010001,
        ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE = 0x70020000,
        ZE_RESULT_WARNING_DROPPED_DATA = 0x70020001,
        ZE_RESULT_ERROR_UNINITIALIZED = 0x78000001,
        ZE_RESULT_ERROR_UNSUPPORTED_VERSION = 0x78000002,
        ZE_RESULT_ERROR_UNSUPPORTED_FEATURE = 0x78000003,
        ZE_RESULT_ERROR_INVALID_ARGUMENT = 0x78000004,
        ZE_RESULT_ERROR_INVALID_NULL_HANDLE = 0x78000005,
        ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE = 0x78000006,
        ZE_RESULT_ERROR_INVALID_NULL_POINTER = 0x78000007,
        ZE_RESULT_ERROR_INVALID_SIZE = 0x78000008,
        ZE_RESULT_ERROR_UNSUPPORTED_SIZE = 0x78000009,
        ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT = 0x7800000a,
        ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT = 0x7800000b,
        ZE_RESULT_ERROR_INVALID_ENUMERATION = 0x7800000c,
        ZE_RESULT_ERROR_UNSUPPORTED_ENUMERATION = 0x7800000d,
        ZE_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT = 0x7800000e,
        ZE_RESULT_ERROR_INVALID_NATIVE_BINARY = 0x7800000f,
        ZE_RESULT_ERROR_INVALID_GLOBAL_NAME = 0x78000010,
        ZE_RESULT_ERROR_INVALID_KERNEL_NAME = 0x78000011,
        ZE_RESULT_ERROR_INVALID_FUNCTION_NAME = 0x78000012,
        ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION = 0x78000013,
        ZE_RESULT_ERROR_INVALID_GLOBAL_WIDTH_DIMENSION = 0x78000014,
        ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX = 0x78000015,
        ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE = 0x78000016,
        ZE_RESULT_ERROR_INVALID_KERNEL_ATTRIBUTE_VALUE = 0x78000017,
        ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED = 0x78000018,
        ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE = 0x78000019,
        ZE_RESULT_ERROR_OVERLAPPING_REGIONS = 0x7800001a,
        ZE_RESULT_WARNING_ACTION_REQUIRED = 0x7800001b,
        ZE_RESULT_ERROR_INVALID_KERNEL_HANDLE = 0x7800001c,
        ZE_RESULT_EXT_RTAS_BUILD_RETRY = 0x7800001d,
        ZE_RESULT_EXT_RTAS_BUILD_DEFERRED = 0x7800001e,
        ZE_RESULT_EXT_ERROR_OPERANDS_INCOMPATIBLE = 0x7800001f,
        ZE_RESULT_ERROR_SURVIVABILITY_MODE_DETECTED = 0x78000020,
        ZE_RESULT_ERROR_ADDRESS_NOT_FOUND = 0x78000021,
        ZE_RESULT_QUERY_TRUE = 0x78000022,
        ZE_RESULT_QUERY_FALSE = 0x78000023,
        ZE_RESULT_ERROR_INVALID_GRAPH = 0x78000024,
        ZE_RESULT_ERROR_GRAPH_CAPTURE_UNSUPPORTED = 0x78000025,
        ZE_RESULT_ERROR_GRAPH_CAPTURE_INVALIDATED = 0x78000026,
        ZE_RESULT_ERROR_GRAPH_CAPTURE_MERGE_ATTEMPT = 0x78000027,
        ZE_RESULT_ERROR_COMMAND_LIST_NOT_CAPTURING = 0x78000028,
        ZE_RESULT_ERROR_GRAPH_UNJOINED_FORKS = 0x78000029,
        ZE_RESULT_ERROR_GRAPH_INTERNAL_EVENT = 0x7800002a,
        ZE_RESULT_ERROR_UNKNOWN = 0x7ffffffe,
    }
}

structures! {
    ze_driver_uuid_t {
        id: [u8; 16],
    }
    ze_driver_properties_t = ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES {
        stype: ze_structure_type_t,
        pNext: *mut c_void,
        uuid: ze_driver_uuid_t,
        driverVersion: u32,
    }
    ze_driver_extension_properties_t {
        name: [c_char; 256],
        version: u32,
    }
    ze_device_uuid_t {
        id: [u8; 16],
    }
    ze_device_properties_t = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES {
        stype: ze_structure_type_t,
        pNext: *mut c_void,
        r#type: ze_device_type_t,
        vendorId: u32,
        deviceId: u32,
        flags: ze_device_property_flags_t,
        subdeviceId: u32,
        coreClockRate: u32,
        maxMemAllocSize: u64,
        maxHardwareContexts: u32,
        maxCommandQueuePriority: u32,
        numThreadsPerEU: u32,
        physicalEUSimdWidth: u32,
        numEUsPerSubslice: u32,
        numSubslicesPerSlice: u32,
        numSlices: u32,
        timerResolution: u64,
        timestampValidBits: u32,
        kernelTimestampValidBits: u32,
        uuid: ze_device_uuid_t,
        name: [c_char; 256],
    }
    ze_device_compute_properties_t = ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES {
        stype: ze_structure_type_t,
        pNext: *mut c_void,
        maxTotalGroupSize: u32,
        maxGroupSizeX: u32,
        maxGroupSizeY: u32,
        maxGroupSizeZ: u32,
        maxGroupCountX: u32,
        maxGroupCountY: u32,
        maxGroupCountZ: u32,
        maxSharedLocalMemory: u32,
        numSubGroupSizes: u32,
        subGroupSizes: [u32; 8],
    }
    ze_native_kernel_uuid_t {
        id: [u8; 16],
    }
    ze_device_module_properties_t = ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES {
        stype: ze_structure_type_t,
        pNext: *mut c_void,
        spirvVersionSupported: u32,
        flags: ze_device_module_flags_t,
        fp16flags: ze_device_fp_flags_t,
        fp32flags: ze_device_fp_flags_t,
        fp64flags: ze_device_fp_flags_t,
        maxArgumentsSize: u32,
        printfBufferSize: u32,
        nativeKernelSupported: ze_native_kernel_uuid_t,
    }
    ze_device_memory_properties_t = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES {
        stype: ze_structure_type_t,
        pNext: *mut c_void,
        flags: ze_device_memory_property_flags_t,
        maxClockRate: u32,
        maxBusWidth: u32,
        totalSize: u64,
        name: [c_char; 256],
    }
    ze_command_queue_group_properties_t = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES {
        stype: ze_structure_type_t,
        pNext: *mut c_void,
        flags: ze_command_queue_group_property_flags_t,
        maxMemoryFillPatternSize: usize,
        numQueues: u32,
    }
    ze_device_p2p_properties_t = ZE_STRUCTURE_TYPE_DEVICE_P2P_PROPERTIES {
        stype: ze_structure_type_t,
        pNext: *mut c_void,
        flags: ze_device_p2p_property_flags_t,
    }
    ze_device_memory_access_properties_t = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES {
        stype: ze_structure_type_t,
        pNext: *mut c_void,
        hostAllocCapabilities: ze_memory_access_cap_flags_t,
        deviceAllocCapabilities: ze_memory_access_cap_flags_t,
        sharedSingleDeviceAllocCapabilities: ze_memory_access_cap_flags_t,
        sharedCrossDeviceAllocCapabilities: ze_memory_access_cap_flags_t,
        sharedSystemAllocCapabilities: ze_memory_access_cap_flags_t,
    }
    ze_context_desc_t = ZE_STRUCTURE_TYPE_CONTEXT_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_context_flags_t,
    }
    ze_device_mem_alloc_desc_t = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_device_mem_alloc_flags_t,
        ordinal: u32,
    }
    ze_host_mem_alloc_desc_t = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_host_mem_alloc_flags_t,
    }
    ze_ipc_mem_handle_t {
        data: [c_char; 64],
    }
    ze_physical_mem_desc_t = ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_physical_mem_flags_t,
        size: usize,
    }
    ze_physical_mem_properties_t = ZE_STRUCTURE_TYPE_PHYSICAL_MEM_PROPERTIES {
        stype: ze_structure_type_t,
        pNext: *mut c_void,
        id: u64,
        size: u64,
    }
    ze_command_queue_desc_t = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        ordinal: u32,
        index: u32,
        flags: ze_command_queue_flags_t,
        mode: ze_command_queue_mode_t,
        priority: ze_command_queue_priority_t,
    }
    ze_group_count_t {
        groupCountX: u32,
        groupCountY: u32,
        groupCountZ: u32,
    }
    ze_copy_region_t {
        originX: u32,
        originY: u32,
        originZ: u32,
        width: u32,
        height: u32,
        depth: u32,
    }
    ze_event_pool_desc_t = ZE_STRUCTURE_TYPE_EVENT_POOL_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_event_pool_flags_t,
        count: u32,
    }
    ze_event_desc_t = ZE_STRUCTURE_TYPE_EVENT_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        index: u32,
        signal: ze_event_scope_flags_t,
        wait: ze_event_scope_flags_t,
    }
    ze_module_constants_t {
        numConstants: u32,
        pConstantIds: *const u32,
        pConstantValues: *mut *const c_void,
    }
    ze_module_desc_t = ZE_STRUCTURE_TYPE_MODULE_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        format: ze_module_format_t,
        inputSize: usize,
        pInputModule: *const u8,
        pBuildFlags: *const c_char,
        pConstants: *const ze_module_constants_t,
    }
    ze_kernel_desc_t = ZE_STRUCTURE_TYPE_KERNEL_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_kernel_flags_t,
        pKernelName: *const c_char,
    }
    ze_kernel_uuid_t {
        kid: [u8; 16],
        mid: [u8; 16],
    }
    ze_kernel_properties_t = ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES {
        stype: ze_structure_type_t,
        pNext: *mut c_void,
        numKernelArgs: u32,
        requiredGroupSizeX: u32,
        requiredGroupSizeY: u32,
        requiredGroupSizeZ: u32,
        requiredNumSubGroups: u32,
        requiredSubgroupSize: u32,
        maxSubgroupSize: u32,
        maxNumSubgroups: u32,
        localMemSize: u32,
        privateMemSize: u32,
        spillMemSize: u32,
        uuid: ze_kernel_uuid_t,
    }
    ze_relaxed_allocation_limits_exp_desc_t = ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_relaxed_allocation_limits_exp_flags_t,
    }
    ze_device_ip_version_ext_t = ZE_STRUCTURE_TYPE_DEVICE_IP_VERSION_EXT {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        ipVersion: u32,
    }
    ze_eu_count_ext_t = ZE_STRUCTURE_TYPE_EU_COUNT_EXT {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        numTotalEUs: u32,
    }
    ze_external_memmap_sysmem_ext_desc_t = ZE_STRUCTURE_TYPE_EXTERNAL_MEMMAP_SYSMEM_EXT_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        pSystemMemory: *mut c_void,
        size: u64,
    }
    ze_device_usablemem_size_ext_properties_t = ZE_STRUCTURE_TYPE_DEVICE_USABLEMEM_SIZE_EXT_PROPERTIES {
        stype: ze_structure_type_t,
        pNext: *mut c_void,
        currUsableMemSize: u64,
    }
    ze_external_memory_export_desc_t = ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_DESC {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_external_memory_type_flags_t,
    }
    ze_external_memory_export_fd_t = ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_external_memory_type_flags_t,
        fd: i32,
    }
    ze_external_memory_import_fd_t = ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD {
        stype: ze_structure_type_t,
        pNext: *const c_void,
        flags: ze_external_memory_type_flags_t,
        fd: i32,
    }
}

/// Hands every function to the macro `$then`, as `getter { slot name(argument: Type, ..); .. }`.
/// A driver exports the getter, which fills a table of functions at those slots.
#[macro_export]
macro_rules! functions {
    ($then:ident) => {
        $then! {
            zeGetGlobalProcAddrTable {
                0 zeInit(flags: ze_init_flags_t);
            }
            zeGetDriverProcAddrTable {
                0 zeDriverGet(pCount: *mut u32, phDrivers: *mut ze_driver_handle_t);
                2 zeDriverGetProperties(hDriver: ze_driver_handle_t, pDriverProperties: *mut ze_driver_properties_t);
                4 zeDriverGetExtensionProperties(hDriver: ze_driver_handle_t, pCount: *mut u32, pExtensionProperties: *mut ze_driver_extension_properties_t);
            }
            zeGetDeviceProcAddrTable {
                0 zeDeviceGet(hDriver: ze_driver_handle_t, pCount: *mut u32, phDevices: *mut ze_device_handle_t);
                2 zeDeviceGetProperties(hDevice: ze_device_handle_t, pDeviceProperties: *mut ze_device_properties_t);
                3 zeDeviceGetComputeProperties(hDevice: ze_device_handle_t, pComputeProperties: *mut ze_device_compute_properties_t);
                4 zeDeviceGetModuleProperties(hDevice: ze_device_handle_t, pModuleProperties: *mut ze_device_module_properties_t);
                6 zeDeviceGetMemoryProperties(hDevice: ze_device_handle_t, pCount: *mut u32, pMemProperties: *mut ze_device_memory_properties_t);
                5 zeDeviceGetCommandQueueGroupProperties(hDevice: ze_device_handle_t, pCount: *mut u32, pCommandQueueGroupProperties: *mut ze_command_queue_group_properties_t);
                11 zeDeviceGetP2PProperties(hDevice: ze_device_handle_t, hPeerDevice: ze_device_handle_t, pP2PProperties: *mut ze_device_p2p_properties_t);
                13 zeDeviceGetStatus(hDevice: ze_device_handle_t);
                14 zeDeviceGetGlobalTimestamps(hDevice: ze_device_handle_t, hostTimestamp: *mut u64, deviceTimestamp: *mut u64);
                7 zeDeviceGetMemoryAccessProperties(hDevice: ze_device_handle_t, pMemAccessProperties: *mut ze_device_memory_access_properties_t);
            }
            zeGetContextProcAddrTable {
                0 zeContextCreate(hDriver: ze_driver_handle_t, desc: *const ze_context_desc_t, phContext: *mut ze_context_handle_t);
                1 zeContextDestroy(hContext: ze_context_handle_t);
                4 zeContextMakeMemoryResident(hContext: ze_context_handle_t, hDevice: ze_device_handle_t, ptr: *mut c_void, size: usize);
            }
            zeGetMemProcAddrTable {
                1 zeMemAllocDevice(hContext: ze_context_handle_t, device_desc: *const ze_device_mem_alloc_desc_t, size: usize, alignment: usize, hDevice: ze_device_handle_t, pptr: *mut *mut c_void);
                2 zeMemAllocHost(hContext: ze_context_handle_t, host_desc: *const ze_host_mem_alloc_desc_t, size: usize, alignment: usize, pptr: *mut *mut c_void);
                0 zeMemAllocShared(hContext: ze_context_handle_t, device_desc: *const ze_device_mem_alloc_desc_t, host_desc: *const ze_host_mem_alloc_desc_t, size: usize, alignment: usize, hDevice: ze_device_handle_t, pptr: *mut *mut c_void);
                3 zeMemFree(hContext: ze_context_handle_t, ptr: *mut c_void);
                6 zeMemGetIpcHandle(hContext: ze_context_handle_t, ptr: *const c_void, pIpcHandle: *mut ze_ipc_mem_handle_t);
                10 zeMemPutIpcHandle(hContext: ze_context_handle_t, handle: ze_ipc_mem_handle_t);
                7 zeMemOpenIpcHandle(hContext: ze_context_handle_t, hDevice: ze_device_handle_t, handle: ze_ipc_mem_handle_t, flags: ze_ipc_memory_flags_t, pptr: *mut *mut c_void);
                8 zeMemCloseIpcHandle(hContext: ze_context_handle_t, ptr: *const c_void);
            }
            zeGetVirtualMemProcAddrTable {
                0 zeVirtualMemReserve(hContext: ze_context_handle_t, pStart: *const c_void, size: usize, pptr: *mut *mut c_void);
                1 zeVirtualMemFree(hContext: ze_context_handle_t, ptr: *const c_void, size: usize);
                3 zeVirtualMemMap(hContext: ze_context_handle_t, ptr: *const c_void, size: usize, hPhysicalMemory: ze_physical_mem_handle_t, offset: usize, access: ze_memory_access_attribute_t);
                4 zeVirtualMemUnmap(hContext: ze_context_handle_t, ptr: *const c_void, size: usize);
            }
            zeGetPhysicalMemProcAddrTable {
                0 zePhysicalMemCreate(hContext: ze_context_handle_t, hDevice: ze_device_handle_t, desc: *mut ze_physical_mem_desc_t, phPhysicalMemory: *mut ze_physical_mem_handle_t);
                1 zePhysicalMemDestroy(hContext: ze_context_handle_t, hPhysicalMemory: ze_physical_mem_handle_t);
                2 zePhysicalMemGetProperties(hContext: ze_context_handle_t, hPhysicalMem: ze_physical_mem_handle_t, pMemProperties: *mut ze_physical_mem_properties_t);
            }
            zeGetCommandListProcAddrTable {
                1 zeCommandListCreateImmediate(hContext: ze_context_handle_t, hDevice: ze_device_handle_t, altdesc: *const ze_command_queue_desc_t, phCommandList: *mut ze_command_list_handle_t);
                2 zeCommandListDestroy(hCommandList: ze_command_list_handle_t);
                28 zeCommandListHostSynchronize(hCommandList: ze_command_list_handle_t, timeout: u64);
                8 zeCommandListAppendMemoryCopy(hCommandList: ze_command_list_handle_t, dstptr: *mut c_void, srcptr: *const c_void, size: usize, hSignalEvent: ze_event_handle_t, numWaitEvents: u32, phWaitEvents: *mut ze_event_handle_t);
                9 zeCommandListAppendMemoryFill(hCommandList: ze_command_list_handle_t, ptr: *mut c_void, pattern: *const c_void, pattern_size: usize, size: usize, hSignalEvent: ze_event_handle_t, numWaitEvents: u32, phWaitEvents: *mut ze_event_handle_t);
                6 zeCommandListAppendBarrier(hCommandList: ze_command_list_handle_t, hSignalEvent: ze_event_handle_t, numWaitEvents: u32, phWaitEvents: *mut ze_event_handle_t);
                19 zeCommandListAppendWaitOnEvents(hCommandList: ze_command_list_handle_t, numEvents: u32, phEvents: *mut ze_event_handle_t);
                5 zeCommandListAppendWriteGlobalTimestamp(hCommandList: ze_command_list_handle_t, dstptr: *mut u64, hSignalEvent: ze_event_handle_t, numWaitEvents: u32, phWaitEvents: *mut ze_event_handle_t);
                22 zeCommandListAppendLaunchKernel(hCommandList: ze_command_list_handle_t, hKernel: ze_kernel_handle_t, pLaunchFuncArgs: *const ze_group_count_t, hSignalEvent: ze_event_handle_t, numWaitEvents: u32, phWaitEvents: *mut ze_event_handle_t);
                23 zeCommandListAppendLaunchCooperativeKernel(hCommandList: ze_command_list_handle_t, hKernel: ze_kernel_handle_t, pLaunchFuncArgs: *const ze_group_count_t, hSignalEvent: ze_event_handle_t, numWaitEvents: u32, phWaitEvents: *mut ze_event_handle_t);
                10 zeCommandListAppendMemoryCopyRegion(hCommandList: ze_command_list_handle_t, dstptr: *mut c_void, dstRegion: *const ze_copy_region_t, dstPitch: u32, dstSlicePitch: u32, srcptr: *const c_void, srcRegion: *const ze_copy_region_t, srcPitch: u32, srcSlicePitch: u32, hSignalEvent: ze_event_handle_t, numWaitEvents: u32, phWaitEvents: *mut ze_event_handle_t);
            }
            zeGetEventPoolProcAddrTable {
                0 zeEventPoolCreate(hContext: ze_context_handle_t, desc: *const ze_event_pool_desc_t, numDevices: u32, phDevices: *mut ze_device_handle_t, phEventPool: *mut ze_event_pool_handle_t);
                1 zeEventPoolDestroy(hEventPool: ze_event_pool_handle_t);
            }
            zeGetEventProcAddrTable {
                0 zeEventCreate(hEventPool: ze_event_pool_handle_t, desc: *const ze_event_desc_t, phEvent: *mut ze_event_handle_t);
                1 zeEventDestroy(hEvent: ze_event_handle_t);
                3 zeEventHostSynchronize(hEvent: ze_event_handle_t, timeout: u64);
                5 zeEventHostReset(hEvent: ze_event_handle_t);
            }
            zeGetModuleProcAddrTable {
                0 zeModuleCreate(hContext: ze_context_handle_t, hDevice: ze_device_handle_t, desc: *const ze_module_desc_t, phModule: *mut ze_module_handle_t, phBuildLog: *mut ze_module_build_log_handle_t);
                1 zeModuleDestroy(hModule: ze_module_handle_t);
                3 zeModuleGetNativeBinary(hModule: ze_module_handle_t, pSize: *mut usize, pModuleNativeBinary: *mut u8);
            }
            zeGetModuleBuildLogProcAddrTable {
                0 zeModuleBuildLogDestroy(hModuleBuildLog: ze_module_build_log_handle_t);
                1 zeModuleBuildLogGetString(hModuleBuildLog: ze_module_build_log_handle_t, pSize: *mut usize, pBuildLog: *mut c_char);
            }
            zeGetKernelProcAddrTable {
                0 zeKernelCreate(hModule: ze_module_handle_t, desc: *const ze_kernel_desc_t, phKernel: *mut ze_kernel_handle_t);
                1 zeKernelDestroy(hKernel: ze_kernel_handle_t);
                10 zeKernelGetProperties(hKernel: ze_kernel_handle_t, pKernelProperties: *mut ze_kernel_properties_t);
                3 zeKernelSetGroupSize(hKernel: ze_kernel_handle_t, groupSizeX: u32, groupSizeY: u32, groupSizeZ: u32);
                6 zeKernelSetArgumentValue(hKernel: ze_kernel_handle_t, argIndex: u32, argSize: usize, pArgValue: *const c_void);
                7 zeKernelSetIndirectAccess(hKernel: ze_kernel_handle_t, flags: ze_kernel_indirect_access_flags_t);
                5 zeKernelSuggestMaxCooperativeGroupCount(hKernel: ze_kernel_handle_t, totalGroupCount: *mut u32);
            }
        }
    };
}
