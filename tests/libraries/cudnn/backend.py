"""The graph interface, driven as NVIDIA's front end drives it."""

import struct
from ctypes import byref, c_int64, c_void_p

from harness.device import ARENA

from .tensors import CODES

# Each type of attribute: its number, and its format for `struct`.
HANDLE, DATA_TYPE, BOOLEAN, INT64 = (0, "Q"), (1, "i"), (2, "?"), (3, "q")
FLOAT, DOUBLE, POINTER, CONVOLUTION_MODE = (4, "f"), (5, "d"), (6, "Q"), (7, "i")
HEURISTIC_MODE, POINTWISE_MODE, DESCRIPTOR, REDUCTION_MODE = (
    (8, "i"),
    (14, "i"),
    (15, "Q"),
    (18, "i"),
)


class Refused(Exception):
    pass


def check(status):
    if status:
        raise Refused(status)


class Graph:
    def __init__(self, dnn):
        self.dnn, self.operations, self.tensors, self.addresses = dnn, [], {}, {}

    def create(self, kind):
        descriptor = c_void_p()
        check(self.dnn.BackendCreateDescriptor(kind, byref(descriptor)))
        return descriptor.value

    def build(self, kind, attributes):
        descriptor = self.create(kind)
        for name, ((type_, format_), *values) in attributes.items():
            data = struct.pack(format_ * len(values), *values)
            check(self.dnn.BackendSetAttribute(descriptor, name, type_, len(values), data))
        check(self.dnn.BackendFinalize(descriptor))
        return descriptor

    def tensor(self, tensor):
        """One without an address is virtual."""
        if tensor not in self.tensors:
            uid = len(self.tensors) + 1
            attributes = {900: (INT64, 16), 901: (DATA_TYPE, CODES[tensor.type]), 906: (INT64, uid)}
            attributes |= {902: (INT64, *tensor.shape), 903: (INT64, *tensor.strides)}
            attributes |= {
                907: (BOOLEAN, not tensor.address),
                908: (BOOLEAN, tensor.layout == "value"),
            }
            self.tensors[tensor] = self.build(17, attributes)
            self.addresses |= {uid: tensor.address} if tensor.address else {}
        return DESCRIPTOR, self.tensors[tensor]

    def add(self, kind, attributes):
        self.operations.append(self.build(kind, attributes))

    def pointwise(self, mode, y, x, b=None, alpha2=1):
        settings = self.build(0, {0: (POINTWISE_MODE, mode), 1: (DATA_TYPE, 0)})
        attributes = {750: (DESCRIPTOR, settings), 751: self.tensor(x), 753: self.tensor(y)}
        self.add(13, attributes | ({752: self.tensor(b), 755: (FLOAT, alpha2)} if b else {}))
        return y

    def matmul(self, c, a, b):
        settings = (DESCRIPTOR, self.build(18, {1500: (DATA_TYPE, 0)}))
        self.add(
            19, {1520: self.tensor(a), 1521: self.tensor(b), 1522: self.tensor(c), 1523: settings}
        )
        return c

    def reduce(self, mode, y, x):
        settings = self.build(21, {1600: (REDUCTION_MODE, mode), 1601: (DATA_TYPE, 0)})
        self.add(22, {1610: self.tensor(x), 1611: self.tensor(y), 1612: (DESCRIPTOR, settings)})
        return y

    def plan(self):
        """The first that can be made, and fits the workspace."""
        dnn, handle = self.dnn, (HANDLE, self.dnn.handle.value)
        graph = self.build(15, {800: handle, 801: (DESCRIPTOR, *self.operations)})
        for mode in (0, 2):
            heuristic = self.build(4, {200: (HEURISTIC_MODE, mode), 201: (DESCRIPTOR, graph)})
            count, size = c_int64(0), c_int64(0)
            check(dnn.BackendGetAttribute(heuristic, 202, DESCRIPTOR[0], 0, byref(count), None))
            found = (c_void_p * count.value)(*(self.create(3) for _ in range(count.value)))
            check(
                dnn.BackendGetAttribute(
                    heuristic, 202, DESCRIPTOR[0], len(found), byref(count), found
                )
            )
            for configuration in found[: count.value]:
                try:
                    plan = self.build(5, {400: handle, 401: (DESCRIPTOR, configuration)})
                except Refused:
                    continue
                check(dnn.BackendGetAttribute(plan, 402, INT64[0], 1, None, byref(size)))
                if size.value <= ARENA:
                    return plan
        raise Refused("no plan")

    def call(self):
        attributes = {1000: (INT64, *self.addresses), 1001: (POINTER, *self.addresses.values())}
        pack = self.build(16, attributes | {1003: (POINTER, self.dnn.workspace.value)})
        return self.dnn.BackendExecute, self.dnn.handle, self.plan(), pack


def refusable(run):
    """A refusal is the case's answer."""

    def guarded(*arguments, **settings):
        try:
            return run(*arguments, **settings)
        except Refused as refusal:
            return ["refused", *refusal.args]

    return guarded
