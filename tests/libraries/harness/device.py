"""The driver, the memory of one call, and a short description of its results."""

import ctypes
import zlib
from contextlib import contextmanager
from ctypes import byref, c_size_t, c_void_p

import numpy as np

ARENA = 1 << 25
WEIGHTS = 1 + np.random.RandomState(2).random_sample(1 << 20)
# A rounded result may differ by this many units in the last place, on average.
UNITS = 24


class Driver:
    library = ctypes.CDLL("libcuda.so.1")

    def __getattr__(self, name):
        function = self.library[name]

        def checked(*arguments):
            status = function(*arguments)
            assert status == 0, f"{name} returned {status}"

        setattr(self, name, checked)
        return checked


cuda = Driver()


def made(create, *arguments):
    thing = c_void_p()
    create(byref(thing), *arguments)
    return thing


class Device:
    """A context, a stream, and memory for one call at a time."""

    def __init__(self):
        cuda.cuInit(0)
        cuda.cuCtxSetCurrent(made(cuda.cuDevicePrimaryCtxRetain, 0))
        self.stream = made(cuda.cuStreamCreate, 1)
        self.arena = made(cuda.cuMemAlloc_v2, c_size_t(ARENA))
        pinned = made(cuda.cuMemAllocHost_v2, c_size_t(ARENA))
        self.host = (ctypes.c_char * ARENA).from_address(pinned.value)

    def wait(self):
        cuda.cuCtxSynchronize()

    @contextmanager
    def capturing(self):
        """Runs what is queued meanwhile as a graph."""
        graph = c_void_p()
        cuda.cuStreamBeginCapture_v2(self.stream, 0)
        yield
        cuda.cuStreamEndCapture(self.stream, byref(graph))
        runnable = made(cuda.cuGraphInstantiateWithFlags, graph, c_size_t(0))
        cuda.cuGraphLaunch(runnable, self.stream)
        cuda.cuStreamSynchronize(self.stream)
        cuda.cuGraphExecDestroy(runnable)
        cuda.cuGraphDestroy(graph)


class Memory:
    """A call's buffers, which travel to the device and back together."""

    def __init__(self, device):
        self.device, self.end, self.buffers = device, 256, []

    def put(self, name, type_, numbers, on_host=False, misaligned=False):
        data = type_.encode(np.asarray(numbers, np.float64))
        if on_host:
            place = ctypes.create_string_buffer(data, len(data) + 64)
            self.buffers.append((name, type_, data, place, 0))
            return ctypes.addressof(place)
        start = self.end + misaligned * type_.size()
        self.end = (start + len(data) + 255) // 256 * 256
        self.device.host[start : start + len(data)] = data
        self.buffers.append((name, type_, data, self.device.host, start))
        return self.device.arena.value + start

    @contextmanager
    def on_device(self):
        device = self.device
        cuda.cuMemcpyHtoDAsync_v2(device.arena, device.host, c_size_t(self.end), device.stream)
        yield
        cuda.cuMemcpyDtoHAsync_v2(device.host, device.arena, c_size_t(self.end), device.stream)
        cuda.cuStreamSynchronize(device.stream)

    def changes(self):
        """The type and numbers of each operand in which a number has changed."""
        operands = {}
        for name, type_, before, place, start in self.buffers:
            entry = operands.setdefault(name, [type_, b"", b""])
            entry[1] += before
            entry[2] += place[start : start + len(before)]
        return {
            name: (type_, type_.decode(after))
            for name, (type_, before, after) in operands.items()
            if before != after and plain(type_.decode(before)) != plain(type_.decode(after))
        }


def plain(numbers):
    """Neither the sign of a zero nor the bits of a NaN are specified."""
    return np.where(np.isnan(numbers), np.nan, numbers + 0.0).tobytes()


def digest(type_, numbers, rounded, slack=1):
    """A checksum; or for rounded numbers, a weighted sum and its tolerance."""
    if not (rounded and type_.epsilon and np.isfinite(numbers).any()):
        return f"{numbers[0]:.17g}" if len(numbers) == 1 else f"{zlib.crc32(plain(numbers)):08x}"
    finite = np.isfinite(numbers)
    others = "" if finite.all() else f" {zlib.crc32(finite.tobytes()):08x}"
    numbers = numbers[finite]
    largest = np.abs(numbers).max(initial=0) or 1
    norm = largest * np.sqrt(np.square(numbers / largest).sum())
    units = slack * (UNITS if type_.epsilon < 1e-6 else 4)
    total = (numbers * WEIGHTS[: len(numbers)]).sum()
    return (
        f"{total:.{17 if type_.epsilon < 1e-9 else 9}g}~{norm * type_.epsilon * units:.1g}{others}"
    )
