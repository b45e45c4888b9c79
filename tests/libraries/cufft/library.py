"""cuFFT's functions, and plans."""

from contextlib import contextmanager
from ctypes import byref, c_int, c_int64, c_size_t

from harness.client import Client

FORWARD, INVERSE = -1, 1
TYPES = {"R2C": 0x2A, "C2R": 0x2C, "C2C": 0x29, "D2Z": 0x6A, "Z2D": 0x6C, "Z2Z": 0x69}
R2C, C2R, C2C = TYPES["R2C"], TYPES["C2R"], TYPES["C2C"]


def ints(numbers, type_=c_int):
    return None if numbers is None else (type_ * len(numbers))(*numbers)


def longs(numbers):
    return ints(numbers, c_int64)


def size():
    return byref(c_size_t())


class Fft(Client):
    def __init__(self):
        super().__init__("libcufft.so.12", "cufft")

    @contextmanager
    def plan(self):
        handle = c_int()
        assert self.Create(byref(handle)) == 0
        yield handle.value
        assert self.Destroy(handle.value) == 0
