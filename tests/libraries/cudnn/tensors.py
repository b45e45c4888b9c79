"""Tensors in a case's memory, and calls on them."""

import math
from contextlib import nullcontext
from ctypes import c_int

import numpy as np
from harness.device import made
from harness.elements import BF16, F16, F32, F64
from harness.samples import FRACTIONS

CODES = {F32: 0, F64: 1, F16: 2, BF16: 9}
# Coarse enough for every type to hold them.
EIGHTHS = np.round(FRACTIONS * 8) / 8


def ints(values):
    return (c_int * len(values))(*values)


class Tensor:
    """`layout` is "first" or "last" for the place of the channels, or "gaps"."""

    def __init__(self, memory, name, type_, shape, layout="first", pool=EIGHTHS, times=1):
        axes = list(range(len(shape)))
        self.strides, count = [0] * len(shape), 1
        for axis in reversed(axes[:1] + axes[2:] + axes[1:2] if layout == "last" else axes):
            self.strides[axis] = count
            count = count * shape[axis] + (layout == "gaps")
        self.type, self.shape, self.layout = type_, shape, layout
        self.address = name and memory.put(name, type_, memory.draw(count, pool) * times)

    def describe(self, dnn):
        tensor = made(dnn.CreateTensorDescriptor)
        shape = ints(self.shape), ints(self.strides)
        dnn.SetTensorNdDescriptor(tensor, CODES[self.type], len(self.shape), *shape)
        return tensor

    def pair(self, dnn):
        return self.describe(dnn), self.address

    def as_filter(self, dnn):
        filter_, format_ = made(dnn.CreateFilterDescriptor), int(self.layout == "last")
        dnn.SetFilterNdDescriptor(
            filter_, CODES[self.type], format_, len(self.shape), ints(self.shape)
        )
        return filter_, self.address


def sums(type_):
    return F64 if type_ is F64 else F32


def scalar(memory, type_, value):
    return memory.put("scalar", sums(type_), [value], on_host=True)


def unread(beta):
    """What an output's old values are multiplied by, so that they show if they are read in vain."""
    return 1 if beta else math.nan


def answer(memory, *calls, epsilon=0, captured=False):
    """Each call is a function and its arguments."""
    with memory.on_device(), memory.device.capturing() if captured else nullcontext():
        statuses = [function(*arguments) for function, *arguments in calls]
    return ["status", *statuses, *memory.words(True, epsilon)]
