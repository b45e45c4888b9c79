"""Compares what NVML and nvidia-smi say with CUDA's own answers. It needs two devices."""

import ctypes
import os
import subprocess
import sys
import uuid
from ctypes import byref, c_int, c_size_t, c_uint, c_uint64, c_void_p, create_string_buffer

nvml, cuda = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.CDLL("libcuda.so.1")
NOT_SUPPORTED, NOT_INITIALIZED, MEBIBYTE = 3, 3, 1 << 20


def get(function, kind, *before, after=()):
    value = kind()
    assert function(*before, byref(value), *after) == 0, function.__name__
    return value


def text(function, *before, after=()):
    value = create_string_buffer(96)
    assert function(*before, value, 96, *after) == 0, function.__name__
    return value.value.decode()


def memory(handle):
    total, free, used = get(nvml.nvmlDeviceGetMemoryInfo, c_uint64 * 3, handle)
    assert 0 < free <= total == free + used
    return total, free


def processes(handle):
    count, items = c_uint(4), (c_uint64 * 12)()
    assert nvml.nvmlDeviceGetComputeRunningProcesses_v3(handle, byref(count), items) == 0
    return [(items[3 * at] & 0xFFFFFFFF, items[3 * at + 1]) for at in range(count.value)]


# NVML sees every device and leaves CUDA unstarted, so a program may still choose, and fork.
os.environ["CUDA_VISIBLE_DEVICES"] = "0"
assert nvml.nvmlInit_v2() == 0
assert get(nvml.nvmlDeviceGetCount_v2, c_uint).value == 2
first, handle = (get(nvml.nvmlDeviceGetHandleByIndex_v2, c_void_p, index) for index in (0, 1))
total, _ = memory(handle)
assert processes(handle) == []
assert cuda.cuDeviceGetCount(byref(c_int())) == NOT_INITIALIZED
if child := os.fork():
    raise SystemExit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
os.environ["CUDA_VISIBLE_DEVICES"] = identity = text(nvml.nvmlDeviceGetUUID, handle)
assert cuda.cuInit(0) == 0 and get(cuda.cuDeviceGetCount, c_int).value == 1

name = text(cuda.cuDeviceGetName, after=[0])
assert text(nvml.nvmlDeviceGetName, handle) == name
raw = get(cuda.cuDeviceGetUuid_v2, ctypes.c_ubyte * 16, after=[0])
assert identity == f"GPU-{uuid.UUID(bytes=bytes(raw))}" != text(nvml.nvmlDeviceGetUUID, first)
assert total == get(cuda.cuDeviceTotalMem_v2, c_size_t, after=[0]).value
bus = text(cuda.cuDeviceGetPCIBusId, after=[0])
assert get(nvml.nvmlDeviceGetHandleByPciBusId_v2, c_void_p, bus.encode()).value == handle.value
major, minor = (get(cuda.cuDeviceGetAttribute, c_int, after=[it, 0]).value for it in (75, 76))
assert get(nvml.nvmlDeviceGetCudaComputeCapability, c_int, handle, byref(c_int())).value == minor
version = get(cuda.cuDriverGetVersion, c_int).value
assert get(nvml.nvmlSystemGetCudaDriverVersion_v2, c_int).value == version

assert cuda.cuCtxSetCurrent(get(cuda.cuDevicePrimaryCtxRetain, c_void_p, after=[0])) == 0
get(cuda.cuMemAlloc_v2, c_void_p, after=[c_size_t(48 * MEBIBYTE)])
assert processes(handle) == [(os.getpid(), 48 * MEBIBYTE)] and processes(first) == []
# The machine's free memory may change between two looks, but not between all.
assert any(
    memory(handle)[1] == get(cuda.cuMemGetInfo_v2, c_size_t, after=[None]).value for _ in range(50)
)

for sensor in nvml.nvmlDeviceGetPowerUsage, nvml.nvmlDeviceGetUtilizationRates:
    assert sensor(handle, (c_uint * 2)()) == NOT_SUPPORTED
fields = (c_uint * 20)(1, *[0] * 9, 2)
assert nvml.nvmlDeviceGetFieldValues(handle, 2, fields) == 0
assert [*fields[::10], *fields[7::10]] == [1, 2, NOT_SUPPORTED, NOT_SUPPORTED]
fabric = (c_uint * 10)(2 << 24 | 36, *[7] * 9)
assert nvml.nvmlDeviceGetGpuFabricInfoV(handle, fabric) == 0 and fabric[1:] == [0] * 8 + [7]
NVLINK, P2P_NOT_SUPPORTED = 2, 5
assert get(nvml.nvmlDeviceGetP2PStatus, c_uint, first, handle, NVLINK).value == P2P_NOT_SUPPORTED
assert text(nvml.nvmlSystemGetProcessName, os.getpid()) == sys.orig_argv[0][:95]

# Each nvmlInit needs its nvmlShutdown.
assert nvml.nvmlInit_v2() == nvml.nvmlShutdown() == 0
assert get(nvml.nvmlDeviceGetIndex, c_uint, handle).value == 1
assert nvml.nvmlShutdown() == 0 and nvml.nvmlDeviceGetIndex(handle, byref(c_uint())) == 1


def smi(*words):
    return subprocess.check_output(["nvidia-smi", *words], text=True)


assert smi("-L").splitlines()[1:] == [f"GPU 1: {name} (UUID: {identity})"]
fields = "--query-gpu=index,gpu_name,uuid,pci.bus_id,memory.total,compute_cap,count,power.draw"
row = f"1, {name}, {identity}, 0000{bus}, {total // MEBIBYTE}, {major}.{minor}, 2, [N/A]\n"
for choice in "1", identity, bus:
    assert smi(fields, "--format=csv,noheader,nounits", "-i", choice) == row
summary = smi()
assert f"CUDA Version: {version // 1000}.{version % 1000 // 10} " in summary
assert f"|   1  {name[:26]}" in summary and f" {total // MEBIBYTE}MiB |" in summary
assert {len(line) for line in summary.splitlines()[1:]} == {91, 0}
print("agreed")
