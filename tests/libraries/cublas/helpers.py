"""The functions that do no arithmetic. Each check yields labels with what it saw."""

import ctypes
import itertools
from ctypes import byref, c_int, c_int64, c_void_p

import numpy as np
from harness.device import Memory, digest, made
from harness.elements import F32, I8

from .unchecked import known_status

MODES = {
    "PointerMode_v2": range(-1, 3),
    "AtomicsMode": range(-1, 3),
    "MathMode": range(-1, 34),
    "SmCountTarget": (-1, 0, 1, 100000),
    "EmulationStrategy": range(-1, 4),
    "EmulationSpecialValuesSupport": (0, 1, 2, 3, 4, 0xFFFF, 0x10000),
    "FixedPointEmulationMantissaControl": range(-1, 3),
    "FixedPointEmulationMaxMantissaBitCount": (-1, 0, 55, 1000),
    "FixedPointEmulationMantissaBitOffset": (-5, 0, 5),
    "FixedPointEmulationMantissaBitCountPointer": (0, 4096),
    "Stream_v2": (0, 1, 2),
}


def got(function, *arguments):
    value = c_int64(77)
    return function(*arguments, byref(value)), value.value


def modes(blas):
    handle = c_void_p()
    yield "cublasCreate_v2", (blas.Create_v2(byref(handle)), blas.Destroy_v2(handle))
    yield "cublasXtCreate", (blas.XtCreate(byref(handle)), blas.XtDestroy(handle))
    for name, values in MODES.items():
        get, put = getattr(blas, "Get" + name), getattr(blas, "Set" + name)
        handle = made(blas.Create_v2)
        yield f"cublasGet{name} at first", got(get, handle)
        for value in values:
            yield f"cublasSet{name} {value}", (put(handle, value), *got(get, handle))
        yield f"cublasSet{name} without a handle", (put(None, 0), *got(get, None))
        yield f"cublasDestroy_v2 after {name}", [blas.Destroy_v2(handle)]
    yield "cublasDestroy_v2 without a handle", [blas.Destroy_v2(None)]


def workspaces(blas):
    handle, arena = made(blas.Create_v2), blas.arena.value
    for offset, size in itertools.product((0, 8, 128, 256), (0, 1 << 20)):
        yield (
            f"cublasSetWorkspace_v2 {offset} {size}",
            [blas.SetWorkspace_v2(handle, arena + offset, size)],
        )
    for size in (0, 1024):
        yield f"cublasSetWorkspace_v2 null {size}", [blas.SetWorkspace_v2(handle, None, size)]
    yield "cublasSetWorkspace_v2 without a handle", [blas.SetWorkspace_v2(None, arena, 256)]
    blas.Destroy_v2(handle)


def versions(blas):
    major, minor, patch = (got(blas.GetProperty, part)[1] for part in range(3))
    version = 0, major * 10000 + minor * 100 + patch
    yield "cublasGetProperty", (major, *got(blas.GetProperty, 3))
    yield (
        "cublasGetVersion_v2",
        [got(blas.GetVersion_v2, it) == version for it in (blas.handle, None)],
    )
    yield "cublasGetVersion_v2 to nowhere", [blas.GetVersion_v2(blas.handle, None)]
    yield "cublasGetVersion", [got(blas.GetVersion) == version]
    yield "cublasGetCudartVersion", [blas.GetCudartVersion() // 1000]
    for status in range(18):
        yield f"cublasGetStatusName {status}", [blas.GetStatusName(status).decode()]
        yield f"cublasGetStatusString {status}", [blas.GetStatusString(status).decode()]


def transfers(blas):
    vectors = [(5, 4, 1, 1), (7, 3, 2, 3), (4, 16, 3, 1), (0, 4, 1, 1), (-1, 4, 1, 1), (5, 0, 1, 1)]
    vectors += [
        (5, -1, 1, 1),
        (5, 4, 0, 1),
        (5, 4, 1, 0),
        (5, 4, -1, 1),
        (5, 4, 1, -1),
        (0, 4, 0, 0),
    ]
    matrices = [
        (3, 5, 4, 3, 3),
        (3, 5, 7, 4, 6),
        (0, 5, 4, 1, 1),
        (3, 0, 4, 3, 3),
        (-1, 5, 4, 3, 3),
    ]
    matrices += [
        (3, -1, 4, 3, 3),
        (3, 5, 0, 3, 3),
        (3, 5, 4, 2, 3),
        (3, 5, 4, 3, 2),
        (0, 5, 4, 0, 0),
    ]
    matrices += [(3, 5, 4, 0, 3), (3, 5, 4, 3, -1), (3, 1, 4, 1, 1)]
    shapes = {"Vector": vectors, "Matrix": matrices}
    for way, shape, when, width in itertools.product(
        ("Set", "Get"), shapes, ("", "Async"), ("", "_64")
    ):
        name = way + shape + when + width
        for *sizes, source_step, target_step in shapes[shape]:
            label = f"cublas{name} {sizes} {source_step} {target_step}"
            if blas.is_nvidias and (status := known_status(label)):
                yield label, [status]
                continue
            memory = Memory(blas)
            source = memory.put("source", I8, np.arange(250) % 101, on_host=way == "Set")
            target = memory.put("target", I8, np.full(250, -1), on_host=way == "Get")
            arguments = (
                *sizes,
                source,
                source_step,
                target,
                target_step,
                *[blas.stream] * bool(when),
            )
            with memory.on_device():
                blas.wait()
                status = getattr(blas, name)(*arguments)
                blas.wait()
            changes = [
                f"{name} {digest(*change, False)}" for name, change in memory.changes().items()
            ]
            yield label, (status, *changes)


def legacy(blas):
    address, numbers = c_void_p(), F32.encode(np.array([3.0, -4.0]))
    for n, size in ((0, 4), (-1, 4), (2, 0), (2, 4)):
        yield f"cublasAlloc {n} {size}", (blas.Alloc(n, size, byref(address)), blas.GetError())
    blas.SetVector(2, 4, numbers, 1, address, 1)
    blas.wait()
    yield "cublasAlloc holds numbers", [blas.Sasum(2, address, 1)]
    blas.Sgemv(b"n", -1, 1, 1, address, 1, address, 1, 1, address, 1)
    blas.Sasum(2, address, 1)
    yield "cublasGetError after a success", (blas.GetError(), blas.GetError())
    yield "cublasFree", (blas.Free(address), blas.Free(None))
    yield "cublasShutdown", [blas.Shutdown()]
    blas.Sscal(0, 1, None, 1)
    yield "cublasGetError after the shutdown", [blas.GetError()]
    yield "cublasInit", (blas.Init(), blas.Init())
    yield "cublasSetKernelStream", [blas.SetKernelStream(blas.stream)]


def xt(blas):
    handle, devices = made(blas.XtCreate), (ctypes.c_int * 2)(0, 99)
    boards = c_int(0)
    yield "cublasXtGetNumBoards", (blas.XtGetNumBoards(1, devices, byref(boards)), boards.value)
    yield "cublasXtDeviceSelect none", [blas.XtDeviceSelect(handle, 0, devices)]
    yield "cublasXtDeviceSelect a missing one", [blas.XtDeviceSelect(handle, 1, byref(c_int(99)))]
    blas.XtDestroy(handle)
    handle = made(blas.XtCreate)
    yield "cublasXtDeviceSelect twice", [blas.XtDeviceSelect(handle, 1, devices) for _ in range(2)]
    for name, values in (("BlockDim", (0, -1, 64)), ("PinningMemMode", (1, 2, 0))):
        get, put = getattr(blas, "XtGet" + name), getattr(blas, "XtSet" + name)
        yield f"cublasXtGet{name} at first", got(get, handle)
        yield from (
            (f"cublasXtSet{name} {it}", (put(handle, it), *got(get, handle))) for it in values
        )
    yield "cublasXtDestroy", [blas.XtDestroy(handle)]


CHECKS = [modes, workspaces, versions, transfers, legacy, xt]
