"""Prints the status of NVML's calls, good and bad. nvml_statuses.txt is its output on an H200."""

import ctypes
from ctypes import byref, c_char_p, c_uint, c_void_p, create_string_buffer

nvml = ctypes.CDLL("libnvidia-ml.so.1")
nvml.nvmlErrorString.restype = c_char_p
number, other, device, found = c_uint(), c_uint(), c_void_p(), c_void_p()
text, record = create_string_buffer(96), (c_uint * 64)()


def show(label, name, *arguments):
    print(f"{name}, {label}: {getattr(nvml, name)(*arguments)}")


for code in [*range(31), 998, 999, -1]:
    print(f"nvmlErrorString, {code}: {nvml.nvmlErrorString(code).decode()}")

show("before", "nvmlShutdown")
show("before", "nvmlDeviceGetCount_v2", byref(number))
show("before, null", "nvmlDeviceGetCount_v2", None)
show("before", "nvmlDeviceGetHandleByIndex_v2", 0, byref(device))
show("before", "nvmlDeviceGetName", None, text, 96)
show("before", "nvmlDeviceGetTemperature", None, 0, byref(number))
show("before", "nvmlSystemGetDriverVersion", text, 96)
show("before", "nvmlSystemGetNVMLVersion", text, 96)
show("before", "nvmlSystemGetCudaDriverVersion", byref(number))
show("before", "nvmlSystemGetCudaDriverVersion_v2", byref(number))
show("first", "nvmlInit_v2")
show("again", "nvmlInitWithFlags", 0)
show("again", "nvmlInit")

for name in "nvmlSystemGetDriverVersion", "nvmlSystemGetNVMLVersion":
    show("good", name, text, 96)
    show("exact", name, text, len(text.value) + 1)
    show("short", name, text, len(text.value))
    show("empty", name, text, 0)
    show("null", name, None, 96)
for name in [
    "nvmlSystemGetCudaDriverVersion",
    "nvmlSystemGetCudaDriverVersion_v2",
    "nvmlDeviceGetCount",
    "nvmlDeviceGetCount_v2",
    "nvmlUnitGetCount",
]:
    show("good", name, byref(number))
    show("null", name, None)
for name in "nvmlDeviceGetHandleByIndex", "nvmlDeviceGetHandleByIndex_v2":
    show("past the end", name, 99, byref(device))
    show("null", name, 0, None)
    show("good", name, 0, byref(device))

for name in "nvmlDeviceGetName", "nvmlDeviceGetUUID":
    show("good", name, device, text, 96)
    show("exact", name, device, text, len(text.value) + 1)
    show("short", name, device, text, len(text.value))
    show("empty", name, device, text, 0)
    show("null", name, device, None, 96)
    show("no device", name, None, text, 96)

uuid = text.value
for label, key in {
    "good": uuid,
    "capitals": uuid.upper(),
    "no prefix": uuid[4:],
    "cut short": uuid[:12],
    "unknown": b"GPU-00000000-0000-0000-0000-000000000000",
    "nonsense": b"nonsense",
    "null": None,
}.items():
    show(label, "nvmlDeviceGetHandleByUUID", key, byref(found))
show("no place", "nvmlDeviceGetHandleByUUID", uuid, None)

for name in "nvmlDeviceGetPciInfo", "nvmlDeviceGetPciInfo_v2", "nvmlDeviceGetPciInfo_v3":
    show("null", name, device, None)
    show("good", name, device, record)
legacy, full = (ctypes.string_at(ctypes.addressof(record) + at) for at in (0, 36))
for label, key in {
    "legacy": legacy,
    "full": full,
    "small letters": full.lower(),
    "no domain": full[9:],
    "no function": full[:-2],
    "unknown": b"00007777:77:07.0",
    "nonsense": b"nonsense",
    "null": None,
}.items():
    show(label, "nvmlDeviceGetHandleByPciBusId_v2", key, byref(found))

for name in [
    "nvmlDeviceGetIndex",
    "nvmlDeviceGetMemoryInfo",
    "nvmlDeviceGetComputeMode",
    "nvmlDeviceGetBrand",
    "nvmlDeviceGetArchitecture",
]:
    show("good", name, device, record)
    show("null", name, device, None)
    show("no device", name, None, record)
for label, version in {"good": 2 << 24 | 40, "unset": 0, "first": 1 << 24 | 40}.items():
    record[0] = version
    show(label, "nvmlDeviceGetMemoryInfo_v2", device, record)
show("null", "nvmlDeviceGetMemoryInfo_v2", device, None)
show("good", "nvmlDeviceGetCudaComputeCapability", device, byref(number), byref(other))
show("null", "nvmlDeviceGetCudaComputeCapability", device, byref(number), None)
show("no device", "nvmlDeviceGetTemperature", None, 0, byref(number))
